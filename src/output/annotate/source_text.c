#include "output/annotate/source_text.h"

#include "symbols/source.h"

#define SUMMARY_LEAST_PERCENT 0.5

enum {
	NUMBER_WIDTH = 6,
	/* Lines between two that are shown are shown too, up to these many. */
	WIDEST_GAP = 6,
	WIDEST_GAP_IN_BODY = 200,
};

struct ranked_line {
	const struct sheet_file *file;
	const struct sheet_line *line;
	size_t sequence;
	double percent;
};

static int compare_ranked(const void *first, const void *second)
{
	const struct ranked_line *a = first, *b = second;

	return COMPARE(b->percent, a->percent) ?: COMPARE(a->sequence, b->sequence);
}

void sheet_add_summary(struct buffer *out, const struct source_sheet *sheet,
		       const struct sampled_function *function, const struct annotation_style *style)
{
	VECTOR(struct ranked_line) ranked = { 0 };
	struct annotation_style in_percent = *style;

	in_percent.value = VALUE_PERCENT;
	VECTOR_FOR_EACH (file, &sheet->files) {
		VECTOR_FOR_EACH (line, &(*file)->lines) {
			double percent = annotation_top_percent(style, function, (*line)->counts);

			if (percent > SUMMARY_LEAST_PERCENT)
				VECTOR_PUSH(&ranked,
					    (struct ranked_line){ *file, *line, ranked.count, percent });
		}
	}
	if (!ranked.count)
		return;
	VECTOR_SORT(&ranked, compare_ranked);
	buffer_add_string(out, "\nSorted summary for file ");
	annotation_add_name(out, binary_name(function->binary));
	buffer_add_string(out, "\n----------------------------------------------\n\n");
	VECTOR_FOR_EACH (entry, &ranked) {
		for (size_t i = 0; i < sheet->event_count; i++)
			annotation_add_value(out, &in_percent, function, i, entry->line->counts[i],
					     annotation_value_width(&in_percent) + 1);
		buffer_add_char(out, ' ');
		annotation_add_line_name(out, style, entry->file->path, entry->line->number);
		buffer_add_char(out, '\n');
	}
	VECTOR_DEINIT(&ranked);
}

struct printer {
	struct buffer *out;
	const struct sampled_function *function;
	const struct annotation_style *style;
};

static bool has_samples(const struct printer *printer, const struct tally *counts)
{
	for (size_t i = 0; i < printer->function->event_count; i++)
		if (counts[i].samples)
			return true;
	return false;
}

static void add_margin(const struct printer *printer, const struct tally *counts)
{
	annotation_add_margin(printer->out, printer->style, printer->function,
			      counts && has_samples(printer, counts) ? counts : NULL);
}

static void add_line(const struct printer *printer, const struct sheet_file *file, uint32_t number)
{
	const struct sheet_line *line = sheet_file_line(file, number);
	const char *text = binary_source_text(file->binary, file->path, number);
	struct buffer *out = printer->out;

	if (!text && !(line && (has_samples(printer, line->counts) || has_samples(printer, line->inlined))))
		return;
	add_margin(printer, line ? line->counts : NULL);
	buffer_add_unsigned(out, number, NUMBER_WIDTH);
	if (text && *text) {
		buffer_add_string(out, "  ");
		annotation_add_source(out, text);
	}
	if (line && has_samples(printer, line->inlined)) {
		buffer_add_string(out, "  // inlined here:");
		for (size_t i = 0; i < printer->function->event_count; i++) {
			buffer_add_char(out, ' ');
			annotation_add_value(out, printer->style, printer->function, i, line->inlined[i], 0);
		}
	}
	buffer_add_char(out, '\n');
}

static void add_file(const struct printer *printer, const struct sheet_file *file)
{
	const struct sheet_line *previous = NULL;

	add_margin(printer, NULL);
	buffer_add_char(printer->out, ' ');
	annotation_add_name(printer->out, file->path);
	buffer_add_char(printer->out, '\n');
	VECTOR_FOR_EACH (entry, &file->lines) {
		const struct sheet_line *line = *entry;
		uint32_t floor = previous ? previous->number : 0, before = line->number - floor - 1;

		if (!previous ||
		    before > (previous->is_own && line->is_own ? WIDEST_GAP_IN_BODY : WIDEST_GAP)) {
			before = source_lead_in(file->binary, file->path, line->number, floor);
			if (previous) {
				add_margin(printer, NULL);
				buffer_add_padded(printer->out, "...\n", NUMBER_WIDTH + 1);
			}
		}
		for (; before; before--)
			add_line(printer, file, line->number - before);
		add_line(printer, file, line->number);
		previous = line;
	}
}

static bool has_own_lines(const struct sheet_file *file)
{
	VECTOR_FOR_EACH (line, &file->lines)
		if ((*line)->is_own)
			return true;
	return false;
}

void sheet_add_source(struct buffer *out, const struct source_sheet *sheet,
		      const struct sampled_function *function, const struct annotation_style *style)
{
	struct printer printer = { out, function, style };

	annotation_add_heading(out, style, function, "Source code");
	add_margin(&printer, NULL);
	buffer_add_char(out, ' ');
	annotation_add_name(out, sampled_function_name(function));
	buffer_add_string(out, "():\n");
	for (int is_own = true; is_own >= false; is_own--)
		VECTOR_FOR_EACH (file, &sheet->files)
			if (has_own_lines(*file) == is_own)
				add_file(&printer, *file);
	if (has_samples(&printer, sheet->unplaced)) {
		add_margin(&printer, sheet->unplaced);
		buffer_add_string(out, " (code without a source line)\n");
	}
}
