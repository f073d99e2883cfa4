#include "analysis/counts/derived.h"

#include <math.h>

#include "perfdata/generic_events.h"

#define KIND(type, config) ((uint64_t)(type) << 32 | (config))
#define HARDWARE(id) KIND(PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id)
#define CACHE_LOADS(id) KIND(PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##id)
#define CACHE_MISSES(id) (CACHE_LOADS(id) | PERF_COUNT_HW_CACHE_RESULT_MISS << 16)
#define CLOCK KIND(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK)
#define OTHER UINT64_MAX

/* Shown beside the event of the first kind. */
struct ratio {
	uint64_t kind, divisor;
	double factor;
	int precision;
	const char *sign, *label;
};

static const struct ratio ratios[] = {
	{ HARDWARE(CPU_CYCLES), CLOCK, 1, 3, "", "GHz" },
	{ HARDWARE(INSTRUCTIONS), HARDWARE(CPU_CYCLES), 1, 2, " ", "insn per cycle" },
	{ HARDWARE(BRANCH_MISSES), HARDWARE(BRANCH_INSTRUCTIONS), 100, 2, "%", "of all branches" },
	{ HARDWARE(CACHE_MISSES), HARDWARE(CACHE_REFERENCES), 100, 3, " %", "of all cache refs" },
	{ HARDWARE(STALLED_CYCLES_FRONTEND), HARDWARE(CPU_CYCLES), 100, 2, "%", "frontend cycles idle" },
	{ HARDWARE(STALLED_CYCLES_BACKEND), HARDWARE(CPU_CYCLES), 100, 2, "%", "backend cycles idle" },
	{ CACHE_MISSES(L1D), CACHE_LOADS(L1D), 100, 2, "%", "of all L1-dcache accesses" },
	{ CACHE_MISSES(L1I), CACHE_LOADS(L1I), 100, 2, "%", "of all L1-icache accesses" },
	{ CACHE_MISSES(LL), CACHE_LOADS(LL), 100, 2, "%", "of all LL-cache accesses" },
	{ CACHE_MISSES(DTLB), CACHE_LOADS(DTLB), 100, 2, "%", "of all dTLB cache accesses" },
	{ CACHE_MISSES(ITLB), CACHE_LOADS(ITLB), 100, 2, "%", "of all iTLB cache accesses" },
};

struct row {
	const struct count_table *table;
	size_t place, column;
};

static uint64_t kind_of(const struct count_column *column)
{
	uint32_t type = column->attribute.type;
	uint64_t config = column->attribute.config;

	if (generic_event_is_clock(type, config))
		return CLOCK;
	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE ? KIND(type, (uint32_t)config) :
									  OTHER;
}

static bool is_same_cgroup(const struct count_column *a, const struct count_column *b)
{
	return text_equal(a->cgroup ?: "", b->cgroup ?: "");
}

/* Whether both count on the same kind of core and at the same privilege levels. */
static bool is_same_scope(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
	return a->config >> PERF_PMU_TYPE_SHIFT == b->config >> PERF_PMU_TYPE_SHIFT &&
	       a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
	       a->exclude_hv == b->exclude_hv && a->exclude_host == b->exclude_host &&
	       a->exclude_idle == b->exclude_idle;
}

static double count_at(struct row row, size_t column)
{
	const struct count_value *value = count_table_at(row.table, row.place, column);

	return value->state == COUNT_COUNTED ? value->count.mean : NAN;
}

/* Finds the first event of that kind that is comparable with the row's. */
static bool find_count(struct row row, uint64_t kind, double *count)
{
	const struct count_column *own = &row.table->columns.items[row.column];

	for (size_t i = 0; i < row.table->columns.count; i++) {
		const struct count_column *other = &row.table->columns.items[i];

		if (kind_of(other) == kind && is_same_cgroup(own, other) &&
		    (kind == CLOCK || is_same_scope(&own->attribute, &other->attribute))) {
			*count = count_at(row, i);
			return true;
		}
	}
	return false;
}

static double divide(double dividend, double divisor)
{
	return divisor > 0 ? dividend / divisor : NAN;
}

static void add_rate(struct derived_values *out, struct row row)
{
	static const char *const labels[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	double nanoseconds;
	size_t magnitude = 0;

	if (!find_count(row, CLOCK, &nanoseconds))
		return;
	double rate = divide(1e9 * count_at(row, row.column), nanoseconds);

	for (; rate > 1000 && magnitude + 1 < COUNT_OF(labels); magnitude++)
		rate /= 1000;
	VECTOR_PUSH(out, (struct derived_value){ rate, 3, "", labels[magnitude], true });
}

static void add_stalls_per_instruction(struct derived_values *out, struct row row)
{
	double front = NAN, back = NAN;
	bool has_front = find_count(row, HARDWARE(STALLED_CYCLES_FRONTEND), &front);

	if (find_count(row, HARDWARE(STALLED_CYCLES_BACKEND), &back) || has_front) {
		double stalls = fmax(front, back);

		VECTOR_PUSH(out, (struct derived_value){
					 divide(stalls > 0 ? stalls : NAN, count_at(row, row.column)), 2, " ",
					 "stalled cycles per insn" });
	}
}

static void add_usual(struct derived_values *out, struct row row)
{
	uint64_t kind = kind_of(&row.table->columns.items[row.column]);
	double count = count_at(row, row.column), divisor;

	if (kind == CLOCK) {
		VECTOR_PUSH(out, (struct derived_value){ divide(count, 1e9 * row.table->seconds.mean), 3, "",
							 "CPUs utilized", true });
		return;
	}
	for (const struct ratio *ratio = ratios; ratio < ratios + COUNT_OF(ratios); ratio++) {
		if (ratio->kind != kind)
			continue;
		if (find_count(row, ratio->divisor, &divisor))
			VECTOR_PUSH(out,
				    (struct derived_value){ divide(count, divisor) * ratio->factor,
							    ratio->precision, ratio->sign, ratio->label });
		if (kind == HARDWARE(INSTRUCTIONS))
			add_stalls_per_instruction(out, row);
		return;
	}
	add_rate(out, row);
}

/* The sum over the PMUs that the operand's event is counted on, in the event's unit. */
static double operand_value(struct row row, const struct metric_operand *operand)
{
	const struct count_column *own = &row.table->columns.items[row.column];
	double sum = NAN;

	if (operand->tool == EVENT_TOOL_DURATION)
		return row.table->seconds.mean;
	for (size_t i = 0; i < row.table->columns.count; i++) {
		const struct count_column *column = &row.table->columns.items[i];

		if (column->origin == operand->origin && is_same_cgroup(own, column) &&
		    !isnan(count_at(row, i)))
			sum = (isnan(sum) ? 0 : sum) + count_at(row, i) * column->scale;
	}
	return operand->tool ? sum / 1e9 : sum;
}

static void add_metric(struct derived_values *out, struct row row, const struct planned_metric *metric)
{
	AUTO_FREE double *values = NEW_ARRAY(double, metric->operands.count);

	for (size_t i = 0; i < metric->operands.count; i++)
		values[i] = operand_value(row, &metric->operands.items[i]);
	double value = expression_value_for(&metric->expression, values) * metric->scale;

	VECTOR_PUSH(out, (struct derived_value){ isfinite(value) ? value : NAN, metric->has_unit ? 1 : 2, "",
						 metric->label });
}

static bool is_first_of_origin(const struct count_table *table, size_t column)
{
	const struct count_column *own = &table->columns.items[column];

	for (const struct count_column *other = table->columns.items; other < own; other++)
		if (other->origin == own->origin && is_same_cgroup(own, other))
			return false;
	return true;
}

void derived_values_add(struct derived_values *out, const struct count_table *table, size_t place,
			size_t column, const struct metric_plan *metrics)
{
	struct row row = { table, place, column };
	unsigned origin = table->columns.items[column].origin;

	if (!metric_plan_uses(metrics, origin))
		add_usual(out, row);
	VECTOR_FOR_EACH (metric, metrics)
		if (metric->operands.items[0].origin == origin && is_first_of_origin(table, column))
			add_metric(out, row, metric);
}
