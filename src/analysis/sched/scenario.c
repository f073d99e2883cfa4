#include "analysis/sched/scenario.h"

#include "base/clock.h"

/* A task's data is its role's index plus one. Idle tasks have none. */
static uint32_t *role_number(struct sched_task *task)
{
	return (uint32_t *)task->data;
}

static struct role *role_of(struct scenario *scenario, struct sched_task *task)
{
	return task && *role_number(task) ? &scenario->roles.items[*role_number(task) - 1] : NULL;
}

static struct error *give_role(struct scenario *scenario, struct sched_task *task)
{
	if (!task || sched_task_is_idle(task) || *role_number(task))
		return NULL;
	if (scenario->roles.count == SCENARIO_MOST_THREADS)
		return error_create(
			"%s has more than %d active tasks, and replay starts at most that many threads; "
			"record a shorter time, or fewer CPUs with -C",
			scenario->tracker.recording->name, SCENARIO_MOST_THREADS);
	VECTOR_PUSH(&scenario->roles, (struct role){ task, .acted_until = scenario->tracker.first_time });
	*role_number(task) = (uint32_t)scenario->roles.count;
	return NULL;
}

static void add_action(struct scenario *scenario, struct role *role, enum action_kind kind, uint64_t value)
{
	VECTOR_PUSH(&role->actions, (struct action){ kind, value });
	scenario->counts[kind]++;
}

/* Accounts for the role's time up to now. Waiting for a CPU is left to the scheduler to bring about. */
static void catch_up(struct scenario *scenario, struct role *role, uint64_t time)
{
	enum task_state state = role->task->state;
	uint64_t length = time_between(role->acted_until, time);

	if (length && state == TASK_RUNNING)
		add_action(scenario, role, ACTION_RUN, length);
	else if (length && state != TASK_WOKEN && state != TASK_PREEMPTED && state != TASK_YIELDED)
		add_action(scenario, role, ACTION_PAUSE, length);
	role->acted_until = time;
}

static void take_wakeup(struct scenario *scenario, const struct sched_event *event)
{
	struct role *woken = role_of(scenario, event->task), *waker = role_of(scenario, event->other);

	if (!woken || event->task->state == TASK_RUNNING || event->task->state == TASK_WOKEN)
		return;
	if (!waker || waker == woken || event->is_from_interrupt) {
		catch_up(scenario, woken, event->time);
		return;
	}
	catch_up(scenario, waker, event->time);
	add_action(scenario, waker, ACTION_WAKE, *role_number(event->task) - 1);
	add_action(scenario, woken, ACTION_WAIT, 0);
	woken->acted_until = event->time;
}

static struct error *take_event(void *context, const struct sched_event *event, UNUSED struct buffer *output)
{
	struct scenario *scenario = context;
	struct sched_task *tasks[] = { event->task, event->other };

	if (time_between(scenario->tracker.first_time, event->time) / NANOSECONDS_PER_SECOND / 3600 >=
	    SCENARIO_MOST_HOURS)
		return error_create(
			"%s spans more than %d hours, which is too long to replay; record a shorter time",
			scenario->tracker.recording->name, SCENARIO_MOST_HOURS);
	for (size_t i = 0; i < COUNT_OF(tasks); i++) {
		TRY(give_role(scenario, tasks[i]));
		if (event->kind == SCHED_SWITCH && role_of(scenario, tasks[i]))
			catch_up(scenario, role_of(scenario, tasks[i]), event->time);
	}
	if (event->kind == SCHED_WAKEUP)
		take_wakeup(scenario, event);
	return NULL;
}

struct error *scenario_init(struct scenario *scenario, const struct recording *recording,
			    const struct trace_catalog *catalog)
{
	*scenario = (struct scenario){ 0 };
	sched_tracker_init(&scenario->tracker, recording, catalog,
			   &(struct sched_listener){ scenario, sizeof(uint32_t), .prefers_waking = true,
						     .event = take_event });
	return sched_tracker_require_switches(&scenario->tracker);
}

void scenario_deinit(struct scenario *scenario)
{
	VECTOR_FOR_EACH (role, &scenario->roles)
		VECTOR_DEINIT(&role->actions);
	VECTOR_DEINIT(&scenario->roles);
	sched_tracker_deinit(&scenario->tracker);
}
