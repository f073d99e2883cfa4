/* The symbol summary, with its details, its call graph and its comparison of two profiles. */
#include <inttypes.h>
#include <math.h>

#include "output/annotate/style.h"
#include "output/oprofile/reports.h"

enum {
	ADDRESS_WIDTH = 9,
	SAMPLES_WIDTH = 9,
	RUNNING_SAMPLES_WIDTH = 14,
	PERCENT_WIDTH = 9,
	RUNNING_PERCENT_WIDTH = 11,
	CHANGE_WIDTH = 10,
	SOURCE_WIDTH = 28,
	IMAGE_WIDTH = 25,
	RULE_WIDTH = 79,
};

/* The numbers of one line, and of the lines that share its totals, by column. */
struct line_figures {
	uint64_t samples, total, so_far;
};

struct summary {
	const struct oprofile_report *report;
	const struct report_layout *layout;
	size_t columns;
	bool shows_address, shows_image, shows_application;
	int address_digits;
	struct line_figures *symbols, *inner; /* of the unindented and the indented lines */
	struct buffer out;
	size_t cell_start; /* where the last cell would have begun, had none overflowed */
};

static void summary_deinit(struct summary *summary)
{
	free(summary->symbols);
	free(summary->inner);
	buffer_deinit(&summary->out);
}

static void begin_line(struct summary *summary, bool is_indented)
{
	buffer_add_string(&summary->out, is_indented ? "  " : "");
	summary->cell_start = summary->out.size;
}

static void end_cell(struct summary *summary, size_t width)
{
	size_t size = summary->out.size;

	summary->cell_start += width;
	buffer_add_repeated(&summary->out, ' ', summary->cell_start > size ? summary->cell_start - size : 1);
}

static void end_line(struct summary *summary)
{
	while (summary->out.data[summary->out.size - 1] == ' ')
		summary->out.size--;
	buffer_add_char(&summary->out, '\n');
}

static void add_text(struct summary *summary, bool is_shown, const char *text, size_t width)
{
	if (!is_shown)
		return;
	annotation_add_name(&summary->out, text);
	end_cell(summary, width);
}

static void add_titles(struct summary *summary)
{
	begin_line(summary, false);
	add_text(summary, summary->shows_address, "vma", ADDRESS_WIDTH + (size_t)summary->address_digits - 8);
	for (size_t i = 0; i < summary->columns; i++) {
		add_text(summary, true, "samples", SAMPLES_WIDTH);
		add_text(summary, summary->layout->accumulates, "cum. samples", RUNNING_SAMPLES_WIDTH);
		add_text(summary, true, "%", PERCENT_WIDTH);
		add_text(summary, summary->layout->accumulates, "cum. %", RUNNING_PERCENT_WIDTH);
		add_text(summary, summary->report->old, "diff %", CHANGE_WIDTH);
	}
	add_text(summary, summary->layout->shows_source, "linenr info", SOURCE_WIDTH);
	add_text(summary, summary->shows_image, "image name", IMAGE_WIDTH);
	add_text(summary, summary->shows_application, "app name", IMAGE_WIDTH);
	buffer_add_string(&summary->out, "symbol name\n");
}

static void add_number(struct summary *summary, uint64_t number, size_t width)
{
	buffer_add_unsigned(&summary->out, number, 0);
	end_cell(summary, width);
}

static void add_share(struct summary *summary, uint64_t part, uint64_t whole, size_t width)
{
	oprofile_add_percent(&summary->out, percent_of(part, whole));
	end_cell(summary, width);
}

static void add_change(struct summary *summary, const struct symbol_row *row, size_t column)
{
	const struct line_figures *now = &summary->symbols[column];
	uint64_t old_total = summary->report->old->columns.items[column]->total;
	double before = row->old_samples ? percent_of(row->old_samples[column], old_total) : 0;
	double after = percent_of(now->samples, now->total);
	double change = before ? 100 * (after - before) / before : 0;
	AUTO_BUFFER size = { 0 };

	oprofile_add_percent(&size, fabs(change));
	const char *digits = buffer_string(&size);

	if (!before != !after)
		buffer_add_string(&summary->out, after ? "+++" : "---");
	else
		buffer_printf(&summary->out, "%s%s",
			      change > 0 ? "+" :
			      change < 0 ? "-" :
					   "",
			      digits + strspn(digits, " "));
	end_cell(summary, CHANGE_WIDTH);
}

/* `row` is needed only in a comparison. */
static void add_counts(struct summary *summary, uint64_t address, struct line_figures *tallies,
		       const struct symbol_row *row)
{
	begin_line(summary, tallies == summary->inner);
	if (summary->shows_address) {
		buffer_add_hex_zero_padded(&summary->out, address, summary->address_digits);
		end_cell(summary, ADDRESS_WIDTH + (size_t)summary->address_digits - 8);
	}
	for (size_t i = 0; i < summary->columns; i++) {
		struct line_figures *tally = &tallies[i];

		tally->so_far += tally->samples;
		add_number(summary, tally->samples, SAMPLES_WIDTH);
		if (summary->layout->accumulates)
			add_number(summary, tally->so_far, RUNNING_SAMPLES_WIDTH);
		add_share(summary, tally->samples, tally->total, PERCENT_WIDTH);
		if (summary->layout->accumulates)
			add_share(summary, tally->so_far, tally->total, RUNNING_PERCENT_WIDTH);
		if (row && summary->report->old)
			add_change(summary, row, i);
	}
}

static void add_source(struct summary *summary, struct source_frame source)
{
	if (source.file) {
		annotation_add_name(&summary->out, summary->layout->has_long_names ?
							   source.file :
							   path_base_name(source.file));
		buffer_printf(&summary->out, ":%" PRIu32, source.line);
	} else {
		buffer_add_string(&summary->out, "(no location information)");
	}
	end_cell(summary, SOURCE_WIDTH);
}

static void add_names(struct summary *summary, const struct selected_symbol *symbol, const char *suffix)
{
	if (summary->layout->shows_source)
		add_source(summary, symbol_source(symbol));
	add_text(summary, summary->shows_image, oprofile_image_name(summary->report, symbol->use->image),
		 IMAGE_WIDTH);
	add_text(summary, summary->shows_application,
		 oprofile_image_name(summary->report, symbol->use->application), IMAGE_WIDTH);
	annotation_add_name(&summary->out, symbol->name);
	buffer_printf(&summary->out, "%s\n", suffix);
}

static void add_symbol(struct summary *summary, const struct symbol_row *row)
{
	for (size_t i = 0; i < summary->columns; i++)
		summary->symbols[i].samples = row->is_gone ? 0 : row->symbol->code->totals[i].samples;
	add_counts(summary, row->symbol->address, summary->symbols, row);
	add_names(summary, row->symbol, "");
}

/* The indented lines that follow share the symbol's own samples, if given, and those of the calls. */
static void begin_inner_lines(struct summary *summary, const struct sampled_function *own,
			      const struct selected_calls *calls)
{
	for (size_t i = 0; i < summary->columns; i++) {
		uint64_t total = own ? own->totals[i].samples : 0;

		for (size_t call = 0; calls && call < calls->count; call++)
			total += calls->items[call]->samples[i];
		summary->inner[i] = (struct line_figures){ .total = summary->layout->is_global ?
									    summary->symbols[i].total :
									    total };
	}
}

static void add_details(struct summary *summary, const struct sampled_function *code)
{
	const struct sampled_offset *next = code->offsets.items, *end = next + code->offsets.count;

	begin_inner_lines(summary, code, NULL);
	while (next < end) {
		uint64_t offset = next->offset;

		for (size_t i = 0; i < summary->columns; i++)
			summary->inner[i].samples = next < end && next->offset == offset && next->event == i ?
							    next++->counts.samples :
							    0;
		add_counts(summary, linked_address(code->binary, offset), summary->inner, NULL);
		if (summary->layout->shows_source)
			add_source(summary, offset_source(code->binary, offset));
		end_line(summary);
	}
}

static void add_call(struct summary *summary, const struct selected_call *call,
		     const struct selected_symbol *other)
{
	for (size_t i = 0; i < summary->columns; i++)
		summary->inner[i].samples = call->samples[i];
	add_counts(summary, other->address, summary->inner, NULL);
	add_names(summary, other, "");
}

static void add_rule(struct summary *summary)
{
	buffer_add_repeated(&summary->out, '-', RULE_WIDTH);
	buffer_add_char(&summary->out, '\n');
}

/* The most frequent caller and callee stand next to the function. */
static void add_block(struct summary *summary, const struct symbol_row *row)
{
	const struct selected_symbol *symbol = row->symbol;
	struct selected_call *const *callees = symbol->callees.items;
	size_t next = 0;

	begin_inner_lines(summary, NULL, &symbol->callers);
	for (size_t i = symbol->callers.count; i--;)
		add_call(summary, symbol->callers.items[i], symbol->callers.items[i]->caller);
	add_symbol(summary, row);
	begin_inner_lines(summary, symbol->code, &symbol->callees);
	for (; next < symbol->callees.count && callees[next]->samples[0] > symbol->code->totals->samples;
	     next++)
		add_call(summary, callees[next], callees[next]->callee);
	for (size_t i = 0; i < summary->columns; i++)
		summary->inner[i].samples = symbol->code->totals[i].samples;
	add_counts(summary, symbol->address, summary->inner, NULL);
	add_names(summary, symbol, " [self]");
	for (; next < symbol->callees.count; next++)
		add_call(summary, callees[next], callees[next]->callee);
	add_rule(summary);
}

static void choose_columns(struct summary *summary, const struct symbol_rows *rows)
{
	const struct profile_selection *selection = summary->report->selection;

	summary->shows_address = summary->layout->shows_address || summary->layout->shows_details;
	summary->shows_application = selection->applications.count > 1;
	summary->address_digits = 8;
	VECTOR_FOR_EACH (row, rows) {
		const struct image_use *use = row->symbol->use;

		summary->shows_image |= use->image != use->application;
		summary->shows_application |=
			!text_equal(use->application->name, rows->items->symbol->use->application->name);
		if (row->symbol->address > UINT32_MAX)
			summary->address_digits = 16;
	}
	for (size_t i = 0; i < summary->columns; i++)
		summary->symbols[i].total = selection->columns.items[i]->total;
}

struct error *symbol_summary_write(const struct oprofile_report *report)
{
	size_t columns = report->selection->columns.count;
	CLEANUP(summary_deinit)
	struct summary summary = {
		report,
		&report->layout,
		columns,
		.symbols = NEW_ARRAY(struct line_figures, columns),
		.inner = NEW_ARRAY(struct line_figures, columns),
	};
	AUTO_SYMBOL_ROWS rows = { 0 };

	symbol_rows_fill(&rows, report->selection, report->old, &report->order);
	choose_columns(&summary, &rows);
	oprofile_add_preamble(&summary.out, report, "");
	if (!report->layout.hides_header)
		add_titles(&summary);
	if (report->layout.shows_calls)
		add_rule(&summary);
	VECTOR_FOR_EACH (row, &rows) {
		if (report->layout.shows_calls)
			add_block(&summary, row);
		else
			add_symbol(&summary, row);
		if (report->layout.shows_details)
			add_details(&summary, row->symbol->code);
		TRY(sink_flush_if_full(report->sink, &summary.out));
	}
	return sink_flush(report->sink, &summary.out);
}
