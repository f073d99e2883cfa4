#include <inttypes.h>
#include <math.h>

#include "output/annotate/style.h"
#include "output/oprofile/reports.h"

void oprofile_add_percent(struct buffer *out, double percent)
{
	double size = fabs(percent);
	int digits = size < 99.99995 ? 4 : size < 999.9995 ? 3 : size < 9999.995 ? 2 : 0;

	if (percent == 0)
		buffer_add_padded(out, "0", 7);
	else if (size <= 0.001)
		buffer_printf(out, "%7.1e", percent);
	else
		buffer_printf(out, "%7.*f", digits, percent);
}

static bool counts_the_same(const struct sample_class *a, const struct sample_class *b)
{
	return a->event == b->event && a->count == b->count && a->unit_mask == b->unit_mask &&
	       a->mask_name == b->mask_name;
}

static void add_event_line(struct buffer *out, const struct sample_class *class, const char *margin)
{
	buffer_printf(out, "%sCounted ", margin);
	annotation_add_name(out, class->event);
	buffer_printf(out, " events (%s) with a unit mask of 0x%02" PRIx64 " (", class->description,
		      class->unit_mask);
	annotation_add_name(out, class->mask_name ?: class->unit_mask ? "Unnamed" : "No unit mask");
	buffer_printf(out, ") count %" PRIu64 "\n", class->count);
}

static void add_place_line(struct buffer *out, const struct sample_class *class, const char *margin)
{
	if (class->pid == MERGED && class->cpu == MERGED)
		return;
	buffer_add_string(out, margin);
	if (class->tid != MERGED)
		buffer_printf(out, "Processes with a thread ID of %" PRId64, class->tid);
	else if (class->pid != MERGED)
		buffer_printf(out, "Processes with a thread group ID of %" PRId64, class->pid);
	else
		buffer_add_string(out, "Samples");
	if (class->cpu != MERGED)
		buffer_printf(out, " on CPU %" PRId64, class->cpu);
	buffer_add_char(out, '\n');
}

void oprofile_add_preamble(struct buffer *out, const struct oprofile_report *report, const char *margin)
{
	const struct profile_selection *selection = report->selection;

	if (report->layout.hides_header)
		return;
	buffer_printf(out, "%sCPU: ", margin);
	annotation_add_name(out, report->cpu_model);
	buffer_printf(out, ", speed %" PRIu64 " MHz (estimated)\n", report->megahertz);
	VECTOR_FOR_EACH (class, &selection->columns) {
		if (class == selection->columns.items || !counts_the_same(class[0], class[-1]))
			add_event_line(out, *class, margin);
		add_place_line(out, *class, margin);
	}
}

void oprofile_add_column_title(struct buffer *out, const struct profile_selection *selection, size_t column)
{
	const struct sample_class *class = selection->columns.items[column];
	size_t start = out->size;

	if (class->pid != MERGED)
		buffer_printf(out, class->tid != MERGED ? "tid:%" PRId64 : "tgid:%" PRId64,
			      class->tid != MERGED ? class->tid : class->pid);
	if (class->cpu != MERGED)
		buffer_printf(out, "%scpu:%" PRId64, out->size > start ? " " : "", class->cpu);
	if (out->size > start)
		return;
	annotation_add_name(out, class->event);
	buffer_printf(out, ":%" PRIu64, class->count);
}
