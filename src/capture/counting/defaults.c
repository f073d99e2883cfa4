#include "capture/counting/defaults.h"

#include "capture/event_open.h"
#include "events/catalog.h"

static bool core_has_event(struct event_list *events, const char *name)
{
	struct pmu_set *pmus = &event_list_catalog(events)->pmus;

	pmu_set_read(pmus);
	return pmus->count && text_equal(pmus->items[0]->name, "cpu") && pmu_find_event(pmus->items[0], name);
}

struct error *default_events_add(struct event_list *events, bool is_system_wide)
{
	static const char *const if_present[] = { "stalled-cycles-frontend", "stalled-cycles-backend" };

	TRY(event_list_parse(events, is_system_wide ? "cpu-clock" : "task-clock"));
	TRY(event_list_parse(events, "context-switches,cpu-migrations,page-faults,cycles"));
	for (size_t i = 0; i < COUNT_OF(if_present); i++)
		if (core_has_event(events, if_present[i]))
			TRY(event_list_parse(events, if_present[i]));
	return event_list_parse(events, "instructions,branches,branch-misses");
}

struct error *detailed_events_add(struct event_list *events, int level)
{
	static const char *const levels[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};

	for (int i = 0; i < MINIMUM(level, (int)COUNT_OF(levels)); i++)
		TRY(event_list_parse(events, levels[i]));
	return NULL;
}

bool event_can_be_counted(const char *name)
{
	AUTO_EVENT_LIST events = { 0 };

	error_discard(event_list_parse(&events, name));
	VECTOR_FOR_EACH (request, &events) {
		struct perf_event_attr attribute = (*request)->attribute;

		attribute.exclude_kernel = attribute.exclude_hv = 1;
		if (!event_try(attribute))
			return true;
	}
	return false;
}
