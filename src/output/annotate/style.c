#include "output/annotate/style.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/text.h"

enum { TAB_WIDTH = 8, BYTES_WIDTH = 23, RULE_OVERHANG = 4 };

double annotation_percent(const struct annotation_style *style, const struct sampled_function *function,
			  size_t event, struct tally counts)
{
	return share_of(counts, (style->base.is_global ? style->profile_totals : function->totals)[event],
			style->base);
}

double annotation_top_percent(const struct annotation_style *style, const struct sampled_function *function,
			      const struct tally *counts)
{
	double top = 0;

	for (size_t i = 0; i < function->event_count; i++) {
		double percent = annotation_percent(style, function, i, counts[i]);

		top = MAXIMUM(top, percent);
	}
	return top;
}

int annotation_value_width(const struct annotation_style *style)
{
	return style->value == VALUE_PERIOD ? 11 : 7;
}

void annotation_add_value(struct buffer *out, const struct annotation_style *style,
			  const struct sampled_function *function, size_t event, struct tally counts,
			  int width)
{
	double percent = annotation_percent(style, function, event, counts);
	bool is_coloured = table_begin_colour(out, percent, &style->table);

	if (style->value != VALUE_PERCENT)
		buffer_add_unsigned(out, style->value == VALUE_SAMPLES ? counts.samples : counts.weight,
				    width);
	else if (counts.samples)
		buffer_printf(out, "%*.2f", width, percent);
	else
		buffer_add_padded(out, "0.00", width);
	table_end_colour(out, is_coloured);
}

const char *annotation_value_title(const struct annotation_style *style)
{
	return (const char *[]){ "Percent", "Samples", "Period" }[style->value];
}

void annotation_add_base(struct buffer *out, const struct annotation_style *style)
{
	buffer_printf(out, "percent: %s %s", style->base.is_global ? "global" : "local",
		      style->base.counts_samples ? "hits" : "period");
}

void annotation_add_margin(struct buffer *out, const struct annotation_style *style,
			   const struct sampled_function *function, const struct tally *counts)
{
	int width = annotation_value_width(style);

	for (size_t i = 0; i < function->event_count; i++) {
		buffer_add_repeated(out, ' ', counts ? 1 : (size_t)width + 1);
		if (counts)
			annotation_add_value(out, style, function, i, counts[i], width);
	}
	buffer_add_string(out, " :");
}

void annotation_add_heading(struct buffer *out, const struct annotation_style *style,
			    const struct sampled_function *function, const char *subject)
{
	size_t start = out->size;

	buffer_printf(out, " %-*s|\t%s of ", (annotation_value_width(style) + 1) * (int)function->event_count,
		      annotation_value_title(style), subject);
	annotation_add_name(out, style->shows_full_paths ? binary_name(function->binary) :
							   path_base_name(binary_name(function->binary)));
	buffer_printf(out, " for %s (%" PRIu64 " samples, ", style->event_name, function->totals->samples);
	annotation_add_base(out, style);
	buffer_add_string(out, ")\n");
	buffer_add_repeated(out, '-', out->size - start + RULE_OVERHANG);
	buffer_add_char(out, '\n');
}

void annotation_add_line_name(struct buffer *out, const struct annotation_style *style, const char *path,
			      uint32_t line)
{
	annotation_add_name(out, style->shows_full_paths ? path : path_base_name(path));
	buffer_add_char(out, ':');
	buffer_add_unsigned(out, line, 0);
}

void annotation_add_name(struct buffer *out, const char *name)
{
	escape_terminal(out, name, strlen(name));
}

void annotation_add_source(struct buffer *out, const char *text)
{
	size_t start = out->size;

	for (text += text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0; *text;) {
		size_t length = strcspn(text, "\t");

		escape_terminal(out, text, length);
		text += length;
		for (; *text == '\t'; text++)
			buffer_add_repeated(out, ' ', TAB_WIDTH - (out->size - start) % TAB_WIDTH);
	}
}

void annotation_add_bytes(struct buffer *out, const struct instruction *instruction)
{
	size_t length = strlen(instruction->bytes);

	annotation_add_name(out, instruction->bytes);
	buffer_add_repeated(out, ' ', BYTES_WIDTH + 1 - MINIMUM(length, BYTES_WIDTH));
}
