#include "output/report/verdict_text.h"

#include <ctype.h>
#include <math.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/table.h"
#include "symbols/demangle.h"

/* Smaller rows are left to the JSON. */
#define LEAST_SHOWN_PERCENT 0.5

enum { BEFORE, AFTER, CHANGE, NOISE, JUDGEMENT, NAME, COLUMN_COUNT };

static const struct histogram *first_run(const struct verdict *verdict)
{
	return verdict->comparison->runs.items[0];
}

static const struct profile_event *event_of(const struct verdict *verdict)
{
	return &first_run(verdict)->profile->events.items[first_run(verdict)->events.items->index];
}

static const char *judgement_of(const struct cost_change *change)
{
	if (!change->matters || !change->is_beyond_noise)
		return "";
	return change->fails ? "FAILS" : change->after > change->before ? "slower" : "faster";
}

static void add_name(const struct verdict *verdict, const struct cost_change *change, struct buffer *out)
{
	const struct sort_keys *keys = &first_run(verdict)->options.layout->keys;

	buffer_add_string(out, change->cells ? "" : "total");
	for (size_t i = 0; change->cells && i < keys->count; i++) {
		const char *text =
			change->cells[i].identity == UNNAMED_CODE ? "[unknown]" : change->cells[i].text;

		buffer_add_string(out, i ? " " : "");
		buffer_add(out, text,
			   keys->items[i].flags & KEY_HAS_LEVEL ? length_without_clone_suffix(text) :
								  strlen(text));
	}
}

static void add_cell(const struct verdict *verdict, const struct cost_change *change, unsigned column,
		     struct buffer *out)
{
	double weight = column == BEFORE ? change->before : change->after;

	if (column <= AFTER && event_of(verdict)->is_time)
		buffer_printf(out, "%.3f s", weight / NANOSECONDS_PER_SECOND);
	else if (column <= AFTER)
		buffer_printf(out, "%.0f", weight);
	else if (column == CHANGE)
		buffer_printf(out, change->before ? "%+.1f%%" : "new", cost_change_percent(change));
	else if (column == NOISE && change->before)
		buffer_printf(out, "%.1f%%", 100 * change->noise / change->before);
	else if (column == JUDGEMENT)
		buffer_add_string(out, judgement_of(change));
	else if (column == NAME)
		add_name(verdict, change, out);
}

/* A backslash makes any punctuation plain. */
static void add_as_markdown(const char *text, struct buffer *out)
{
	AUTO_BUFFER visible = { 0 };

	escape_terminal(&visible, text, strlen(text));
	for (text = buffer_string(&visible); *text; text++) {
		if (ispunct((uint8_t)*text) && !strchr(".%+-,", *text))
			buffer_add_char(out, '\\');
		buffer_add_char(out, iscntrl((uint8_t)*text) ? ' ' : *text);
	}
}

/* Without a table it is Markdown. */
static void add_row(const struct verdict *verdict, const struct cost_change *change, struct text_table *table,
		    struct buffer *out)
{
	AUTO_BUFFER cell = { 0 };

	for (unsigned column = 0; column < COLUMN_COUNT; column++) {
		cell.size = 0;
		add_cell(verdict, change, column, &cell);
		if (table) {
			text_table_add(table, "%s", buffer_string(&cell));
			continue;
		}
		buffer_add_string(out, "| ");
		add_as_markdown(buffer_string(&cell), out);
		buffer_add_string(out, column == NAME ? " |\n" : " ");
	}
}

static void add_heading(const struct verdict *verdict, bool is_markdown, struct buffer *out)
{
	size_t runs = verdict->comparison->runs.count;
	const char *event = event_of(verdict)->name;

	if (isfinite(verdict->limit))
		buffer_printf(
			out, verdict->fails ? "Slower by more than %g%%. " : "Not slower by more than %g%%. ",
			verdict->limit);
	buffer_printf(out, "The mean of %zu run%s before and %zu after, %s callees, in ",
		      verdict->before_count, verdict->before_count == 1 ? "" : "s",
		      runs - verdict->before_count,
		      verdict->comparison->options.with_callees ? "with" : "without");
	if (is_markdown)
		add_as_markdown(*event ? event : "weight", out);
	else
		escape_terminal(out, *event ? event : "weight", strlen(*event ? event : "weight"));
	buffer_add_string(out, runs > 2 ? ".\n\n" : ". The noise is that of sampling alone.\n\n");
}

static void add_table(const struct verdict *verdict, bool is_markdown, struct buffer *out)
{
	struct text_table table = { 0 }, *text = is_markdown ? NULL : &table;

	add_heading(verdict, is_markdown, out);
	if (is_markdown) {
		buffer_add_string(
			out,
			"| Before | After | Change | Noise | Verdict | What |\n|--:|--:|--:|--:|---|---|\n");
	} else {
		text_table_add_titles(&table, "Before,After,Change,Noise,Verdict,What");
		text_table_align_left(&table);
	}
	add_row(verdict, &verdict->total, text, out);
	VECTOR_FOR_EACH (row, &verdict->rows)
		if (row->matters ||
		    100 * fmax(row->before, row->after) >= LEAST_SHOWN_PERCENT * verdict->total.before)
			add_row(verdict, row, text, out);
	if (text)
		text_table_finish(text, "  ", out);
}

static void add_json_change(const struct verdict *verdict, const struct cost_change *change, const char *key,
			    struct json *json)
{
	const struct sort_keys *keys = &first_run(verdict)->options.layout->keys;

	json->line_break = "\n";
	json_open(json, key, '{');
	for (size_t i = 0; change->cells && i < keys->count; i++) {
		const char *text =
			change->cells[i].identity == UNNAMED_CODE ? "[unknown]" : change->cells[i].text;

		json_key(json, keys->items[i].name);
		json_text_part(json, NULL, text,
			       keys->items[i].flags & KEY_HAS_LEVEL ? length_without_clone_suffix(text) :
								      strlen(text));
	}
	json_fixed(json, "before", change->before, 1);
	json_fixed(json, "after", change->after, 1);
	json_fixed(json, "noise", change->noise, 1);
	json_fixed(json, "change_percent", cost_change_percent(change), 2);
	json_bool(json, "beyond_noise", change->is_beyond_noise);
	json_bool(json, "fails", change->fails);
	json_close(json, '}');
}

static void add_json(const struct verdict *verdict, struct json *json)
{
	json_open(json, NULL, '{');
	json_unsigned(json, "version", 1);
	json_text(json, "event", event_of(verdict)->name);
	json_unsigned(json, "runs_before", verdict->before_count);
	json_unsigned(json, "runs_after", verdict->comparison->runs.count - verdict->before_count);
	json_double(json, "limit_percent", verdict->limit, 15);
	json_bool(json, "fails", verdict->fails);
	add_json_change(verdict, &verdict->total, "total", json);
	json_open(json, "rows", '[');
	VECTOR_FOR_EACH (row, &verdict->rows)
		add_json_change(verdict, row, NULL, json);
	json_close(json, ']');
	json_close(json, '}');
	buffer_add_char(json->out, '\n');
}

void verdict_add(const struct verdict *verdict, enum verdict_form form, struct buffer *out)
{
	if (form == VERDICT_AS_JSON)
		add_json(verdict, &(struct json){ out, .escapes_markup = true });
	else
		add_table(verdict, form == VERDICT_AS_MARKDOWN, out);
}
