#include "capture/record/core_kinds.h"

#include <errno.h>

#include "capture/event_open.h"

bool request_covers_cpu(const struct event_request *request, int cpu)
{
	const struct pmu *pmu = request->pmu;

	return !pmu || !pmu->cpus.count || number_ranges_contain(&pmu->cpus, (uint32_t)cpu);
}

bool request_covers_cpus(const struct event_request *request, const struct cpu_list *cpus)
{
	VECTOR_FOR_EACH (cpu, cpus)
		if (!request_covers_cpu(request, *cpu))
			return false;
	return true;
}

/* The next member leads a group whose leader goes. */
static void remove_request(struct event_list *list, size_t index)
{
	struct event_request *request = list->items[index], **later = list->items + index + 1;

	request->leader->group_size--;
	if (request->leader == request && request->group_size) {
		later[0]->group_size = request->group_size;
		later[0]->group_name = TAKE(request->group_name);
		for (size_t i = 0; i < request->group_size; i++)
			later[i]->leader = later[0];
	}
	memmove(list->items + index, later, (list->count - index - 1) * sizeof(*later));
	VECTOR_LAST(list) = request;
	event_list_truncate(list, list->count - 1);
}

static bool is_of_core(const struct event_request *request)
{
	return request->pmu && request->pmu->is_core;
}

/* Intel's PMUs list only the CPUs that are online, so the list of one kind among several may be empty. */
static bool is_present(const struct event_request *request, const struct cpu_list *cpus)
{
	VECTOR_FOR_EACH (cpu, cpus)
		if (number_ranges_contain(&request->pmu->cpus, (uint32_t)*cpu))
			return true;
	return false;
}

/* An event of a kind that is present: if there is one, one that was typed as the same. */
static const struct event_request *
find_stand_in(const struct event_list *list, const struct event_request *absent, const struct cpu_list *cpus)
{
	const struct event_request *found = NULL;

	VECTOR_FOR_EACH (request, list)
		if ((!found || (*request)->origin == absent->origin) && is_of_core(*request) &&
		    is_present(*request, cpus))
			found = *request;
	return found;
}

void core_kinds_keep_present(struct event_list *list, const struct cpu_list *cpus, struct notes *notes)
{
	for (size_t i = list->count; i-- > 0;) {
		const struct event_request *request = list->items[i];
		const struct event_request *stand_in = is_of_core(request) && !is_present(request, cpus) ?
							       find_stand_in(list, request, cpus) :
							       NULL;

		if (!stand_in)
			continue;
		if (stand_in->origin != request->origin)
			notes_add(notes, "%s is left out, for none of the recorded CPUs is of that kind",
				  request->name);
		remove_request(list, i);
	}
}

static bool is_cycles_of_one_kind(const struct event_request *request)
{
	return is_of_core(request) && request->attribute.type == PERF_TYPE_HARDWARE &&
	       (request->attribute.config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
}

static bool cannot_be_sampled(const struct event_request *request)
{
	struct perf_event_attr attribute = { .type = PERF_TYPE_HARDWARE,
					     .config = request->attribute.config,
					     .sample_period = UINT32_MAX / 2,
					     .exclude_kernel = 1,
					     .exclude_hv = 1 };

	return request->pmu->cpus.count && event_try(attribute) == EOPNOTSUPP;
}

static void join_cycles(struct event_list *list, size_t first)
{
	struct event_request *kept = list->items[first];
	const char *slash = strrchr(kept->name, '/');

	if (slash && text_starts_with(kept->name, kept->pmu->name)) {
		char *name = format_string("cycles%s%s", slash[1] ? ":" : "", slash + 1);

		free(kept->name);
		kept->name = name;
	}
	kept->pmu = NULL;
	kept->attribute.config = PERF_COUNT_HW_CPU_CYCLES;
	for (size_t i = list->count; --i > first;)
		if (list->items[i]->origin == kept->origin)
			remove_request(list, i);
}

void core_kinds_join_unsampled_cycles(struct event_list *list)
{
	for (size_t first = 0; first < list->count; first++) {
		const struct event_request *request = list->items[first];

		for (size_t i = first + 1; i < list->count && is_cycles_of_one_kind(request); i++)
			if (list->items[i]->origin == request->origin &&
			    (cannot_be_sampled(request) || cannot_be_sampled(list->items[i])))
				join_cycles(list, first);
	}
}
