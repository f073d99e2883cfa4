#include "capture/counting/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/hash_table.h"
#include "capture/proc.h"
#include "capture/refusal.h"

enum { GROUP_HEADER_WORDS = 3, WORDS_PER_MEMBER = 2 };

struct opening {
	struct counters *counters;
	const struct counter_options *options;
	struct event_opener opener;
};

static bool is_per_cpu_only(const struct event_request *request)
{
	return request->pmu && request->pmu->is_uncore;
}

static struct perf_event_attr counting_attribute(const struct event_request *request,
						 const struct counter_options *options, bool leads,
						 bool is_grouped)
{
	struct perf_event_attr attribute = request->attribute;

	attribute.sample_type = PERF_SAMPLE_IDENTIFIER;
	attribute.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
				(is_grouped ? PERF_FORMAT_ID | PERF_FORMAT_GROUP : 0);
	attribute.inherit = request->settings.inherit ? request->settings.inherit == EVENT_SWITCH_ON :
							!options->no_inherit;
	attribute.disabled = leads;
	attribute.enable_on_exec = leads && options->starts_at_exec && !is_per_cpu_only(request);
	side_apply(options->side, &attribute);
	if (options->all_user || options->all_kernel) {
		attribute.exclude_kernel = options->all_user;
		attribute.exclude_user = options->all_kernel;
	}
	return attribute;
}

static void describe_event(struct counted_event *event, const struct event_request *request,
			   const char *cgroup)
{
	event->name = copy_string(request->name);
	event->unit = copy_string(request->unit);
	event->cgroup = cgroup ? copy_string(cgroup) : NULL;
	event->pmu_name = request->pmu ? copy_string(request->pmu->name) : NULL;
	event->scale = request->scale;
	event->origin = request->origin;
	event->is_snapshot = request->is_snapshot;
	event->sums_per_core = request->sums_per_core;
}

static bool happens_only_in_kernel(const struct perf_event_attr *attribute)
{
	return attribute->type == PERF_TYPE_SOFTWARE &&
	       (attribute->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attribute->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		attribute->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

static struct error *open_event(struct opening *opening, size_t index, size_t leader, bool is_grouped)
{
	struct counters *counters = opening->counters;
	const struct event_request *request = counters->events->items[index];
	struct counted_event *event = &counters->sheet.events.items[index];
	struct cpu_list cpus = { 0 };

	event->leader = (unsigned)leader;
	event->attribute = counting_attribute(request, opening->options, leader == index, is_grouped);
	if (request->tool)
		return NULL;
	if (request->pmu)
		VECTOR_FOR_EACH (range, &request->pmu->cpus)
			for (uint32_t cpu = range->first; cpu <= MINIMUM(range->last, UINT16_MAX); cpu++)
				VECTOR_PUSH(&cpus, (int)cpu);
	struct open_request wanted = {
		.name = event->name,
		.attribute = &event->attribute,
		.insists_on_host = request->has_guest_or_host,
		.cpus = &cpus,
		.is_per_cpu_only = is_per_cpu_only(request),
		.cgroup = event->cgroup,
		.filter = request->filter,
		.leader = leader == index ? NULL : &counters->opened[leader],
	};
	struct error *error = event_open(&opening->opener, &wanted, &counters->opened[index]);

	/* It would read 0, however often it happened. */
	if (counters->opened[index].is_narrowed_to_user && happens_only_in_kernel(&event->attribute))
		opened_event_close(&counters->opened[index]);
	VECTOR_DEINIT(&cpus);
	return error;
}

/* x86 answers EINVAL for a cache event that the processor cannot count. */
static bool means_unsupported(const struct error *error, const struct perf_event_attr *attribute)
{
	return event_error_is_unsupported(error) ||
	       (error->system_code == EINVAL &&
		(attribute->type == PERF_TYPE_HARDWARE || attribute->type == PERF_TYPE_HW_CACHE));
}

/* Forgives the error if it says that the machine lacks the event. */
static struct error *open_alone(struct opening *opening, size_t index, bool is_grouped)
{
	struct error *error = open_event(opening, index, index, is_grouped);
	const struct counted_event *event = &opening->counters->sheet.events.items[index];

	if (!error || !means_unsupported(error, &event->attribute))
		return error;
	/* The usual causes need no comment; a cgroup that cannot be counted does. */
	notes_add_error(opening->options->explains_unsupported || event->cgroup ? opening->opener.notes :
										  NULL,
			error);
	return NULL;
}

/* Sets `is_too_large` if a member opens by itself, but not in the group. */
static struct error *open_together(struct opening *opening, size_t first, size_t end, bool *is_too_large)
{
	struct opened_event *opened = opening->counters->opened;
	size_t leader = first;

	for (size_t i = first; i < end; i++) {
		if (!opened[leader].descriptors.count || opening->counters->events->items[i]->tool) {
			leader = opened[leader].descriptors.count ? leader : i;
			TRY(open_alone(opening, i, end - first > 1));
		} else if (error_discard(open_event(opening, i, leader, true))) {
			TRY(open_alone(opening, i, false));
			if (opened[i].descriptors.count) {
				*is_too_large = true;
				return NULL;
			}
		}
		opening->counters->sheet.events.items[i].leader = (unsigned)leader;
	}
	return NULL;
}

static struct error *open_group(struct opening *opening, size_t first)
{
	const struct event_request *leader = opening->counters->events->items[first];
	size_t end = first + leader->group_size;
	bool is_too_large = false;

	TRY(open_together(opening, first, end, &is_too_large));
	if (!is_too_large)
		return NULL;
	if (!leader->has_weak_group)
		return error_create(
			"the group that starts with %s needs more counters than there are, or mixes "
			"PMUs; split it, or add :W to count its members apart if need be",
			leader->name);
	for (size_t i = end; i-- > first;)
		opened_event_close(&opening->counters->opened[i]);
	for (size_t i = first; i < end; i++)
		TRY(open_alone(opening, i, false));
	return NULL;
}

static void describe_target(struct count_sheet *sheet, const struct target *target)
{
	if (target->is_system_wide || target->has_cpu_list)
		VECTOR_FOR_EACH (cpu, &target->cpus)
			VECTOR_PUSH(&sheet->cpus, *cpu);
	else
		VECTOR_PUSH(&sheet->cpus, -1);
	VECTOR_FOR_EACH (thread, &target->threads) {
		struct named_thread named = { .tid = thread->tid };
		struct task_status status;

		if (target->is_attached && proc_task_status(thread->pid, thread->tid, &status))
			memcpy(named.comm, status.comm, sizeof(named.comm));
		VECTOR_PUSH(&sheet->threads, named);
	}
	if (!sheet->threads.count)
		VECTOR_PUSH(&sheet->threads, (struct named_thread){ .tid = -1 });
}

/* Cells are in the order of the descriptors. Tool events get one, with an id that no other has. */
static void make_cells(struct counters *counters)
{
	struct count_sheet *sheet = &counters->sheet;
	struct hash_table threads = { 0 };
	uint64_t last_id = 0;

	VECTOR_FOR_EACH (thread, &sheet->threads)
		hash_table_put(&threads, (uint64_t)thread->tid, thread);
	for (size_t i = 0; i < sheet->events.count; i++) {
		VECTOR_FOR_EACH (opened, &counters->opened[i].descriptors) {
			const struct named_thread *thread = hash_table_get(&threads, (uint64_t)opened->tid);
			uint32_t number = thread ? (uint32_t)(thread - sheet->threads.items) : 0;

			VECTOR_PUSH(&sheet->events.items[i].cells,
				    (struct count_cell){ opened->cpu, number, opened->id });
			last_id = MAXIMUM(last_id, opened->id);
		}
	}
	for (size_t i = 0; i < sheet->events.count; i++)
		if (counters->events->items[i]->tool)
			VECTOR_PUSH(&sheet->events.items[i].cells,
				    (struct count_cell){ sheet->cpus.items[0], 0, ++last_id });
	hash_table_deinit(&threads);
}

static void name_narrowed_events(struct counters *counters)
{
	for (size_t i = 0; i < counters->sheet.events.count; i++) {
		struct counted_event *event = &counters->sheet.events.items[i];
		struct event_request renamed = { .name = event->name };

		if (counters->opened[i].is_narrowed_to_user)
			event_request_restrict_to_user(&renamed);
		event->name = renamed.name;
	}
}

struct error *counters_open(struct counters *counters, const struct event_list *events,
			    const struct target *target, const struct counter_options *options,
			    struct notes *notes)
{
	struct opening opening = { counters, options, { target, notes, .threads_on_any_cpu = true } };

	*counters = (struct counters){
		.events = events,
		.opened = NEW_ARRAY(struct opened_event, events->count),
		.group_reading = NEW_ARRAY(uint64_t, GROUP_HEADER_WORDS + WORDS_PER_MEMBER * events->count),
	};
	describe_target(&counters->sheet, target);
	VECTOR_RESIZE(&counters->sheet.events, events->count);
	for (size_t i = 0; i < events->count; i++)
		describe_event(&counters->sheet.events.items[i], events->items[i],
			       options->cgroups ? options->cgroups[i] : NULL);
	for (size_t i = 0; i < events->count; i += events->items[i]->group_size)
		TRY(open_group(&opening, i));
	name_narrowed_events(counters);
	make_cells(counters);
	return NULL;
}

void counters_enable(const struct counters *counters, bool except_at_exec)
{
	for (size_t i = 0; i < counters->sheet.events.count; i++) {
		const struct counted_event *event = &counters->sheet.events.items[i];

		if (event->leader == i && !(except_at_exec && event->attribute.enable_on_exec))
			opened_event_control(&counters->opened[i], PERF_EVENT_IOC_ENABLE);
	}
}

void counters_disable(const struct counters *counters)
{
	for (size_t i = 0; i < counters->sheet.events.count; i++)
		if (counters->sheet.events.items[i].leader == i)
			opened_event_control(&counters->opened[i], PERF_EVENT_IOC_DISABLE);
}

/* A member lacks the cells of threads that ended while the group was being opened. */
static struct count_cell *find_cell(struct counted_event *event, size_t position, uint64_t id)
{
	for (size_t i = MINIMUM(position + 1, event->cells.count); i-- > 0;)
		if (event->cells.items[i].id == id)
			return &event->cells.items[i];
	return NULL;
}

/* While a child is exiting, its half-detached group cannot be read: the kernel says ECHILD. */
static bool read_words(int descriptor, void *words, size_t size)
{
	enum { MOST_TRIES = 100, PAUSE_MICROSECONDS = 100 };
	ssize_t length;

	for (int tries = 0;
	     (length = read(descriptor, words, size)) < 0 && errno == ECHILD && tries < MOST_TRIES; tries++)
		usleep(PAUSE_MICROSECONDS);
	return length > 0;
}

/* One read gives all members, in the order in which they were opened, as of the same instant. */
static void read_group(struct counters *counters, size_t leader, size_t position)
{
	const struct event_list *events = counters->events;
	uint64_t *words = counters->group_reading;
	size_t size = (GROUP_HEADER_WORDS + WORDS_PER_MEMBER * events->count) * sizeof(*words);

	if (!read_words(counters->opened[leader].descriptors.items[position].descriptor, words, size))
		return;
	const uint64_t *member = words + GROUP_HEADER_WORDS, *end = member + WORDS_PER_MEMBER * words[0];

	for (size_t i = leader; i < events->count && member < end; i++) {
		struct count_cell *cell = find_cell(&counters->sheet.events.items[i], position, member[1]);

		if (cell) {
			cell->total = (struct counter_reading){ member[0], words[1], words[2] };
			member += WORDS_PER_MEMBER;
		}
	}
}

static uint64_t tool_value(enum event_tool tool, const struct tool_times *times)
{
	return tool == EVENT_TOOL_DURATION  ? times->elapsed :
	       tool == EVENT_TOOL_USER_TIME ? times->user :
					      times->system;
}

void counters_read(struct counters *counters, const struct tool_times *times)
{
	count_sheet_begin_round(&counters->sheet);
	counters->sheet.time = times->elapsed;
	for (size_t i = 0; i < counters->sheet.events.count; i++) {
		struct counted_event *event = &counters->sheet.events.items[i];
		const struct opened_event *opened = &counters->opened[i];
		enum event_tool tool = counters->events->items[i]->tool;

		if (tool == EVENT_TOOL_DURATION || (tool && times->has_usage))
			event->cells.items[0].total =
				(struct counter_reading){ tool_value(tool, times), times->elapsed,
							  times->elapsed };
		for (size_t position = 0; event->leader == i && position < opened->descriptors.count;
		     position++) {
			if (event->attribute.read_format & PERF_FORMAT_GROUP)
				read_group(counters, i, position);
			else
				read_words(opened->descriptors.items[position].descriptor,
					   &event->cells.items[position].total,
					   sizeof(struct counter_reading));
		}
	}
}

void counters_deinit(struct counters *counters)
{
	for (size_t i = counters->sheet.events.count; i-- > 0;)
		opened_event_close(&counters->opened[i]);
	free(counters->opened);
	free(counters->group_reading);
	count_sheet_deinit(&counters->sheet);
	*counters = (struct counters){ 0 };
}
