#include "output/annotate/style.h"
#include "output/oprofile/reports.h"

enum { TITLE_WIDTH = 17, CUT_TITLE_WIDTH = 14 };

static void add_titles(struct buffer *out, const struct oprofile_report *report, const char *indent)
{
	size_t count = report->selection->columns.count;

	if (report->layout.hides_header)
		return;
	buffer_add_string(out, indent);
	for (size_t i = 0; i < count; i++) {
		AUTO_BUFFER title = { 0 };

		oprofile_add_column_title(&title, report->selection, i);
		if (title.size > TITLE_WIDTH)
			buffer_printf(out, "%.*s...|", CUT_TITLE_WIDTH, buffer_string(&title));
		else
			buffer_printf(out, "%*s|", TITLE_WIDTH, buffer_string(&title));
	}
	buffer_printf(out, "\n%s", indent);
	for (size_t i = 0; i < count; i++)
		buffer_add_string(out, "  samples|      %|");
	buffer_printf(out, "\n%s", indent);
	buffer_add_repeated(out, '-', count * (TITLE_WIDTH + 1));
	buffer_add_char(out, '\n');
}

static double share_in(const struct oprofile_report *report, const struct image_use *use, size_t column)
{
	bool is_local = use->whole && !report->layout.is_global;

	return percent_of(use->samples[column], is_local ? use->whole->samples[column] :
							   report->selection->columns.items[column]->total);
}

/* Returns whether it reaches the threshold. */
static bool add_row(struct buffer *out, const struct oprofile_report *report, const struct image_use *use)
{
	size_t start = out->size;
	bool is_listed = false;

	buffer_add_string(out, use->whole ? "\t" : "");
	for (size_t i = 0; i < report->selection->columns.count; i++) {
		is_listed |= share_in(report, use, i) >= report->order.threshold;
		buffer_add_unsigned(out, use->samples[i], 9);
		buffer_add_char(out, ' ');
		oprofile_add_percent(out, share_in(report, use, i));
		buffer_add_char(out, ' ');
	}
	annotation_add_name(out, oprofile_image_name(report, use->image ?: use->application));
	buffer_add_char(out, '\n');
	if (!is_listed)
		out->size = start;
	return is_listed;
}

static size_t in_order(const struct oprofile_report *report, size_t index, size_t count)
{
	return report->order.is_reversed ? count - 1 - index : index;
}

struct error *image_summary_write(const struct oprofile_report *report)
{
	size_t count = report->selection->applications.count;
	AUTO_BUFFER out = { 0 };

	oprofile_add_preamble(&out, report, "");
	add_titles(&out, report, "");
	for (size_t i = 0; i < count; i++) {
		const struct image_use *whole =
			report->selection->applications.items[in_order(report, i, count)];

		if (!add_row(&out, report, whole) ||
		    (whole->parts.count == 1 && whole->parts.items[0]->image == whole->application))
			continue;
		add_titles(&out, report, "\t");
		for (size_t part = 0; part < whole->parts.count; part++)
			add_row(&out, report, whole->parts.items[in_order(report, part, whole->parts.count)]);
	}
	return sink_flush(report->sink, &out);
}
