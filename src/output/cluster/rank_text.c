#include <inttypes.h>

#include "analysis/cluster/rank_parts.h"
#include "base/escape.h"
#include "base/quantity.h"
#include "base/table.h"
#include "output/cluster/rank_table.h"
#include "perfdata/heap.h"

#define NANOSECONDS_IN_ONE 1e9

enum { EXCESS, MEAN, DEVIATION, LEAST, MOST, SLOWEST, BINARY, NAME, COLUMN_COUNT };

static void add_escaped(struct buffer *out, const char *text)
{
	escape_terminal(out, text, strlen(text));
}

static void add_source(struct buffer *out, const struct reduced_source *source)
{
	AUTO_BUFFER name = { 0 };

	reduction_describe_source(source, &name);
	add_escaped(out, buffer_string(&name));
}

static bool is_time(const struct imbalance *imbalance)
{
	return imbalance->reduction->events.items[imbalance->event].is_time;
}

static bool is_bytes(const struct imbalance *imbalance)
{
	return event_name_is_bytes(reduction_event_name(imbalance->reduction, imbalance->event));
}

static void add_weight(struct buffer *out, const struct imbalance *imbalance, double weight)
{
	if (is_time(imbalance))
		buffer_printf(out, "%.4f", weight / NANOSECONDS_IN_ONE);
	else if (is_bytes(imbalance))
		buffer_add_size(out, (uint64_t)weight);
	else
		buffer_printf(out, "%.0f", weight);
}

static void add_cell(struct buffer *out, const struct imbalance *imbalance, const struct rank_spread *row,
		     unsigned column)
{
	const double weights[] = { rank_spread_excess(row), row->mean, row->deviation, (double)row->least,
				   (double)row->most };

	if (column < COUNT_OF(weights))
		add_weight(out, imbalance, weights[column]);
	else if (column != SLOWEST)
		add_escaped(out, column == NAME ? row->name : row->binary);
	else if (row->slowest->rank.number != NO_RANK)
		buffer_add_unsigned(out, row->slowest->rank.number, 0);
	else
		add_source(out, row->slowest);
}

static void add_extremes(struct buffer *out, const struct imbalance *imbalance, const struct rank_spread *row)
{
	const char *unit = is_time(imbalance) ? " s" : "";

	add_source(out, row->slowest);
	buffer_add_string(out, " has ");
	add_weight(out, imbalance, (double)row->most);
	buffer_printf(out, "%s, and the mean is ", unit);
	add_weight(out, imbalance, row->mean);
	buffer_printf(out, "%s\n", unit);
}

static void add_heading(const struct imbalance *imbalance, struct buffer *out)
{
	const struct reduction *reduction = imbalance->reduction;

	buffer_add_string(out, "#\n# Event '");
	add_escaped(out, reduction_event_name(reduction, imbalance->event));
	buffer_printf(out, "', %s for each rank, %s callees\n# All code: ",
		      is_time(imbalance)  ? "seconds" :
		      is_bytes(imbalance) ? "bytes" :
					    "events",
		      imbalance->with_callees ? "with" : "without");
	add_extremes(out, imbalance, &imbalance->all);
	/* Where ranks wait for one, the most uneven function may well be their waiting. */
	if (!rank_verdict_of(reduction).awaited && imbalance->functions.count &&
	    rank_spread_excess(imbalance->functions.items) > 0) {
		buffer_add_string(out, "# Most uneven: ");
		add_escaped(out, imbalance->functions.items->name);
		buffer_add_string(out, ", where ");
		add_extremes(out, imbalance, imbalance->functions.items);
	}
	buffer_add_string(out, "#\n");
}

static void add_row(struct buffer *out, const struct imbalance *imbalance, const struct rank_spread *row,
		    const struct table_column *columns, const struct table_style *style)
{
	AUTO_BUFFER cell = { 0 };

	for (unsigned i = 0; i < COLUMN_COUNT; i++) {
		int width = style->separator || i == NAME ? 0 : (int)columns[i].width;

		cell.size = 0;
		add_cell(&cell, imbalance, row, i);
		/* As in the other tables, so that a name cannot be taken for two cells. */
		for (const char *found; i >= SLOWEST && style->separator && !strchr(style->separator, '.') &&
					(found = strstr(buffer_string(&cell), style->separator));)
			cell.data[found - cell.data] = '.';
		table_add_gap(out, i == 0, style);
		display_add_padded(out, buffer_string(&cell), columns[i].aligns_right ? width : -width);
	}
	buffer_add_char(out, '\n');
}

void rank_table_add_text(const struct imbalance *imbalance, const struct table_style *style,
			 struct buffer *out)
{
	static const char *const titles[COLUMN_COUNT] = { "Excess",	   "Mean",    "Deviation",
							  "Minimum",	   "Maximum", "Slowest rank",
							  "Shared Object", "Symbol" };
	struct table_column columns[COLUMN_COUNT];
	AUTO_BUFFER cell = { 0 };

	for (unsigned i = 0; i < COLUMN_COUNT; i++) {
		columns[i] = (struct table_column){ titles[i], strlen(titles[i]), i <= SLOWEST };
		for (size_t row = 0; i != NAME && !style->separator && row < imbalance->functions.count;
		     row++) {
			cell.size = 0;
			add_cell(&cell, imbalance, &imbalance->functions.items[row], i);
			columns[i].width = MAXIMUM(columns[i].width, display_width(cell.data, cell.size));
		}
	}
	if (!style->is_quiet) {
		add_heading(imbalance, out);
		table_add_header(out, &(struct table_columns){ columns, COLUMN_COUNT }, style);
	}
	VECTOR_FOR_EACH (row, &imbalance->functions)
		add_row(out, imbalance, row, columns, style);
	buffer_add_char(out, '\n');
}

/* A sum is as certain as its least certain part. */
static void add_to_amount(struct amount *sum, struct amount more)
{
	*sum = (struct amount){ add_saturating(sum->value, more.value),
				MINIMUM(sum->certainty, more.certainty) };
}

static void add_seconds(struct buffer *out, const char *label, struct amount amount)
{
	if (amount.certainty)
		buffer_printf(out, ", %s %s%.3f s", label, amount.certainty == AMOUNT_EXACT ? "" : "~",
			      (double)amount.value / NANOSECONDS_IN_ONE);
}

/* Of the sources from `first` to before `end`. */
static void add_totals(const struct reduction *reduction, const struct reduced_source *first,
		       const struct reduced_source *end, struct buffer *out)
{
	struct amount wall = { 0, AMOUNT_EXACT }, cpu = wall;
	uint64_t lost = 0;

	for (const struct reduced_source *source = first; source < end; source++) {
		wall = (struct amount){ MAXIMUM(wall.value, source->wall.value),
					MINIMUM(wall.certainty, source->wall.certainty) };
		add_to_amount(&cpu, source->cpu);
		lost = add_saturating(lost, source->lost);
	}
	add_seconds(out, end - first > 1 ? "longest wall time" : "wall time", wall);
	add_seconds(out, "CPU time", cpu);
	buffer_printf(out, ", %" PRIu64 " samples lost\n", lost);
	for (size_t i = 0; i < reduction->events.count; i++) {
		struct amount counted = { 0, AMOUNT_EXACT };
		struct tally sampled = { 0 };

		for (const struct reduced_source *source = first; source < end; source++) {
			add_to_amount(&counted, source->events[i].counted);
			tally_add(&sampled, source->events[i].sampled);
		}
		buffer_add_string(out, "#   ");
		add_escaped(out, reduction_event_name(reduction, i));
		buffer_printf(out, ": %" PRIu64 " samples of weight %" PRIu64, sampled.samples,
			      sampled.weight);
		if (counted.certainty)
			buffer_printf(out, ", counted %s%" PRIu64,
				      counted.certainty == AMOUNT_EXACT ? "" : "~", counted.value);
		buffer_add_char(out, '\n');
	}
}

void reduction_add_header(const struct reduction *reduction, bool lists_sources, struct buffer *out)
{
	const struct reduced_source *sources = reduction->sources.items;
	size_t count = reduction->sources.count;
	AUTO_BUFFER missing = { 0 };

	buffer_add_string(out, "# Summary of ");
	if (count == 1)
		add_source(out, sources);
	else
		buffer_printf(out, "%zu %s", count,
			      sources[count - 1].rank.number == NO_RANK ? "recordings" : "ranks");
	if (count > 1 && reduction_list_missing_ranks(reduction, &missing))
		buffer_printf(out, " (missing: %s)", buffer_string(&missing));
	add_totals(reduction, sources, sources + count, out);
	for (size_t i = 0; lists_sources && count > 1 && i < count; i++) {
		buffer_add_string(out, "# ");
		add_source(out, &sources[i]);
		add_totals(reduction, &sources[i], &sources[i + 1], out);
	}
}
