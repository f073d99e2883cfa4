#include "output/html/overview.h"

#include "analysis/cluster/imbalance.h"
#include "output/html/data.h"
#include "perfdata/off_cpu.h"

enum { MOST_UNEVEN_FUNCTIONS = 50 };

static void write_amount(struct buffer *out, const char *key, struct amount amount)
{
	if (!amount.certainty)
		return;
	data_open(out, key, '{');
	data_number(out, "value", amount.value);
	data_number(out, "isEstimate", amount.certainty == AMOUNT_ESTIMATED);
	data_close(out, '}');
}

static void write_machine(const struct features *features, struct buffer *out)
{
	data_text(out, "host", features->hostname);
	data_text(out, "processor", features->cpu_description);
	data_text(out, "kernel", features->os_release);
	data_open(out, "command", '[');
	VECTOR_FOR_EACH (word, &features->command_line)
		data_text(out, NULL, word == features->command_line.items ? path_base_name(*word) : *word);
	data_close(out, ']');
}

static void write_counts(const struct summary *summary, struct buffer *out)
{
	write_amount(out, "wall", summary->whole.wall);
	write_amount(out, "cpu", summary->whole.cpu);
	data_number(out, "lost", summary->lost);
	data_open(out, "counts", '[');
	for (size_t i = 0; i < summary->events.count; i++) {
		if (summary->events.items[i].is_time || !summary->whole.events[i].counted_total.certainty)
			continue;
		data_open(out, NULL, '{');
		data_text(out, "name", summary->events.items[i].name);
		write_amount(out, "amount", summary->whole.events[i].counted_total);
		data_close(out, '}');
	}
	data_close(out, ']');
}

/* Ranks run side by side: the job lasts as long as the longest, and uses the CPU time of all. */
static void write_job(const struct reduction *reduction, struct buffer *out)
{
	struct amount wall = { 0, AMOUNT_EXACT }, cpu = wall;

	VECTOR_FOR_EACH (source, &reduction->sources) {
		wall = (struct amount){ MAXIMUM(wall.value, source->wall.value),
					MINIMUM(wall.certainty, source->wall.certainty) };
		cpu = (struct amount){ add_saturating(cpu.value, source->cpu.value),
				       MINIMUM(cpu.certainty, source->cpu.certainty) };
	}
	write_amount(out, "wall", wall);
	write_amount(out, "cpu", cpu);
	data_number(out, "lost", reduction_lost(reduction));
	data_open(out, "ranks", '[');
	VECTOR_FOR_EACH (source, &reduction->sources) {
		AUTO_BUFFER name = { 0 };

		reduction_describe_source(reduction, source, &name);
		data_text(out, NULL, buffer_string(&name));
	}
	data_close(out, ']');
}

static void write_note(const char *text, bool matters, struct buffer *out)
{
	data_open(out, NULL, '{');
	data_text(out, "text", text);
	data_number(out, "matters", matters);
	data_close(out, '}');
}

static void write_spread(const struct reduction *reduction, const struct rank_spread *spread, const char *key,
			 struct buffer *out)
{
	data_open(out, key, '{');
	data_text(out, "name", spread->name);
	data_text(out, "binary", spread->binary);
	buffer_printf(out, "\"mean\":%.17g,\"deviation\":%.17g,", spread->mean, spread->deviation);
	data_number(out, "least", spread->least);
	data_number(out, "most", spread->most);
	data_number(out, "slowest",
		    spread->slowest ? (size_t)(spread->slowest - reduction->sources.items) : 0);
	data_close(out, '}');
}

static void write_imbalance(const struct reduction *reduction, size_t event, struct buffer *out)
{
	AUTO_IMBALANCE imbalance = { 0 };

	imbalance_init(&imbalance, reduction, event, false);
	data_open(out, "imbalance", '{');
	write_spread(reduction, &imbalance.all, "all", out);
	data_open(out, "weights", '[');
	VECTOR_FOR_EACH (source, &reduction->sources)
		data_number(out, NULL, source->events[event].sampled.weight);
	data_close(out, ']');
	data_open(out, "functions", '[');
	for (size_t i = 0; i < MINIMUM(imbalance.functions.count, (size_t)MOST_UNEVEN_FUNCTIONS); i++)
		write_spread(reduction, &imbalance.functions.items[i], NULL, out);
	data_close(out, ']');
	data_close(out, '}');
}

static void write_event(const struct html_report *report, const struct profile_event *event,
			struct buffer *out)
{
	const struct reduction *reduction = report->reduction;
	bool is_time = text_equal(event->name, OFF_CPU_EVENT_NAME);

	data_open(out, NULL, '{');
	data_text(out, "name", event->name);
	data_number(out, "samples", event->total.samples);
	data_number(out, "weight", event->total.weight);
	for (size_t i = 0; report->summary && i < report->summary->events.count; i++)
		if (text_equal(report->summary->events.items[i].name, event->name))
			is_time |= report->summary->events.items[i].is_time;
	for (size_t i = 0; reduction && i < reduction->events.count; i++) {
		if (!text_equal(reduction_event_name(reduction, i), event->name))
			continue;
		is_time |= reduction->events.items[i].is_time;
		if (reduction->sources.count > 1)
			write_imbalance(reduction, i, out);
	}
	data_number(out, "isTime", is_time);
	data_close(out, '}');
}

void overview_write(const struct html_report *report, struct buffer *out)
{
	data_text(out, "title", report->title);
	data_open(out, "about", '{');
	if (report->features)
		write_machine(report->features, out);
	if (report->summary)
		write_counts(report->summary, out);
	if (report->reduction)
		write_job(report->reduction, out);
	data_close(out, '}');
	data_open(out, "notes", '[');
	VECTOR_FOR_EACH (warning, &report->warnings)
		write_note(*warning, true, out);
	VECTOR_FOR_EACH (finding, &report->findings)
		write_note(finding->text, finding_matters(finding), out);
	data_close(out, ']');
	data_number(out, "firstEvent", report->first_event->number);
	data_open(out, "events", '[');
	VECTOR_FOR_EACH (event, &report->profile->events)
		write_event(report, *event, out);
	data_close(out, ']');
}
