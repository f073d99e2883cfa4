#include <inttypes.h>

#include "cmd/support/reader.h"
#include "output/attribute_text.h"
#include "output/header_text.h"
#include "tracefmt/catalog.h"

struct evlist_settings {
	struct reader_settings reader;
	bool frequency, groups, verbose, trace_fields;
};

#define SETTINGS struct evlist_settings
static const struct option options[] = {
	OPTION_FLAG('F', "freq", SETTINGS, frequency, "add the sampling frequency or period"),
	OPTION_FLAG('g', "group", SETTINGS, groups, "print each group on one line"),
	OPTION_FLAG('v', "verbose", SETTINGS, verbose, "add every attribute that is set"),
	OPTION_FLAG(0, "trace-fields", SETTINGS, trace_fields, "add the fields of each tracepoint"),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ .options = options },
	READER_GROUP("Input", input_options, SETTINGS, reader),
	{ 0 },
};

static void print_trace_fields(const struct trace_format *format, struct buffer *out)
{
	if (!format) {
		buffer_add_string(out, ", (not a tracepoint)");
		return;
	}
	if (format->field_count == format->common_field_count)
		buffer_add_string(out, ", (no trace field)");
	for (size_t i = format->common_field_count; i < format->field_count; i++)
		buffer_printf(out, "%s%s", i == format->common_field_count ? ", trace_fields: " : ",",
			      format->fields[i].name);
}

static void print_event(const struct evlist_settings *settings, const struct recording *recording,
			const struct trace_catalog *catalog, const struct event *event, struct buffer *out)
{
	if (settings->groups && event->leader != event)
		return;
	if (settings->groups && event->group_size > 1)
		group_text_print(recording, event, out);
	else
		buffer_add_string(out, event->name);
	size_t details = out->size;

	if (settings->verbose)
		attribute_text_print(&event->attribute, ": ", out);
	else if (settings->frequency)
		buffer_printf(out, ", sample_%s=%" PRIu64, event->attribute.freq ? "freq" : "period",
			      (uint64_t)event->attribute.sample_period);
	if (settings->trace_fields && !settings->groups)
		print_trace_fields(trace_catalog_format_of(catalog, event), out);
	if (out->size > details)
		out->data[details] = ':';
	buffer_add_char(out, '\n');
}

static struct error *run(void *argument, struct invocation *invocation)
{
	struct evlist_settings *settings = argument;
	bool has_tracepoints = false;
	AUTO_READER reader = { 0 };
	AUTO_TRACE_CATALOG catalog = { 0 };
	AUTO_BUFFER text = { 0 };

	if (settings->groups && (settings->verbose || settings->frequency))
		return error_usage("--group cannot be combined with --verbose or --freq");
	TRY(reader_open(&reader, &settings->reader, invocation));
	if (settings->trace_fields)
		TRY(trace_catalog_read(&catalog, reader.recording, invocation->notes));
	VECTOR_FOR_EACH (event, &reader.recording->events) {
		print_event(settings, reader.recording, &catalog, *event, &text);
		has_tracepoints |= (*event)->attribute.type == PERF_TYPE_TRACEPOINT;
	}
	/* Scripts that compare with perf expect this very line. */
	if (has_tracepoints && !settings->trace_fields)
		buffer_add_string(
			&text,
			"# Tip: use 'perf evlist --trace-fields' to show fields for tracepoint events\n");
	return sink_flush(invocation_output(invocation), &text);
}

static const struct command evlist = {
	.name = "evlist",
	.summary = "list a recording's events",
	.groups = groups,
	.settings_size = sizeof(struct evlist_settings),
	.run = run,
};
REGISTER_COMMAND(evlist);
