#include "output/report/histogram_json.h"

#include <inttypes.h>

#include "base/escape.h"

enum { FORMAT_VERSION = 1 };

struct writer {
	struct json_report *report;
	struct buffer *out;
	const struct histogram *histogram;
	struct call_tree_builder *trees; /* or NULL */
};

static void add_string(struct buffer *out, const char *text)
{
	if (!text) {
		buffer_add_string(out, "null");
		return;
	}
	buffer_add_char(out, '"');
	escape_json(out, text, strlen(text));
	buffer_add_char(out, '"');
}

/* Adds a comma, unless an array or an object has only just begun. */
static void separate(struct buffer *out, bool is_first)
{
	if (!is_first)
		buffer_add_char(out, ',');
}

static void add_counts(struct buffer *out, const char *prefix, uint64_t samples, uint64_t period)
{
	buffer_printf(out, "\"%ssamples\":%" PRIu64 ",\"%speriod\":%" PRIu64, prefix, samples, prefix,
		      period);
}

static struct error *add_nodes(struct writer *writer, const struct call_node *parent)
{
	struct buffer *out = writer->out;

	buffer_add_char(out, '[');
	for (uint32_t i = 0; parent && i < parent->child_count; i++) {
		const struct call_node *node = &parent->children[i];

		separate(out, !i);
		buffer_add_string(out, "{\"name\":");
		add_string(out, call_tree_label(writer->trees, node->place));
		buffer_add_string(out, ",\"dso\":");
		add_string(out, node->place->binary_name);
		buffer_add_char(out, ',');
		add_counts(out, "", node->samples, node->period);
		buffer_add_string(out, ",\"next\":");
		TRY(sink_flush_if_full(writer->report->sink, out));
		TRY(add_nodes(writer, node));
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
	return NULL;
}

static void add_keys(struct writer *writer, const struct histogram_entry *entry)
{
	const struct sort_keys *keys = &writer->histogram->options.layout->keys;
	bool is_first = true;

	buffer_add_string(writer->out, "\"keys\":{");
	for (size_t i = 0; i < keys->count && i <= entry->key; i++) {
		const struct sort_key *key = &keys->items[i];
		const char *text = entry->cells[i].text;

		if (!histogram_has_key(writer->histogram, i) || key->flags & KEY_IS_PLACEHOLDER)
			continue;
		AUTO_FREE char *name =
			key->event ? format_string("%s.%s", key->event->name, key->name) : NULL;

		separate(writer->out, is_first);
		add_string(writer->out, name ? name : key->name);
		buffer_add_char(writer->out, ':');
		add_string(writer->out, key->flags & KEY_IS_NUMERIC ? text + strspn(text, " ") : text);
		is_first = false;
	}
	buffer_add_char(writer->out, '}');
}

static void add_entry_counts(struct writer *writer, const struct histogram_entry *entry)
{
	const struct histogram *histogram = writer->histogram;
	struct buffer *out = writer->out;

	buffer_add_string(out, "\"counts\":[");
	for (size_t i = 0; i < histogram->events.count; i++) {
		const struct entry_counts *counts = &entry->counts[i];
		uint64_t total = histogram_total(histogram, i)->period;

		separate(out, !i);
		buffer_add_char(out, '{');
		add_counts(out, "", counts->samples, counts->period);
		buffer_printf(out, ",\"percent\":%.4f,\"kernel_period\":%" PRIu64 ",\"user_period\":%" PRIu64,
			      percent_of(counts->period, total), counts->kernel_period, counts->user_period);
		if (histogram->options.layout->has_children) {
			buffer_add_char(out, ',');
			add_counts(out, "children_", counts->inclusive_samples, counts->inclusive_period);
			buffer_printf(out, ",\"children_percent\":%.4f",
				      percent_of(counts->inclusive_period, total));
		}
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
}

static struct error *add_call_graph(struct writer *writer, const struct histogram_entry *entry)
{
	CLEANUP(arena_deinit) struct arena nodes = { 0 };

	buffer_add_string(writer->out, ",\"call_graph\":");
	return add_nodes(writer, call_tree_build(writer->trees, entry, &nodes));
}

static struct error *add_rows(struct writer *writer, const struct entry_list *entries)
{
	struct buffer *out = writer->out;
	bool is_first = true;

	buffer_add_string(out, ",\"rows\":[");
	VECTOR_FOR_EACH (entry, entries) {
		if (histogram_percent(writer->histogram, *entry) < writer->report->percent_limit)
			continue;
		separate(out, is_first);
		is_first = false;
		buffer_add_string(out, "\n{");
		add_keys(writer, *entry);
		buffer_add_char(out, ',');
		add_entry_counts(writer, *entry);
		if ((*entry)->children.count)
			TRY(add_rows(writer, &(*entry)->children));
		else if (writer->trees)
			TRY(add_call_graph(writer, *entry));
		buffer_add_char(out, '}');
		TRY(sink_flush_if_full(writer->report->sink, out));
	}
	buffer_add_char(out, ']');
	return NULL;
}

void json_report_begin(struct json_report *report, uint64_t lost_samples)
{
	buffer_printf(&report->out, "{\"version\":%d,\"lost_samples\":%" PRIu64 ",\"tables\":[",
		      FORMAT_VERSION, lost_samples);
}

struct error *json_report_add(struct json_report *report, const struct histogram *histogram)
{
	struct writer writer = { report, &report->out, histogram };
	struct buffer *out = &report->out;

	separate(out, !report->table_count++);
	buffer_add_string(out, "\n{\"events\":[");
	for (size_t i = 0; i < histogram->events.count; i++) {
		const struct ledger_counts *total = histogram_total(histogram, i);

		separate(out, !i);
		buffer_add_string(out, "{\"name\":");
		add_string(out, histogram_event_name(histogram, i));
		buffer_add_char(out, ',');
		add_counts(out, "", total->samples, total->period);
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
	if (histogram->options.keeps_stacks) {
		buffer_printf(out, ",\"call_order\":\"%s\"",
			      histogram->options.call_order == CALLER_FIRST ? "caller" : "callee");
		writer.trees = call_tree_builder_create(histogram, &report->call_graph);
	}
	struct error *error = add_rows(&writer, &histogram->entries);

	buffer_add_char(out, '}');
	call_tree_builder_destroy(writer.trees);
	return error;
}

struct error *json_report_finish(struct json_report *report)
{
	buffer_add_string(&report->out, "]}\n");
	return sink_flush(report->sink, &report->out);
}

void json_report_deinit(struct json_report *report)
{
	buffer_deinit(&report->out);
}
