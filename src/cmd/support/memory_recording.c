#include "cmd/support/memory_recording.h"

#include "events/catalog.h"

enum { ANY_ACCESS = ACCESS_LOAD | ACCESS_STORE };

static const struct {
	const char *name;
	unsigned accesses;
} event_names[] = {
	{ "ldlat-loads", ACCESS_LOAD },
	{ "ldlat-stores", ACCESS_STORE },
	{ "mem-ldst", ANY_ACCESS },
};

struct error *parse_memory_events(void *field, const char *value)
{
	struct memory_event_settings *settings = field;
	AUTO_STRING_LIST names = { 0 };

	string_list_split(&names, value, ",");
	settings->lists_events |= text_equal(value, "list");
	for (size_t i = 0; i < names.count && !settings->lists_events; i++) {
		size_t row = 0;

		while (row < COUNT_OF(event_names) && !strstr(event_names[row].name, names.items[i]))
			row++;
		if (row == COUNT_OF(event_names))
			return error_usage("'%s' is no memory event; -e list shows them", names.items[i]);
		settings->accesses |= event_names[row].accesses;
	}
	return NULL;
}

static struct error *list_events(struct pmu_set *pmus, uint64_t least_latency, struct invocation *invocation)
{
	AUTO_BUFFER out = { 0 };

	for (size_t i = 0; i < COUNT_OF(event_names); i++) {
		AUTO_STRING_LIST events = { 0 };

		memory_events_find(pmus, event_names[i].accesses, least_latency, &events);
		/* Scripts take the word "available" anywhere in this list for a yes. */
		buffer_printf(&out, "%-13s: %s", event_names[i].name,
			      events.count ? "available as " : "none");
		string_list_join(&events, ",", &out);
		buffer_add_char(&out, '\n');
	}
	return sink_flush(invocation_output(invocation), &out);
}

struct error *record_accesses(const struct memory_event_settings *settings, struct record_settings *record,
			      struct invocation *invocation)
{
	struct record_options *options = &record->options;
	struct pmu_set *pmus = &event_list_catalog(&options->events)->pmus;
	AUTO_STRING_LIST events = { 0 };

	if (settings->lists_events)
		return list_events(pmus, settings->least_latency, invocation);
	memory_events_find(pmus, settings->accesses ?: ANY_ACCESS, settings->least_latency, &events);
	if (!events.count)
		return error_create(
			"this machine has no event that samples these memory accesses (see -e list); "
			"`brisk record -d -e page-faults` gives the addresses of page faults");
	VECTOR_FOR_EACH (event, &events)
		TRY(event_list_parse(&options->events, *event));
	options->with_address = options->with_weight = true;
	return record_to_output(record, invocation, invocation->arguments.words);
}
