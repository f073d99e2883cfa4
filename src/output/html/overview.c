#include "output/html/overview.h"
#include "output/cluster/rank_table.h"
#include "output/waits.h"

#include "analysis/cluster/imbalance.h"
#include "perfdata/heap.h"
#include "symbols/demangle.h"

enum { MOST_UNEVEN_FUNCTIONS = 50 };

static void write_amount(struct json *json, const char *key, struct amount amount)
{
	if (!amount.certainty)
		return;
	json_open(json, key, '{');
	json_unsigned(json, "value", amount.value);
	json_unsigned(json, "isEstimate", amount.certainty == AMOUNT_ESTIMATED);
	json_close(json, '}');
}

static void write_machine(const struct features *features, struct json *json)
{
	json_text(json, "host", features->hostname ?: "");
	json_text(json, "processor", features->cpu_description ?: "");
	json_text(json, "kernel", features->os_release ?: "");
	json_open(json, "command", '[');
	VECTOR_FOR_EACH (word, &features->command_line)
		json_text(json, NULL, word == features->command_line.items ? path_base_name(*word) : *word);
	json_close(json, ']');
}

static void write_counts(const struct summary *summary, struct json *json)
{
	write_amount(json, "wall", summary->whole.wall);
	write_amount(json, "cpu", summary->whole.cpu);
	json_unsigned(json, "lost", summary->lost);
	json_open(json, "counts", '[');
	for (size_t i = 0; i < summary->events.count; i++) {
		if (summary->events.items[i].is_time || !summary->whole.events[i].counted_total.certainty)
			continue;
		json_open(json, NULL, '{');
		json_text(json, "name", summary->events.items[i].name);
		write_amount(json, "amount", summary->whole.events[i].counted_total);
		json_close(json, '}');
	}
	json_close(json, ']');
}

/* Ranks run side by side: the job lasts as long as the longest, and uses the CPU time of all. */
static void write_job(const struct reduction *reduction, struct json *json)
{
	struct amount wall = { 0, AMOUNT_EXACT }, cpu = wall;

	VECTOR_FOR_EACH (source, &reduction->sources) {
		wall = (struct amount){ MAXIMUM(wall.value, source->wall.value),
					MINIMUM(wall.certainty, source->wall.certainty) };
		cpu = (struct amount){ add_saturating(cpu.value, source->cpu.value),
				       MINIMUM(cpu.certainty, source->cpu.certainty) };
	}
	write_amount(json, "wall", wall);
	write_amount(json, "cpu", cpu);
	json_unsigned(json, "lost", reduction_lost(reduction));
	json_open(json, "ranks", '[');
	VECTOR_FOR_EACH (source, &reduction->sources) {
		AUTO_BUFFER name = { 0 };

		reduction_describe_source(source, &name);
		json_text(json, NULL, buffer_string(&name));
	}
	json_close(json, ']');
}

static void write_note(const char *text, bool matters, struct json *json)
{
	json_open(json, NULL, '{');
	json_text(json, "text", text);
	json_unsigned(json, "matters", matters);
	json_close(json, '}');
}

static void write_spread(const struct reduction *reduction, const struct rank_spread *spread, const char *key,
			 struct json *json)
{
	/* The page finds the function's label by this name. */
	AUTO_FREE char *fortran = demangle_fortran(spread->name ?: "");

	json_open(json, key, '{');
	json_text(json, "name", fortran ?: spread->name ?: "");
	json_text(json, "binary", spread->binary ?: "");
	json_double(json, "mean", spread->mean, 17);
	json_double(json, "deviation", spread->deviation, 17);
	json_unsigned(json, "least", spread->least);
	json_unsigned(json, "most", spread->most);
	json_unsigned(json, "slowest",
		      spread->slowest ? (size_t)(spread->slowest - reduction->sources.items) : 0);
	json_close(json, '}');
}

static void write_imbalance(const struct reduction *reduction, size_t event, struct json *json)
{
	AUTO_IMBALANCE imbalance = { 0 };

	imbalance_init(&imbalance, reduction, event, false);
	json_open(json, "imbalance", '{');
	write_spread(reduction, &imbalance.all, "all", json);
	json_open(json, "weights", '[');
	VECTOR_FOR_EACH (source, &reduction->sources)
		json_unsigned(json, NULL, source->events[event].sampled.weight);
	json_close(json, ']');
	json_open(json, "functions", '[');
	for (size_t i = 0; i < MINIMUM(imbalance.functions.count, (size_t)MOST_UNEVEN_FUNCTIONS); i++)
		write_spread(reduction, &imbalance.functions.items[i], NULL, json);
	json_close(json, ']');
	json_close(json, '}');
}

static void write_event(const struct html_report *report, const struct profile_event *event, uint32_t family,
			struct json *json)
{
	const struct reduction *reduction = report->reduction;
	uint32_t ranked = reduction && reduction->sources.count > 1 ?
				  reduction_find_event(reduction, event->name) :
				  NO_EVENT;

	json_open(json, NULL, '{');
	json_text(json, "name", *event->name ? event->name : "weight");
	json_unsigned(json, "samples", event->total.samples);
	json_unsigned(json, "weight", event->total.weight);
	json_unsigned(json, "family", family);
	if (reduction && ranked < reduction->events.count)
		write_imbalance(reduction, ranked, json);
	json_unsigned(json, "isBytes", event_name_is_bytes(event->name));
	json_unsigned(json, "isTime", event->is_time);
	json_close(json, '}');
}

void html_number_events(const struct profile *profile, struct renumbering *events)
{
	for (uint32_t i = 0; i < profile->events.count; i++)
		if (event_has_samples(&profile->events.items[i]))
			renumber(events, i);
}

static void write_events(const struct html_report *report, struct json *json)
{
	const struct profile_event *events = report->profile->events.items;
	AUTO_RENUMBERING ids = { 0 };

	html_number_events(report->profile, &ids);
	json_unsigned(json, "firstEvent", renumbered(&ids, report->first_event));
	if (report->is_comparison)
		json_unsigned(json, "baseline", renumbered(&ids, 0));
	json_open(json, "events", '[');
	VECTOR_FOR_EACH (event, &ids.numbers)
		write_event(report, &events[*event], renumbered(&ids, events[*event].family), json);
	json_close(json, ']');
}

void overview_write(const struct html_report *report, struct json *json)
{
	json_text(json, "title", report->title);
	json_open(json, "about", '{');
	if (report->features)
		write_machine(report->features, json);
	if (report->summary)
		write_counts(report->summary, json);
	if (report->reduction)
		write_job(report->reduction, json);
	json_close(json, '}');
	json_open(json, "notes", '[');
	VECTOR_FOR_EACH (warning, &report->warnings)
		write_note(*warning, true, json);
	VECTOR_FOR_EACH (finding, &report->findings)
		write_note(finding->text, finding_matters(finding), json);
	json_close(json, ']');
	if (report->waits)
		waits_add_json(report->waits, WAITS_USUAL_STYLE, "waits", json);
	if (report->reduction)
		rank_parts_add_json(report->reduction, json);
	write_events(report, json);
}
