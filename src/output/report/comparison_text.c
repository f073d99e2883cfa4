#include "output/report/comparison_text.h"

#include <inttypes.h>
#include <math.h>

#include "base/escape.h"

/* One figure of one row. */
struct figure_subject {
	const struct comparison *comparison;
	const struct comparison_row *row;
	size_t run;
	bool has_separator;
};

struct figure {
	const char *title;
	size_t width;
	/* Returns the percentage that decides its colour, or 0. */
	double (*add)(const struct figure_subject *subject, struct buffer *out);
};

static double add_share(const struct figure_subject *subject, struct buffer *out)
{
	double percent = comparison_percent(subject->comparison, subject->row, 0);

	if (subject->row->counts[0])
		buffer_printf(out, "%.2f%s", percent, subject->has_separator ? "" : "%");
	return percent;
}

static double add_period(const struct figure_subject *subject, struct buffer *out)
{
	if (!subject->run || subject->row->counts[subject->run])
		buffer_add_unsigned(out, comparison_period(subject->row, subject->run), 0);
	return 0;
}

static double add_delta(const struct figure_subject *subject, struct buffer *out)
{
	double change = comparison_change(subject->comparison, subject->row, subject->run);

	if (!subject->row->counts[subject->run])
		return 0;
	buffer_printf(out, "%+.2f%%", change);
	return fabs(change);
}

static double add_ratio(const struct figure_subject *subject, struct buffer *out)
{
	double ratio = comparison_change(subject->comparison, subject->row, subject->run);

	if (subject->row->counts[subject->run] && isfinite(ratio))
		buffer_printf(out, "%14.6f", ratio);
	else if (subject->row->counts[subject->run])
		buffer_add_string(out, "N/A");
	return 0;
}

static double add_weighted(const struct figure_subject *subject, struct buffer *out)
{
	if (subject->row->counts[subject->run] && subject->row->counts[0])
		buffer_add_signed(
			out, comparison_weighted_change(subject->comparison, subject->row, subject->run), 14);
	else if (subject->row->counts[subject->run])
		buffer_add_string(out, "N/A");
	return 0;
}

static double add_noise(const struct figure_subject *subject, struct buffer *out)
{
	static const char *const formats[] = {
		[COMPARE_DELTA] = "%.2f%%",
		[COMPARE_DELTA_ABS] = "%.2f%%",
		[COMPARE_RATIO] = "%.6f",
		[COMPARE_WEIGHTED] = "%.0f",
	};

	if (!subject->comparison->runs.items[subject->run])
		return 0;
	struct noise noise = comparison_noise(subject->comparison, subject->row, subject->run);

	if (isfinite(noise.margin))
		buffer_printf(out, formats[subject->comparison->options.method], noise.margin);
	else
		buffer_add_string(out, "N/A");
	buffer_add_string(out, noise.is_exceeded ? " *" : "  ");
	return noise.is_exceeded ? 100 : 0;
}

static double add_formula(const struct figure_subject *subject, struct buffer *out)
{
	const struct comparison *comparison = subject->comparison;
	uint64_t period = comparison_period(subject->row, subject->run),
		 base = comparison_period(subject->row, 0);

	if (!subject->row->counts[subject->run])
		return 0;
	if (comparison->options.method == COMPARE_RATIO)
		buffer_printf(out, "%" PRIu64 " / %" PRIu64, period, base);
	else if (comparison->options.method == COMPARE_WEIGHTED)
		buffer_printf(out, "(%" PRIu64 " * %" PRId64 ") - (%" PRIu64 " * %" PRId64 ")", period,
			      comparison->options.other_weight, base, comparison->options.baseline_weight);
	else
		buffer_printf(out, "(%" PRIu64 " * 100 / %" PRIu64 ") - (%" PRIu64 " * 100 / %" PRIu64 ")",
			      period, comparison_total(comparison, subject->run), base,
			      comparison_total(comparison, 0));
	return 0;
}

static const struct figure share_figure = { "Baseline", 8, add_share };
static const struct figure base_period_figure = { "Base period", 14, add_period };
static const struct figure period_figure = { "Period", 14, add_period };
static const struct figure formula_figure = { "Formula", 70, add_formula };
static const struct figure share_noise_figure = { "Noise", 9, add_noise };
static const struct figure period_noise_figure = { "Noise", 16, add_noise };
static const struct figure change_figures[] = {
	[COMPARE_DELTA] = { "Delta", 7, add_delta },
	[COMPARE_DELTA_ABS] = { "Delta Abs", 7, add_delta },
	[COMPARE_RATIO] = { "Ratio", 14, add_ratio },
	[COMPARE_WEIGHTED] = { "Weighted diff", 14, add_weighted },
};

struct diff_column {
	const struct figure *figure; /* NULL for a key */
	size_t index; /* of the run or the key */
};

struct writer {
	const struct comparison *comparison;
	const struct comparison_text_options *options;
	const struct sort_keys *keys;
	VECTOR(struct diff_column) columns;
	struct table_columns shapes;
	struct string_list titles;
	struct buffer figure;
	struct buffer *out;
};

static void add_figure_column(struct writer *writer, const struct figure *figure, size_t run)
{
	char *title = writer->comparison->runs.count > 2 ? format_string("%s/%zu", figure->title, run) :
							   copy_string(figure->title);

	VECTOR_PUSH(&writer->titles, title);
	VECTOR_PUSH(&writer->columns, (struct diff_column){ figure, run });
	VECTOR_PUSH(&writer->shapes,
		    (struct table_column){ title, MAXIMUM(figure->width, strlen(title)), true });
}

static void add_key_column(struct writer *writer, size_t index)
{
	const struct sort_key *key = &writer->keys->items[index];
	size_t width = table_key_width(key);

	VECTOR_FOR_EACH (row, &writer->comparison->rows) {
		size_t needed = table_cell_width(key, &(*row)->cells[index]);

		width = MAXIMUM(width, needed);
	}
	VECTOR_PUSH(&writer->columns, (struct diff_column){ NULL, index });
	VECTOR_PUSH(&writer->shapes,
		    (struct table_column){ key->title, width, key->flags & KEY_ALIGNS_RIGHT });
}

static void choose_columns(struct writer *writer)
{
	const struct comparison_text_options *options = writer->options;
	enum comparison_method method = writer->comparison->options.method;

	add_figure_column(writer, &share_figure, 0);
	if (options->shows_periods)
		add_figure_column(writer, &base_period_figure, 0);
	for (size_t run = 1; run < writer->comparison->runs.count; run++) {
		add_figure_column(writer, &change_figures[method], run);
		if (options->shows_noise)
			add_figure_column(writer,
					  method < COMPARE_RATIO ? &share_noise_figure : &period_noise_figure,
					  run);
		if (options->shows_formulas)
			add_figure_column(writer, &formula_figure, run);
		if (options->shows_periods)
			add_figure_column(writer, &period_figure, run);
	}
	for (size_t key = 0; key < writer->keys->count; key++)
		if (histogram_shows(writer->comparison->runs.items[0], (struct column){ .key = key }))
			add_key_column(writer, key);
}

static void add_row(struct writer *writer, const struct comparison_row *row)
{
	const struct table_style *style = &writer->options->style;

	for (size_t i = 0; i < writer->columns.count; i++) {
		struct diff_column column = writer->columns.items[i];
		struct figure_subject subject = { writer->comparison, row, column.index, style->separator };
		size_t width = writer->shapes.items[i].width;

		table_add_gap(writer->out, !i, style);
		if (!column.figure) {
			table_add_cell(writer->out, &writer->keys->items[column.index],
				       &row->cells[column.index], width, i + 1 == writer->columns.count,
				       style);
			continue;
		}
		writer->figure.size = 0;
		bool is_coloured =
			table_begin_colour(writer->out, column.figure->add(&subject, &writer->figure), style);

		buffer_add_padded(writer->out, buffer_string(&writer->figure),
				  style->separator ? -(int)width : (int)width);
		table_end_colour(writer->out, is_coloured);
	}
	buffer_add_char(writer->out, '\n');
}

static void add_heading(struct writer *writer, const char *const *names)
{
	const struct comparison *comparison = writer->comparison;
	const char *event = histogram_event_name(comparison->runs.items[0], 0);
	struct buffer *out = writer->out;

	buffer_add_string(out, "# Event '");
	escape_terminal(out, event, strlen(event));
	buffer_add_string(out, "'\n#\n");
	if (comparison->runs.count > 2) {
		buffer_add_string(out, "# Data files:\n");
		for (size_t run = 0; run < comparison->runs.count; run++) {
			buffer_printf(out, "#  [%zu] ", run);
			escape_terminal(out, names[run], strlen(names[run]));
			buffer_add_string(out, run ? " \n" : " (Baseline)\n");
		}
		buffer_add_string(out, "#\n");
	}
	table_add_header(out, &writer->shapes, &writer->options->style);
}

static void add_noise_summary(const struct comparison *comparison, struct buffer *out)
{
	double confidence = comparison->options.confidence;
	size_t tested = 0, marked = 0;

	for (size_t run = 1; run < comparison->runs.count; run++) {
		for (size_t i = 0; comparison->runs.items[run] && i < comparison->rows.count; i++) {
			marked += comparison_noise(comparison, comparison->rows.items[i], run).is_exceeded;
			tested++;
		}
	}
	buffer_printf(
		out,
		"#\n# * %zu of %zu changes exceed the sampling noise at %g%% confidence; chance alone would mark "
		"up to %.1f.\n",
		marked, tested, confidence, (double)tested * (100 - confidence) / 100);
}

struct error *comparison_text_write(const struct comparison *comparison, const char *const *names,
				    const struct comparison_text_options *options, struct buffer *out,
				    struct sink *sink)
{
	struct writer writer = { comparison, options, &comparison->runs.items[0]->options.layout->keys,
				 .out = out };
	struct error *error = NULL;

	choose_columns(&writer);
	if (!options->style.is_quiet)
		add_heading(&writer, names);
	for (size_t i = 0; !error && i < comparison->rows.count; i++) {
		add_row(&writer, comparison->rows.items[i]);
		error = table_flush(sink, out, true);
	}
	if (options->shows_noise && !options->style.is_quiet)
		add_noise_summary(comparison, out);
	VECTOR_DEINIT(&writer.columns);
	VECTOR_DEINIT(&writer.shapes);
	string_list_deinit(&writer.titles);
	buffer_deinit(&writer.figure);
	return error;
}
