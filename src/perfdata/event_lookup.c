#include "perfdata/event_lookup.h"

const struct event *recording_event_named(const struct recording *recording, const char *name)
{
	VECTOR_FOR_EACH (event, &recording->events)
		if (text_equal((*event)->name, name))
			return *event;
	VECTOR_FOR_EACH (event, &recording->events)
		if ((*event)->attribute.type != PERF_TYPE_TRACEPOINT &&
		    text_starts_with((*event)->name, name) && (*event)->name[strlen(name)] == ':')
			return *event;
	return NULL;
}

struct error *recording_find_event(const struct recording *recording, const char *name,
				   const struct event **out)
{
	AUTO_STRING_LIST names = { 0 };

	*out = recording_event_named(recording, name);
	if (*out)
		return NULL;
	VECTOR_FOR_EACH (event, &recording->events)
		string_list_add(&names, (*event)->name);
	return error_suggest(
		error_create("%s has no event %s, as 'brisk evlist' shows", recording->name, name), name,
		&names);
}
