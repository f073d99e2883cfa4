#include "analysis/counts/bottleneck.h"

#include <math.h>

enum { LEAST_STALLED_PERCENT = 30 };

/* What one kind of core did. */
struct core_shares {
	const char *kind; /* "" unless the processor is hybrid */
	double percents[TOPDOWN_SHARE_COUNT]; /* NAN if it could not be worked out */
	bool is_planned[TOPDOWN_SHARE_COUNT];
	double weight; /* for comparing kinds: what its counters saw, not scaled */
};

/* Over all places. Adds the count as it was before scaling to `seen`. */
static double operand_total(const struct count_table *table, const struct metric_operand *operand,
			    double *seen)
{
	double sum = NAN;

	if (operand->tool == EVENT_TOOL_DURATION)
		return table->seconds.mean;
	for (size_t i = 0; i < table->places.count * table->columns.count; i++) {
		const struct count_column *column = &table->columns.items[i % table->columns.count];
		const struct count_value *value = &table->values[i];

		if (column->origin != operand->origin || value->state != COUNT_COUNTED)
			continue;
		sum = (isnan(sum) ? 0 : sum) + value->count.mean * column->scale;
		*seen += value->count.mean * value->running / value->enabled;
	}
	return sum;
}

static void add_metric(struct core_shares *shares, const struct count_table *table,
		       const struct planned_metric *metric)
{
	AUTO_FREE double *values = NEW_ARRAY(double, metric->operands.count);
	double seen = 0;

	for (size_t i = 0; i < metric->operands.count; i++)
		values[i] = operand_total(table, &metric->operands.items[i], &seen);
	shares->percents[metric->share] =
		expression_value_for(&metric->expression, values) * (metric->has_unit ? metric->scale : 100);
	shares->is_planned[metric->share] = true;
	if (metric->share == TOPDOWN_RETIRING)
		shares->weight = seen;
}

static struct core_shares shares_of_kind(const struct count_table *table, const struct metric_plan *metrics,
					 const char *kind)
{
	struct core_shares shares = { kind };

	VECTOR_FOR_EACH (metric, metrics)
		if (metric->share && text_equal(metric->core_kind, kind))
			add_metric(&shares, table, metric);
	return shares;
}

/* The largest of a range of shares, of which the first `needed` must be there. One that is unknown may be it. */
static enum topdown_share find_largest(const struct core_shares *shares, enum topdown_share first,
				       enum topdown_share last, unsigned needed)
{
	enum topdown_share largest = first;

	for (enum topdown_share share = first; share <= last; share++) {
		if (shares->is_planned[share] ? !isfinite(shares->percents[share]) : share - first < needed)
			return TOPDOWN_NONE;
		if (shares->percents[share] > shares->percents[largest])
			largest = share;
	}
	return largest;
}

static const char *what_back_end_waits_for(const struct core_shares *shares)
{
	enum topdown_share largest = find_largest(shares, TOPDOWN_MEMORY, TOPDOWN_CORE, 2);

	if (!largest)
		return "for data or for an execution unit";
	return largest == TOPDOWN_MEMORY ? "mostly for caches and memory" :
					   "mostly for execution units and earlier results";
}

static char *describe(const struct core_shares *shares)
{
	enum topdown_share largest =
		find_largest(shares, TOPDOWN_RETIRING, TOPDOWN_OTHER_THREAD, 4) ?:
			find_largest(shares, TOPDOWN_FRONT_END_CYCLES, TOPDOWN_BACK_END_CYCLES, 2);
	double percent = shares->percents[largest];
	const char *unit = largest < TOPDOWN_FRONT_END_CYCLES ? "pipeline slots" : "cycles";

	if (largest >= TOPDOWN_FRONT_END_CYCLES && percent < LEAST_STALLED_PERCENT)
		return format_string(
			"its own instructions: neither end of the pipeline stalls in over %.0f%% of cycles",
			ceil(percent));
	switch (largest) {
	case TOPDOWN_RETIRING:
		return format_string(
			"its own instructions: %.0f%% of %s do useful work, so it needs fewer or wider ones",
			percent, unit);
	case TOPDOWN_BAD_SPECULATION:
		return format_string(
			"bad speculation: %.0f%% of %s are thrown away, as after a wrongly predicted branch",
			percent, unit);
	case TOPDOWN_FRONT_END:
	case TOPDOWN_FRONT_END_CYCLES:
		return format_string(
			"the front end: %.0f%% of %s wait for instructions to be fetched and decoded",
			percent, unit);
	case TOPDOWN_BACK_END:
	case TOPDOWN_BACK_END_CYCLES:
		return format_string("the back end: %.0f%% of %s wait %s", percent, unit,
				     what_back_end_waits_for(shares));
	case TOPDOWN_OTHER_THREAD:
		return format_string("sharing its core: %.0f%% of %s go to the core's other thread", percent,
				     unit);
	default:
		return NULL;
	}
}

char *bottleneck_describe(const struct count_table *table, const struct metric_plan *metrics)
{
	struct core_shares busiest = shares_of_kind(table, metrics, "");

	VECTOR_FOR_EACH (metric, metrics) {
		if (metric->share != TOPDOWN_RETIRING || !*metric->core_kind)
			continue;
		struct core_shares shares = shares_of_kind(table, metrics, metric->core_kind);

		busiest = shares.weight > busiest.weight ? shares : busiest;
	}
	AUTO_FREE char *cause = describe(&busiest);

	if (!cause)
		return NULL;
	if (*busiest.kind)
		return format_string("On %s, where most of it ran, the work is bound by %s.", busiest.kind,
				     cause);
	return format_string("The work is bound by %s.", cause);
}
