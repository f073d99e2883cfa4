#include "analysis/comparison/verdict.h"

#include <math.h>

#include "analysis/spread.h"

/* Of one run. */
struct cost {
	double weight, squares;
};

double cost_change_percent(const struct cost_change *change)
{
	return change->before ? 100 * (change->after / change->before - 1) : change->after ? INFINITY : 0;
}

/* The bound within which Student's t lies with that chance. As an angle, its density is a power of the cosine. */
static double student_bound(double chance, double freedom)
{
	enum { STEPS = 4000 };
	double whole = 0, part = 0;
	int step = 0;

	for (int i = 0; i < STEPS; i++)
		whole += pow(cos((i + 0.5) * M_PI_2 / STEPS), freedom - 1);
	for (; step < STEPS - 1 && part < chance * whole; step++)
		part += pow(cos((step + 0.5) * M_PI_2 / STEPS), freedom - 1);
	return sqrt(freedom) * tan(step * M_PI_2 / STEPS);
}

struct side_costs {
	struct spread runs;
	double sampling_variance; /* of the mean */
};

static struct side_costs add_up(const struct cost *costs, size_t count)
{
	struct side_costs side = { 0 };

	for (size_t i = 0; i < count; i++) {
		spread_add(&side.runs, (uint64_t)fmin(costs[i].weight, 0x1p63));
		side.sampling_variance += costs[i].squares / (double)(count * count);
	}
	return side;
}

/* In standard deviations: for the sampling, and for the spread between runs, which few runs tell only roughly. */
struct bounds {
	double sampling, runs;
};

static void judge(const struct verdict *verdict, const struct cost *costs, struct bounds bounds,
		  struct cost_change *change)
{
	size_t count = verdict->comparison->runs.count, before_count = verdict->before_count;
	struct side_costs a = add_up(costs, before_count),
			  b = add_up(costs + before_count, count - before_count);
	double pooled =
		count > 2 ? (a.runs.squared_distances + b.runs.squared_distances) / (double)(count - 2) : 0;

	change->before = a.runs.mean;
	change->after = b.runs.mean;
	change->noise =
		fmax(bounds.sampling * sqrt(a.sampling_variance + b.sampling_variance),
		     bounds.runs * sqrt(pooled / (double)a.runs.count + pooled / (double)b.runs.count));
	change->is_beyond_noise = fabs(change->after - change->before) > change->noise;
	change->matters = !change->cells ||
			  100 * change->before >= VERDICT_LEAST_PERCENT * verdict->total.before ||
			  100 * change->after >= VERDICT_LEAST_PERCENT * verdict->total.after;
	change->fails =
		change->matters && change->is_beyond_noise && cost_change_percent(change) > verdict->limit;
}

/* Returns the costs, by row and then by run. A clone is called by its function, so with callees they must not add up. */
static struct cost *join_clones(struct verdict *verdict)
{
	const struct comparison *comparison = verdict->comparison;
	size_t runs = comparison->runs.count;
	struct cost *costs = NEW_ARRAY(struct cost, comparison->rows.count * runs);
	CLEANUP(string_pool_deinit) struct string_pool names = { 0 };

	VECTOR_FOR_EACH (row, &comparison->rows) {
		uint32_t number = comparison_number_cells(comparison, (*row)->cells, true, &names);

		if (number == verdict->rows.count)
			VECTOR_PUSH(&verdict->rows, (struct cost_change){ (*row)->cells });
		for (size_t run = 0; run < runs; run++) {
			struct cost *cost = &costs[number * runs + run];
			struct cost own = { (double)comparison_period(*row, run),
					    (*row)->counts[run] ? (*row)->counts[run]->period_squares : 0 };

			if (!comparison->options.with_callees)
				*cost = (struct cost){ cost->weight + own.weight,
						       cost->squares + own.squares };
			else if (own.weight > cost->weight)
				*cost = own;
		}
	}
	return costs;
}

static int compare_changes(const void *left, const void *right)
{
	const struct cost_change *a = left, *b = right;

	return b->fails - a->fails					   ?:
		       COMPARE(b->after - b->before, a->after - a->before) ?:
		       strcmp(a->cells->text, b->cells->text);
}

void verdict_init(struct verdict *verdict, const struct comparison *comparison, size_t before_count,
		  double limit)
{
	size_t runs = comparison->runs.count, tests = 1;
	AUTO_FREE struct cost *totals = NEW_ARRAY(struct cost, runs);

	*verdict = (struct verdict){ comparison, before_count, limit };
	AUTO_FREE struct cost *costs = join_clones(verdict);

	for (size_t run = 0; run < runs; run++) {
		const struct histogram_event *event = comparison->runs.items[run]->events.items;

		totals[run] = (struct cost){ (double)event->kept.weight, event->kept_squares };
	}
	judge(verdict, totals, (struct bounds){ 0 }, &verdict->total);
	for (size_t i = 0; i < verdict->rows.count; i++) {
		judge(verdict, costs + i * runs, (struct bounds){ 0 }, &verdict->rows.items[i]);
		tests += verdict->rows.items[i].matters;
	}
	double doubt = (100 - comparison->options.confidence) / (double)tests;
	struct bounds bounds = { comparison_deviations(100 - doubt),
				 runs > 2 ? student_bound(1 - doubt / 100, (double)runs - 2) : 0 };

	judge(verdict, totals, bounds, &verdict->total);
	verdict->fails = verdict->total.fails;
	for (size_t i = 0; i < verdict->rows.count; i++) {
		judge(verdict, costs + i * runs, bounds, &verdict->rows.items[i]);
		verdict->fails |= verdict->rows.items[i].fails;
	}
	VECTOR_SORT(&verdict->rows, compare_changes);
}

void verdict_deinit(struct verdict *verdict)
{
	VECTOR_DEINIT(&verdict->rows);
}
