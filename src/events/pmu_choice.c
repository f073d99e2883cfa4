#include "events/pmu_choice.h"

#include "base/hash_table.h"
#include "events/catalog.h"

static bool is_named(const struct pmu *pmu, const char *name)
{
	return pmu && (pmu_matches(pmu, name) ||
		       (text_starts_with(pmu->name, "cpu_") && text_equal(pmu->name + strlen("cpu_"), name)));
}

static bool has_chosen_sibling(const struct event_list *list, const struct event_request *request,
			       const char *name)
{
	VECTOR_FOR_EACH (other, list)
		if ((*other)->origin == request->origin && is_named((*other)->pmu, name))
			return true;
	return false;
}

static bool machine_has(struct pmu_set *pmus, const char *name)
{
	pmu_set_read(pmus);
	VECTOR_FOR_EACH (pmu, pmus)
		if (is_named(*pmu, name))
			return true;
	return false;
}

struct error *event_list_keep_pmu(struct event_list *list, const char *name)
{
	VECTOR(struct event_request *) dropped = { 0 };
	struct hash_table dropped_leaders = { 0 };
	size_t kept = 0;

	if (!machine_has(&event_list_catalog(list)->pmus, name))
		return error_create(
			"this machine has no PMU or kind of core '%s'; 'brisk list pmu' shows them", name);
	VECTOR_FOR_EACH (request, list)
		if ((*request)->pmu && !is_named((*request)->pmu, name) &&
		    has_chosen_sibling(list, *request, name))
			hash_table_put(&dropped_leaders, (uintptr_t)(*request)->leader, list);
	VECTOR_FOR_EACH (request, list) {
		if (hash_table_get(&dropped_leaders, (uintptr_t)(*request)->leader))
			VECTOR_PUSH(&dropped, *request);
		else
			list->items[kept++] = *request;
	}
	for (size_t i = 0; i < dropped.count; i++)
		list->items[kept + i] = dropped.items[i];
	event_list_truncate(list, kept);
	VECTOR_DEINIT(&dropped);
	hash_table_deinit(&dropped_leaders);
	return NULL;
}
