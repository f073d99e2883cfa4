#include "capture/record/plan.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "capture/record/attributes.h"
#include "capture/record/buffer_size.h"
#include "capture/record/channels.h"
#include "capture/record/core_kinds.h"
#include "capture/refusal.h"
#include "tracefmt/tracefs.h"

/*
 * What we add must not slow the target's threads much. A new thread copies every event on every CPU. And if any
 * event keeps counts for each thread, the kernel walks all of them at each switch between two threads.
 */
enum { MOST_EVENTS_WITH_FINAL_COUNTS = 64, MOST_ADDED_EVENTS = 10 };
enum { FEW_WATCHED_CPUS = 4, CPUS_FOR_EACH_WATCHED = 8 };

static struct planned_event *add_event(struct plan *plan, enum event_role role, struct event_request *request)
{
	struct planned_event *event = NEW(struct planned_event);

	*event = (struct planned_event){ .role = role, .request = request, .leader = event };
	if (request->leader != request)
		event->leader = VECTOR_LAST(&plan->events)->leader;
	VECTOR_PUSH(&plan->events, event);
	return event;
}

static struct planned_event *add_own_event(struct plan *plan, enum event_role role, uint64_t config,
					   const char *name)
{
	struct event_request *request = event_list_add(&plan->own_requests, PERF_TYPE_SOFTWARE, config);

	request->name = copy_string(name);
	/* Any user may open them so, and they do the same. */
	request->attribute.exclude_kernel = request->attribute.exclude_hv =
		role != ROLE_WAITS && role != ROLE_WAKES;
	request->attribute.exclude_guest = 0;
	return add_event(plan, role, request);
}

static struct error *add_listed(struct plan *plan, enum event_role role, const struct event_list *list)
{
	VECTOR_FOR_EACH (request, list) {
		if ((*request)->tool != EVENT_TOOL_NONE)
			return error_usage(
				"%s is for 'brisk stat'; every recording has wall, user and system "
				"time, which 'brisk summary' prints",
				(*request)->name);
		side_apply(plan->options->side, &(*request)->attribute);
		add_event(plan, role, *request);
	}
	return NULL;
}

static struct error *add_default_event(struct plan *plan, struct event_list *list)
{
	plan->has_default_event = true;
	/* Time on the CPU can be set beside time off it; cycles cannot. */
	if (plan->options->off_cpu)
		return event_list_parse(list, "cpu-clock");
	TRY(event_list_parse(list, "cycles"));
	VECTOR_FOR_EACH (request, list)
		(*request)->wants_most_precise = true;
	return NULL;
}

static struct error *exclude_own_tracepoints(struct event_list *list)
{
	bool has_tracepoint = false;

	VECTOR_FOR_EACH (request, list) {
		if ((*request)->attribute.type != PERF_TYPE_TRACEPOINT)
			continue;

		AUTO_FREE char *given = (*request)->filter;
		(*request)->filter = given ? format_string("(%s) && (common_pid != %d)", given, gettid()) :
					     format_string("common_pid != %d", gettid());
		has_tracepoint = true;
	}
	return has_tracepoint ? NULL :
				error_usage("--exclude-perf applies to tracepoints, and there is none");
}

static bool is_read_as_group(const struct event_request *request)
{
	return request->leader->group_size > 1 &&
	       (request->reads_in_samples || request->leader->reads_in_samples);
}

static bool has_event_for_some_cores(const struct plan *plan, const struct event_list *list)
{
	VECTOR_FOR_EACH (request, list)
		if (!request_covers_cpus(*request, &plan->online_cpus) && !(*request)->pmu->is_uncore)
			return true;
	return false;
}

/*
 * The first event also reports tasks and mappings, unless it is off at times or in places. The tracking event
 * also tells how long the target ran on each kind of core.
 */
static bool needs_tracking_event(const struct plan *plan)
{
	const struct record_options *options = plan->options;
	const struct event_request *first = plan->events.items[0]->request;

	return plan->target->is_system_wide || plan->target->has_cpu_list || options->delay_milliseconds ||
	       options->control || options->overwrite || first->settings.overwrite == EVENT_SWITCH_ON ||
	       first->settings.inherit == EVENT_SWITCH_OFF || (is_read_as_group(first) && plan->inherits) ||
	       (first->pmu && first->pmu->is_uncore) || has_event_for_some_cores(plan, &options->events) ||
	       has_event_for_some_cores(plan, &options->counted_events);
}

static struct error *assign_cgroups(struct plan *plan)
{
	const struct event_list *sampled = &plan->options->events;
	struct string_list *names = &plan->cgroups;

	/* An empty name leaves its event without a cgroup. */
	for (const char *text = plan->options->cgroups; text;
	     text = strchr(text, ',') ? strchr(text, ',') + 1 : NULL)
		VECTOR_PUSH(names, copy_string_part(text, strcspn(text, ",")));
	if (names->count > sampled->count)
		return error_usage("-G names %zu cgroups for %zu events; repeat an event for each cgroup",
				   names->count, sampled->count);
	for (size_t i = 0; i < plan->events.count; i++) {
		size_t position = names->count == 1 ? 0 : i;

		if (planned_event_measures(plan->events.items[i]) && position < names->count &&
		    *names->items[position])
			plan->events.items[i]->cgroup = names->items[position];
	}
	return NULL;
}

/* Whether one is opened is decided later, for cycles may yet become cpu-clock. */
static void add_twins(struct plan *plan)
{
	for (size_t i = 0; i < plan->options->events.count; i++) {
		const struct planned_event *original = plan->events.items[i];
		struct planned_event *twin = add_event(plan, ROLE_TWIN, original->request);

		twin->leader = twin;
		twin->original = original;
	}
}

/*
 * A group that is read in its samples is not inherited, since readers take the difference between the values of successive
 * samples. If nothing else is sampled, the totals too must be of the first thread alone.
 */
static void keep_read_groups_to_their_threads(struct plan *plan)
{
	const struct event_list *events = &plan->options->events;
	size_t count = 0;

	if (!plan->inherits || plan->target->is_system_wide)
		return;
	VECTOR_FOR_EACH (request, events)
		count += is_read_as_group(*request);
	if (count)
		notes_add(plan->notes, "a group with :S does not follow new threads and children; "
				       "to see them, leave out :S or record with -a");
	plan->inherits = count < events->count || plan->options->off_cpu;
}

static bool may_inherit(const struct plan *plan)
{
	VECTOR_FOR_EACH (event, &plan->events)
		if ((*event)->request->settings.inherit == EVENT_SWITCH_ON)
			return true;
	return plan->inherits;
}

static size_t count_events_of_thread(const struct plan *plan)
{
	size_t count = 0;

	VECTOR_FOR_EACH (event, &plan->events)
		VECTOR_FOR_EACH (cpu, &plan->online_cpus)
			count += (*event)->role != ROLE_MADE && (*event)->role != ROLE_HEAP &&
				 request_covers_cpu((*event)->request, *cpu);
	return count;
}

/*
 * Unless counts are asked for, only where they cost little. For threads that were running they never do: the
 * anchor would keep their children out of the kernel's quick switch for good.
 */
static void decide_final_counts(struct plan *plan)
{
	const struct record_options *options = plan->options;
	bool are_asked_for = options->thread_counts || options->counted_events.count;
	size_t events = count_events_of_thread(plan);

	if (plan->target->is_system_wide || !may_inherit(plan) ||
	    (!are_asked_for && (options->no_totals || !plan->starts_at_exec)))
		return;
	/* Running threads would take a ring each, where they can share one for each CPU. */
	plan->has_counts_by_cpu = plan->target->is_attached || !channels_can_follow_any_cpu();
	size_t twins_and_clocks = plan->has_counts_by_cpu ? events + plan->online_cpus.count : 0;

	plan->has_final_counts = are_asked_for || (events <= MOST_EVENTS_WITH_FINAL_COUNTS &&
						   twins_and_clocks <= MOST_ADDED_EVENTS);
}

/* Without the watch, the loop looks at the rings now and then. */
static bool affords_watch(const struct plan *plan)
{
	const struct target *target = plan->target;
	size_t cpus = target->usual_cpus.count;

	if (plan->options->no_build_ids || target->is_attached || !buffer_size_has_room_for(cpus))
		return false;
	return target->is_system_wide ||
	       cpus <= MAXIMUM(plan->online_cpus.count / CPUS_FOR_EACH_WATCHED, FEW_WATCHED_CPUS);
}

static void add_stretch_events(struct plan *plan)
{
	VECTOR_FOR_EACH (event, &plan->events) {
		const struct event_request *request = (*event)->request;

		if (!plan->clock && request->attribute.type == PERF_TYPE_SOFTWARE &&
		    !plan->options->no_samples && request->attribute.config <= PERF_COUNT_SW_TASK_CLOCK &&
		    !is_read_as_group(request))
			plan->clock = *event;
	}
	plan->samples_switches = rights_paranoid_level() < 2 && !plan->options->all_user;
	plan->stretch_events[STRETCH_BLOCKED] =
		add_own_event(plan, ROLE_WAITS, PERF_COUNT_SW_CONTEXT_SWITCHES, OFF_CPU_EVENT_NAME);
	plan->stretch_events[STRETCH_RUNNABLE] =
		add_own_event(plan, ROLE_MADE, PERF_COUNT_SW_BPF_OUTPUT, RUNNABLE_EVENT_NAME);
	if (plan->clock)
		plan->stretch_events[STRETCH_UNSAMPLED] =
			add_own_event(plan, ROLE_MADE, PERF_COUNT_SW_BPF_OUTPUT, UNSAMPLED_EVENT_NAME);
}

/* The tracepoint also reaches the events of the thread that is woken. Its ids are those of the first namespace. */
static void add_wakes(struct plan *plan)
{
	static const char name[] = "sched:sched_waking", field[] = " pid;\toffset:";
	const ino_t first_namespace = 0xeffffffc;
	AUTO_FREE char *root = NULL;
	AUTO_BUFFER format = { 0 };
	struct stat namespace;
	uint64_t id;

	if (!plan->samples_switches || rights_paranoid_level() > -1 ||
	    stat("/proc/self/ns/pid", &namespace) || namespace.st_ino != first_namespace ||
	    error_discard(tracefs_find(&root)) || error_discard(tracefs_read_id(root, name, &id)) ||
	    error_discard(tracefs_read_format(root, name, &format)) || !strstr(buffer_string(&format), field))
		return;
	plan->woken_tid_offset = (uint32_t)strtoul(strstr(format.data, field) + strlen(field), NULL, 10);
	plan->wakes = add_own_event(plan, ROLE_WAKES, id, name);
	plan->wakes->request->attribute.type = PERF_TYPE_TRACEPOINT;
}

static struct error *add_heap_events(struct plan *plan)
{
	if (!plan->starts_at_exec || !plan->inherits)
		return error_usage(
			"--heap needs a command that brisk starts and follows into its children: leave out "
			"-p, -t, -u, -a, -C, --no-inherit and --per-thread");
	for (enum heap_kind kind = 0; kind < HEAP_KINDS; kind++)
		plan->heap_events[kind] =
			add_own_event(plan, ROLE_HEAP, PERF_COUNT_SW_BPF_OUTPUT, heap_event_name(kind));
	return NULL;
}

static struct error *add_unstored_events(struct plan *plan)
{
	const struct record_options *options = plan->options;

	decide_final_counts(plan);
	TRY(add_listed(plan, ROLE_COUNTED, &options->counted_events));
	if (plan->has_final_counts && !options->thread_counts)
		add_twins(plan);
	if (!options->no_totals && !plan->target->is_system_wide)
		add_own_event(plan, ROLE_CLOCK, PERF_COUNT_SW_TASK_CLOCK, "task-clock");
	if (affords_watch(plan))
		add_own_event(plan, ROLE_WATCH, PERF_COUNT_SW_DUMMY, "dummy");
	/*
	 * When the kernel switches from a thread to one that inherited all its events, it swaps the two
	 * sets and then their counts, pair by pair. But a copy is in another order than the original,
	 * which would mix up the counts. One event that is not inherited keeps the original out of swaps.
	 */
	if (plan->has_final_counts)
		add_own_event(plan, ROLE_ANCHOR, PERF_COUNT_SW_DUMMY, "dummy");
	return NULL;
}

struct error *plan_init(struct plan *plan, struct record_options *options, const struct target *target,
			struct notes *notes)
{
	bool follows_by_default = !options->target.tids.count && !options->per_thread;

	*plan = (struct plan){
		.options = options,
		.target = target,
		.notes = notes,
		.clock_id = options->has_clock ? options->clock_id : CLOCK_MONOTONIC,
		.inherits = options->inherit == EVENT_SWITCH_UNSET ? follows_by_default :
								     options->inherit == EVENT_SWITCH_ON,
		.starts_at_exec = !target->is_system_wide && !target->is_attached,
	};
	TRY(cpu_list_add_online(&plan->online_cpus));
	if (!options->events.count)
		TRY(add_default_event(plan, &options->events));
	core_kinds_join_unsampled_cycles(&options->events);
	core_kinds_keep_present(&options->events, &target->cpus, notes);
	core_kinds_keep_present(&options->counted_events, &target->cpus, notes);
	keep_read_groups_to_their_threads(plan);
	VECTOR_FOR_EACH (warning, &options->events.warnings)
		notes_add(notes, "%s", *warning);
	if (options->exclude_self)
		TRY(exclude_own_tracepoints(&options->events));
	TRY(add_listed(plan, ROLE_SAMPLED, &options->events));
	if (options->off_cpu)
		add_stretch_events(plan);
	if (options->heap)
		TRY(add_heap_events(plan));
	if (needs_tracking_event(plan))
		add_own_event(plan, ROLE_TRACKING, PERF_COUNT_SW_DUMMY, "dummy:u");
	add_wakes(plan);
	TRY(add_unstored_events(plan));
	TRY(assign_cgroups(plan));
	return attributes_decide(plan);
}

bool plan_counts_inherited_threads(const struct plan *plan)
{
	bool counts = false;

	VECTOR_FOR_EACH (event, &plan->events) {
		if (!(*event)->attribute.inherit && (*event)->role != ROLE_ANCHOR)
			return false;
		counts |= (*event)->attribute.inherit_stat;
	}
	return counts;
}

bool plan_opens_on_any_cpu(const struct plan *plan, const struct planned_event *event)
{
	uint32_t type = event->attribute.type;
	bool is_grouped = event->role == ROLE_COUNTED && event->request->leader->group_size > 1;

	if (plan->options->per_thread || event->role == ROLE_ANCHOR)
		return true;
	if (plan->has_counts_by_cpu && event->attribute.inherit_stat)
		return false;
	/* Before Linux 6.2, a hardware event cannot write to a software event's ring. */
	return event->role == ROLE_CLOCK || event->role == ROLE_TWIN ||
	       (event->role == ROLE_COUNTED && !is_grouped &&
		(type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT));
}

void plan_deinit(struct plan *plan)
{
	VECTOR_FOR_EACH (event, &plan->events) {
		opened_event_close(&(*event)->opened);
		event_destroy((*event)->written);
		event_destroy((*event)->stored);
		free(*event);
	}
	VECTOR_DEINIT(&plan->events);
	VECTOR_DEINIT(&plan->stored);
	VECTOR_DEINIT(&plan->online_cpus);
	hash_table_deinit(&plan->by_id);
	event_list_deinit(&plan->own_requests);
	string_list_deinit(&plan->cgroups);
}
