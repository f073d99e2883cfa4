#include "events/catalog.h"

#include "perfdata/generic_events.h"

void event_catalog_destroy(struct event_catalog *catalog)
{
	if (!catalog)
		return;
	pmu_set_deinit(&catalog->pmus);
	free(catalog);
}

const char *event_tool_name(enum event_tool tool)
{
	static const char *const names[] = { NULL, "duration_time", "user_time", "system_time" };

	return names[tool];
}

struct error *event_catalog_unknown(struct event_catalog *catalog, const char *name)
{
	AUTO_STRING_LIST known = { 0 };
	size_t count;
	const struct generic_event *generic = generic_events_all(&count);

	for (size_t i = 0; i < count; i++)
		string_list_add(&known, generic[i].name);
	VECTOR_FOR_EACH (pmu, &catalog->pmus)
		VECTOR_FOR_EACH (event, &(*pmu)->events)
			string_list_add(&known, event->name);
	return error_suggest(error_usage("unknown event '%s' ('brisk list' shows the known ones)", name),
			     name, &known);
}
