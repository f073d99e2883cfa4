#include "events/memory_events.h"

#include <inttypes.h>

static char *load_event(struct pmu *pmu, uint64_t least_latency)
{
	const char *name = pmu->name;

	if (!pmu_find_format(pmu, "ldlat"))
		return format_string("%s/mem-loads/", name);
	/* Some Intel cores report a load's source only in a group with this helper. */
	if (pmu_find_event(pmu, "mem-loads-aux"))
		return format_string("{%s/mem-loads-aux/,%s/mem-loads,ldlat=%" PRIu64 "/}:P", name, name,
				     least_latency);
	return format_string("%s/mem-loads,ldlat=%" PRIu64 "/P", name, least_latency);
}

void memory_events_find(struct pmu_set *pmus, unsigned accesses, uint64_t least_latency,
			struct string_list *events)
{
	pmu_set_read(pmus);
	VECTOR_FOR_EACH (each, pmus) {
		struct pmu *pmu = *each;

		/* AMD samples operations of every kind, and says afterwards which touched memory. */
		if (text_equal(pmu->name, "ibs_op") && accesses == (ACCESS_LOAD | ACCESS_STORE))
			string_list_add(events, "ibs_op//");
		if (!pmu->is_core)
			continue;
		if (accesses & ACCESS_LOAD && pmu_find_event(pmu, "mem-loads"))
			VECTOR_PUSH(events, load_event(pmu, least_latency));
		if (accesses & ACCESS_STORE && pmu_find_event(pmu, "mem-stores"))
			VECTOR_PUSH(events, format_string("%s/mem-stores/%s", pmu->name,
							  pmu_find_format(pmu, "ldlat") ? "P" : ""));
	}
}
