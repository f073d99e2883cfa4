#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>

#include "analysis/sched/scenario.h"
#include "base/clock.h"

enum { ACTOR_STACK_BYTES = 256 * 1024 };

struct stage {
	struct actor *actors;
	sem_t ready, start, done, dismissed;
	bool is_cancelled; /* set before `start` is posted */
};

struct actor {
	const struct role *role;
	struct stage *stage;
	pthread_t thread;
	sem_t wakeups;
};

static void take(sem_t *semaphore, size_t count)
{
	while (count)
		count -= sem_wait(semaphore) == 0;
}

static void give(sem_t *semaphore, size_t count)
{
	for (; count; count--)
		sem_post(semaphore);
}

static void pause_for(uint64_t nanoseconds)
{
	struct timespec rest = { (time_t)(nanoseconds / NANOSECONDS_PER_SECOND),
				 (long)(nanoseconds % NANOSECONDS_PER_SECOND) };

	while (nanosleep(&rest, &rest) && errno == EINTR)
		continue;
}

/* Runs are measured on the thread's own clock, so waking and waiting count towards them, as recorded. */
static void act(struct actor *actor)
{
	uint64_t cpu_time_due = clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);

	VECTOR_FOR_EACH (action, &actor->role->actions) {
		switch (action->kind) {
		case ACTION_RUN:
			cpu_time_due += action->value;
			while (clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID) < cpu_time_due)
				continue;
			break;
		case ACTION_PAUSE:
			pause_for(action->value);
			break;
		case ACTION_WAIT:
			take(&actor->wakeups, 1);
			break;
		default:
			give(&actor->stage->actors[action->value].wakeups, 1);
		}
	}
}

static void *run_actor(void *argument)
{
	struct actor *actor = argument;
	struct stage *stage = actor->stage;

	prctl(PR_SET_NAME, actor->role->task->comm);
	prctl(PR_SET_TIMERSLACK, 1UL);
	give(&stage->ready, 1);
	take(&stage->start, 1);
	if (!stage->is_cancelled)
		act(actor);
	give(&stage->done, 1);
	take(&stage->dismissed, 1); /* ending a thread is not part of what is timed */
	return NULL;
}

static struct error *start_actors(const struct scenario *scenario, struct stage *stage, size_t *started)
{
	pthread_attr_t attributes;
	int code = 0;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, ACTOR_STACK_BYTES);
	while (*started < scenario->roles.count && !code) {
		struct actor *actor = &stage->actors[*started];

		*actor = (struct actor){ &scenario->roles.items[*started], stage };
		sem_init(&actor->wakeups, 0, 0);
		code = pthread_create(&actor->thread, &attributes, run_actor, actor);
		*started += !code;
	}
	pthread_attr_destroy(&attributes);
	if (!code)
		return NULL;
	return error_append(
		error_system(code, "cannot start thread %zu of %zu", *started + 1, scenario->roles.count),
		"; raise the limit with 'ulimit -u'");
}

struct error *scenario_perform(const struct scenario *scenario, struct performance *out)
{
	AUTO_FREE struct actor *actors = NEW_ARRAY(struct actor, scenario->roles.count + 1);
	struct stage stage = { actors };
	sem_t *semaphores[] = { &stage.ready, &stage.start, &stage.done, &stage.dismissed };
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(semaphores); i++)
		sem_init(semaphores[i], 0, 0);

	struct error *error = start_actors(scenario, &stage, &count);

	stage.is_cancelled = error;
	take(&stage.ready, count);

	uint64_t start = clock_nanoseconds(CLOCK_MONOTONIC),
		 cpu_start = clock_nanoseconds(CLOCK_PROCESS_CPUTIME_ID);

	give(&stage.start, count);
	take(&stage.done, count);
	*out = (struct performance){ clock_nanoseconds(CLOCK_MONOTONIC) - start,
				     clock_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start };
	give(&stage.dismissed, count);
	for (size_t i = 0; i < count; i++)
		pthread_join(actors[i].thread, NULL);
	return error;
}
