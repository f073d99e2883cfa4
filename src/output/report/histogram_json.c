#include "output/report/histogram_json.h"

enum { FORMAT_VERSION = 1, PERCENT_DECIMALS = 4 };

struct writer {
	struct json_report *report;
	struct json *json;
	const struct histogram *histogram;
	struct call_graph_builder *graphs; /* or NULL */
};

static void add_tally(struct json *json, struct tally tally)
{
	json_unsigned(json, "samples", tally.samples);
	json_unsigned(json, "period", tally.weight);
}

static struct error *add_children(struct writer *writer, const char *key, const struct call_node *parent)
{
	struct json *json = writer->json;

	json_open(json, key, '[');
	CALL_NODE_FOR_EACH_CHILD (node, parent) {
		const struct profile_frame *place = call_graph_place(writer->histogram, node);

		json_open(json, NULL, '{');
		json_text(json, "name", call_graph_label(writer->graphs, place));
		json_text(json, "dso", place->binary_name);
		add_tally(json, node->total);
		TRY(sink_flush_if_full(writer->report->sink, json->out));
		TRY(add_children(writer, "next", node));
		json_close(json, '}');
	}
	json_close(json, ']');
	return NULL;
}

static void add_keys(struct writer *writer, const struct histogram_entry *entry)
{
	const struct sort_keys *keys = &writer->histogram->options.layout->keys;

	json_open(writer->json, "keys", '{');
	for (size_t i = 0; i < keys->count && i <= entry->key; i++) {
		const struct sort_key *key = &keys->items[i];
		const char *text = entry->cells[i].text;

		if (!histogram_has_key(writer->histogram, i) || key->flags & KEY_IS_PLACEHOLDER)
			continue;
		AUTO_FREE char *name =
			key->event ? format_string("%s.%s", key->event->name, key->name) : NULL;

		json_key(writer->json, name ? name : key->name);
		json_text(writer->json, NULL, key->flags & KEY_IS_NUMERIC ? text + strspn(text, " ") : text);
	}
	json_close(writer->json, '}');
}

static void add_entry_counts(struct writer *writer, const struct histogram_entry *entry)
{
	const struct histogram *histogram = writer->histogram;
	struct json *json = writer->json;

	json_open(json, "counts", '[');
	for (size_t i = 0; i < histogram->events.count; i++) {
		const struct entry_counts *counts = &entry->counts[i];
		uint64_t total = histogram_total(histogram, i)->weight;

		json_open(json, NULL, '{');
		add_tally(json, counts->self);
		if (histogram->options.layout->has_latency) {
			json_unsigned(json, "latency", counts->latency);
			json_unsigned(json, "children_latency", counts->inclusive_latency);
		}
		json_fixed(json, "percent", percent_of(counts->self.weight, total), PERCENT_DECIMALS);
		json_unsigned(json, "kernel_period", counts->kernel_period);
		json_unsigned(json, "user_period", counts->user_period);
		VECTOR_FOR_EACH (column, &histogram->options.layout->columns)
			if (column->measure && column->measure->field)
				json_unsigned(json, column->measure->name,
					      measure_value(column->measure, counts));
			else if (column->measure && column->measure->details)
				json_fixed(json, column->measure->name,
					   (double)measure_value(column->measure, counts) / 10, 1);
		if (histogram->options.layout->has_children) {
			json_unsigned(json, "children_samples", counts->inclusive.samples);
			json_unsigned(json, "children_period", counts->inclusive.weight);
			json_fixed(json, "children_percent", percent_of(counts->inclusive.weight, total),
				   PERCENT_DECIMALS);
		}
		json_close(json, '}');
	}
	json_close(json, ']');
}

static struct error *add_rows(struct writer *writer, const struct entry_list *entries)
{
	struct json *json = writer->json;

	json_open(json, "rows", '[');
	VECTOR_FOR_EACH (entry, entries) {
		if (histogram_percent(writer->histogram, *entry) < writer->report->percent_limit)
			continue;
		json->line_break = "\n";
		json_open(json, NULL, '{');
		add_keys(writer, *entry);
		add_entry_counts(writer, *entry);
		if ((*entry)->children.count)
			TRY(add_rows(writer, &(*entry)->children));
		else if (writer->graphs)
			TRY(add_children(writer, "call_graph",
					 call_graph_build(writer->graphs, *entry) ?:
						 &(struct call_node){ .size = 1 }));
		json_close(json, '}');
		TRY(sink_flush_if_full(writer->report->sink, json->out));
	}
	json_close(json, ']');
	return NULL;
}

void json_report_begin(struct json_report *report, uint64_t lost_samples)
{
	report->json = (struct json){ &report->out, .escapes_markup = true };
	json_open(&report->json, NULL, '{');
	json_unsigned(&report->json, "version", FORMAT_VERSION);
	json_unsigned(&report->json, "lost_samples", lost_samples);
	json_open(&report->json, "tables", '[');
}

struct error *json_report_add(struct json_report *report, const struct histogram *histogram)
{
	struct json *json = &report->json;
	struct writer writer = { report, json, histogram };

	json->line_break = "\n";
	json_open(json, NULL, '{');
	json_open(json, "events", '[');
	for (size_t i = 0; i < histogram->events.count; i++) {
		json_open(json, NULL, '{');
		json_text(json, "name", histogram_event_name(histogram, i));
		add_tally(json, *histogram_total(histogram, i));
		json_close(json, '}');
	}
	json_close(json, ']');
	if (histogram->options.keeps_stacks) {
		json_text(json, "call_order",
			  histogram->options.call_order == CALLER_FIRST ? "caller" : "callee");
		writer.graphs = call_graph_builder_create(histogram, &report->call_graph);
	}
	struct error *error = add_rows(&writer, &histogram->entries);

	json_close(json, '}');
	call_graph_builder_destroy(writer.graphs);
	return error;
}

struct error *json_report_finish(struct json_report *report)
{
	json_close(&report->json, ']');
	json_close(&report->json, '}');
	buffer_add_char(&report->out, '\n');
	return sink_flush(report->sink, &report->out);
}

void json_report_deinit(struct json_report *report)
{
	buffer_deinit(&report->out);
}
