#include "capture/counting/defaults.h"
#include "cmd/support/command.h"
#include "events/tables/import.h"
#include "output/event_listing.h"

struct list_settings {
	struct listing_style style;
	const char *import_folder, *output;
	bool encodes, is_json;
};

/* A set of these and of the kinds of event, each as its bit. */
enum { METRICS = EVENT_KIND_COUNT, METRIC_GROUPS };

#define BIT(part) (1U << (part))
#define KIND(name) BIT(EVENT_KIND_##name)
#define EVERYTHING (BIT(METRIC_GROUPS) - 1)

static const struct {
	const char *word;
	unsigned parts;
} categories[] = {
	{ "hw", KIND(HARDWARE) },
	{ "hardware", KIND(HARDWARE) },
	{ "sw", KIND(SOFTWARE) | KIND(TOOL) },
	{ "software", KIND(SOFTWARE) | KIND(TOOL) },
	{ "cache", KIND(CACHE) },
	{ "hwcache", KIND(CACHE) },
	{ "tracepoint", KIND(TRACEPOINT) },
	{ "sdt", KIND(SDT) },
	{ "pmu", KIND(SYSFS) | KIND(TABLE) },
	{ "pfm", KIND(LIBPFM) },
	{ "metric", BIT(METRICS) },
	{ "metrics", BIT(METRICS) },
	{ "metricgroup", BIT(METRIC_GROUPS) },
	{ "metricgroups", BIT(METRIC_GROUPS) },
};

struct lister {
	const struct listing_style *style;
	struct event_catalog *catalog;
	struct notes *notes;
	struct buffer text;
};

static struct error *add_part(struct lister *lister, unsigned part, const char *pattern, size_t *count)
{
	CLEANUP(event_entries_deinit) struct event_entries entries = { 0 };
	AUTO_METRIC_SET metrics = { 0 };

	if (part < EVENT_KIND_COUNT) {
		TRY(event_entries_add(&entries, lister->catalog, part, event_can_be_counted));
		*count += event_listing_add_events(&lister->text, &entries, pattern, lister->style);
		return NULL;
	}
	TRY(metric_set_init(&metrics, lister->catalog));
	*count += part == METRICS ?
			  event_listing_add_metrics(&lister->text, &metrics, pattern, lister->style) :
			  event_listing_add_metric_groups(&lister->text, &metrics, lister->style);
	return NULL;
}

/* A source that cannot be read spoils only a list that asked for it by name. */
static struct error *add_parts(struct lister *lister, unsigned parts, const char *pattern, size_t *count)
{
	for (unsigned part = 0; part <= METRIC_GROUPS; part++) {
		struct error *error = parts & BIT(part) ? add_part(lister, part, pattern, count) : NULL;

		if (error && parts != EVERYTHING)
			return error;
		notes_add_error(lister->notes, error);
	}
	return NULL;
}

static struct error *add_word(struct lister *lister, const char *word)
{
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(categories); i++) {
		if (!text_equal(categories[i].word, word))
			continue;
		TRY(add_parts(lister, categories[i].parts, NULL, &count));
		if (!count && categories[i].parts == KIND(SDT))
			notes_add(
				lister->notes,
				"no SDT is known; add a program or library with 'brisk buildid-cache --add FILE'");
		else if (!count)
			notes_add(lister->notes, "this machine has no %s events that can be counted", word);
		return NULL;
	}
	/* As in perf, a word matches anywhere in a name, unless it is shaped like a tracepoint. */
	AUTO_FREE char *pattern = format_string(strchr(word, ':') ? "%s" : "*%s*", word);

	TRY(add_parts(lister, EVERYTHING, pattern, &count));
	if (!count)
		notes_add(lister->notes, "no event or metric matches '%s'", word);
	return NULL;
}

static struct error *import(const char *source, struct invocation *invocation)
{
	AUTO_FREE char *destination = event_tables_own_folder();
	struct import_totals totals;
	AUTO_BUFFER text = { 0 };

	if (invocation->arguments.count)
		return error_usage("--import takes one folder, and lists nothing");
	if (!destination)
		return error_create("there is no place for the tables: set HOME or XDG_DATA_HOME");
	TRY(event_tables_import(source, destination, &totals));
	buffer_printf(&text, "Installed %zu events and %zu metrics in %zu tables in %s\n", totals.events,
		      totals.metrics, totals.tables, destination);
	return sink_flush(invocation_output(invocation), &text);
}

static struct error *write_out(const char *path, struct buffer *text, struct invocation *invocation)
{
	AUTO_SINK file = { 0 };

	if (!path)
		return sink_flush(invocation_output(invocation), text);
	TRY(sink_open(&file, path, 0666));
	TRY(sink_flush(&file, text));
	return sink_finish(&file);
}

static struct error *encode(struct event_list *events, const char *path, struct invocation *invocation)
{
	AUTO_BUFFER text = { 0 };

	if (!invocation->arguments.count)
		return error_usage("--encode needs events, written as for -e");
	for (int i = 0; i < invocation->arguments.count; i++)
		TRY(event_list_parse(events, invocation->arguments.words[i]));
	event_listing_add_encodings(&text, events);
	return write_out(path, &text, invocation);
}

static struct error *run(void *memory, struct invocation *invocation)
{
	struct list_settings *settings = memory;
	AUTO_EVENT_LIST events = { 0 };
	struct lister lister = { &settings->style, event_list_catalog(&events), invocation->notes };
	struct json json = { &lister.text, JSON_INDENTED };
	size_t count = 0;

	if (settings->is_json && (settings->import_folder || settings->encodes || settings->style.is_bare))
		return error_usage("--json goes with none of --import, --encode and --raw-dump");
	if (settings->import_folder)
		return import(settings->import_folder, invocation);
	if (settings->encodes)
		return encode(&events, settings->output, invocation);
	if (settings->is_json) {
		settings->style.json = &json;
		json_open(&json, NULL, '[');
	}
	struct error *error =
		invocation->arguments.count ? NULL : add_parts(&lister, EVERYTHING, NULL, &count);

	for (int i = 0; !error && i < invocation->arguments.count; i++)
		error = add_word(&lister, invocation->arguments.words[i]);
	if (settings->is_json) {
		json_close(&json, ']');
		buffer_add_char(&lister.text, '\n');
	}
	settings->style.json = NULL;
	error = error ?: write_out(settings->output, &lister.text, invocation);
	buffer_deinit(&lister.text);
	return error;
}

static void set_defaults(void *settings, UNUSED const struct config *config)
{
	((struct list_settings *)settings)->style.has_descriptions = true;
}

static const struct option options[] = {
	OPTION_FLAG('d', "desc", struct list_settings, style.has_descriptions,
		    "describe the events of tables (the default)"),
	OPTION_FLAG('v', "long-desc", struct list_settings, style.has_long_descriptions,
		    "describe everything, at length"),
	OPTION_FLAG(0, "details", struct list_settings, style.has_details, "show encodings and formulas"),
	OPTION_FLAG(0, "deprecated", struct list_settings, style.has_deprecated,
		    "include events that their vendor advises against"),
	OPTION_FLAG(0, "raw-dump", struct list_settings, style.is_bare,
		    "print only names, separated by spaces"),
	OPTION_STRING(
		0, "import", struct list_settings, import_folder, "FOLDER",
		"install event tables in perf's JSON schema, such as a kernel's tools/perf/pmu-events/arch"),
	OPTION_FLAG(0, "encode", struct list_settings, encodes,
		    "show what the kernel would be asked for these events, without opening them"),
	OPTION_FLAG('j', "json", struct list_settings, is_json, "print an array of JSON objects"),
	OPTION_STRING('o', "output", struct list_settings, output, "FILE",
		      "write here, not to standard output"),
	OPTION_STRING(0, "unit", struct list_settings, style.pmu, "PMU",
		      "only the events and metrics of this PMU"),
	OPTION_STRING(0, "cputype", struct list_settings, style.pmu, "KIND",
		      "the same for a kind of core: core or atom"),
	OPTION_FLAG(0, "debug", struct list_settings, style.has_details, NULL),
	OPTION_END,
};

static const struct command list = {
	.name = "list",
	.summary = "list the events and metrics of this machine",
	.usage =
		"[OPTIONS] [hw|sw|cache|tracepoint|sdt|pmu|pfm|metric|metricgroup|PATTERN]...\n--encode EVENTS...\n--import FOLDER",
	.groups = (const struct option_group[]){ { "Options", options }, { 0 } },
	.takes_arguments = true,
	.settings_size = sizeof(struct list_settings),
	.set_defaults = set_defaults,
	.run = run,
};
REGISTER_COMMAND(list);
