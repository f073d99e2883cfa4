#include "events/catalog.h"

#include <strings.h>

#include "events/libpfm.h"
#include "events/machine.h"
#include "events/metrics/topdown.h"
#include "perfdata/generic_events.h"
#include "probe/temporary.h"

static void table_destroy(struct event_table *table)
{
	event_table_deinit(table);
	free(table);
}

void event_catalog_destroy(struct event_catalog *catalog)
{
	if (!catalog)
		return;
	pmu_set_deinit(&catalog->pmus);
	VECTOR_FOR_EACH (table, &catalog->tables)
		table_destroy(*table);
	VECTOR_DEINIT(&catalog->tables);
	arena_deinit(&catalog->arena);
	libpfm_destroy(catalog->libpfm);
	temporary_probes_destroy(catalog->probes);
	free(catalog);
}

struct error *event_catalog_table(struct event_catalog *catalog, const struct pmu *pmu,
				  const struct event_table **out)
{
	AUTO_FREE char *id =
		machine_cpu_id(pmu && pmu->is_core && pmu->cpus.count ? pmu->cpus.items[0].first : 0);

	VECTOR_FOR_EACH (table, &catalog->tables) {
		*out = *table;
		if (text_equal((*table)->cpu_id, id))
			return NULL;
	}
	struct event_table *table = NEW(struct event_table);
	struct error *error = event_table_load(table, id);

	if (error) {
		table_destroy(table);
		return error;
	}
	VECTOR_PUSH(&catalog->tables, table);
	*out = table;
	return NULL;
}

struct error *event_catalog_find_in_table(struct event_catalog *catalog, struct pmu *pmu, const char *name,
					  const struct pmu_event **out)
{
	const struct event_table *table;

	*out = NULL;
	TRY(event_catalog_table(catalog, pmu, &table));
	VECTOR_FOR_EACH (entry, &table->events) {
		if (strcasecmp(entry->event.name, name) == 0 && table_scope_includes(&entry->scope, pmu)) {
			*out = &entry->event;
			return NULL;
		}
	}
	*out = topdown_find_event(pmu, name);
	return NULL;
}

const char *event_tool_name(enum event_tool tool)
{
	static const char *const names[] = { NULL, "duration_time", "user_time", "system_time" };

	return names[tool];
}

static void add_names_at_hand(const struct event_catalog *catalog, struct string_list *names)
{
	size_t count;
	const struct generic_event *generic = generic_events_all(&count);

	for (size_t i = 0; i < count; i++)
		string_list_add(names, generic[i].name);
	VECTOR_FOR_EACH (pmu, &catalog->pmus)
		VECTOR_FOR_EACH (event, &(*pmu)->events)
			string_list_add(names, event->name);
	VECTOR_FOR_EACH (table, &catalog->tables)
		VECTOR_FOR_EACH (entry, &(*table)->events)
			string_list_add(names, entry->event.name);
}

struct error *event_catalog_unknown(struct event_catalog *catalog, const char *name, bool may_be_pmu)
{
	bool has_core = catalog->pmus.count && catalog->pmus.items[0]->is_core;
	const char *no_pmu = "this machine has no hardware counters, as is common in virtual machines";
	AUTO_STRING_LIST known = { 0 };

	if (text_starts_with(name, "mem-load") || text_starts_with(name, "mem-store"))
		return error_create("%s is not available: %s", name,
				    has_core ? "this processor has no such event; on AMD, ibs_op// samples "
					       "operations with their addresses" :
					       no_pmu);
	VECTOR_FOR_EACH (table, &catalog->tables)
		VECTOR_FOR_EACH (entry, &(*table)->events)
			if (strcasecmp(entry->event.name, name) == 0)
				return error_create(
					"%s is in the event tables, but the kernel offers no %s PMU%s%s",
					name, entry->scope.pmu ?: "core", has_core ? "" : ": ",
					has_core ? "" : no_pmu);
	if (may_be_pmu && !has_core && text_equal(name, "cpu"))
		return error_create("there is no PMU named cpu: %s", no_pmu);
	add_names_at_hand(catalog, &known);
	for (size_t i = 0; may_be_pmu && i < catalog->pmus.count; i++)
		string_list_add(&known, catalog->pmus.items[i]->name);
	return error_suggest(error_usage("unknown event%s '%s' ('brisk list' shows the known ones)",
					 may_be_pmu ? " or PMU" : "", name),
			     name, &known);
}
