#include "analysis/comparison/comparison.h"

#include "symbols/demangle.h"
#include <math.h>

static struct error *parse_weights(struct comparison_options *options, const char *text)
{
	AUTO_STRING_LIST weights = { 0 };

	string_list_split(&weights, text, ",");
	if (weights.count != 2 || !text_to_signed(weights.items[0], &options->baseline_weight) ||
	    !text_to_signed(weights.items[1], &options->other_weight) || options->baseline_weight <= 0 ||
	    options->other_weight <= 0)
		return error_usage("wdiff needs two whole weights above 0, such as wdiff:1,2");
	options->method = COMPARE_WEIGHTED;
	return NULL;
}

struct error *comparison_parse_method(struct comparison_options *options, const char *text)
{
	AUTO_STRING_LIST names = { 0 };

	if (text_starts_with(text, "wdiff:") || text_equal(text, "wdiff"))
		return parse_weights(options, text + strspn(text, "wdif:"));
	if (text_equal(text, "cycles"))
		return error_usage("comparing the cycles of basic blocks is not supported");
	string_list_split(&names, "delta,delta-abs,ratio,wdiff", ",");
	for (enum comparison_method method = COMPARE_DELTA; method < COMPARE_WEIGHTED; method++) {
		if (text_equal(text, names.items[method])) {
			options->method = method;
			return NULL;
		}
	}
	return error_suggest(error_usage("'%s' is not delta, delta-abs, ratio or wdiff:W1,W2", text), text,
			     &names);
}

uint64_t comparison_total(const struct comparison *comparison, size_t run)
{
	return comparison->runs.items[run] ? histogram_total(comparison->runs.items[run], 0)->weight : 0;
}

double comparison_percent(const struct comparison *comparison, const struct comparison_row *row, size_t run)
{
	return percent_of(comparison_period(row, run), comparison_total(comparison, run));
}

int64_t comparison_weighted_change(const struct comparison *comparison, const struct comparison_row *row,
				   size_t run)
{
	return (int64_t)(comparison_period(row, run) * (uint64_t)comparison->options.other_weight -
			 comparison_period(row, 0) * (uint64_t)comparison->options.baseline_weight);
}

double comparison_change(const struct comparison *comparison, const struct comparison_row *row, size_t run)
{
	switch (comparison->options.method) {
	case COMPARE_RATIO:
		return comparison_period(row, 0) ?
			       (double)comparison_period(row, run) / (double)comparison_period(row, 0) :
			       INFINITY;
	case COMPARE_WEIGHTED:
		return (double)comparison_weighted_change(comparison, row, run);
	default:
		return comparison_percent(comparison, row, run) - comparison_percent(comparison, row, 0);
	}
}

/* What one run says about one row. */
struct evidence {
	double period, squares; /* the row's sums over its samples */
	double total, total_squares;
};

static struct evidence evidence_of(const struct comparison *comparison, const struct comparison_row *row,
				   size_t run)
{
	const struct histogram *histogram = comparison->runs.items[run];
	const struct histogram_event *event = histogram->events.items;

	return (struct evidence){ (double)comparison_period(row, run),
				  row->counts[run] ? row->counts[run]->period_squares : 0,
				  (double)histogram_total(histogram, 0)->weight,
				  histogram->options.is_relative ? event->kept_squares : event->all_squares };
}

/* The part of the whole that one sample stands for: 1/N, or more if the periods vary. */
static double grain(const struct evidence *run)
{
	return run->total ? run->total_squares / (run->total * run->total) : 1;
}

static double share_variance(const struct evidence *run)
{
	if (!run->total)
		return 0;
	double share = run->period / run->total;

	return ((1 - share) * (1 - share) * run->squares +
		share * share * (run->total_squares - run->squares)) /
	       (run->total * run->total);
}

/*
 * The test of two proportions, with the correction for whole samples. The pooled variance is the
 * usual one; each run's own is larger where a row's few samples have unusually long periods.
 */
static double share_margin(const struct evidence *a, const struct evidence *b, double deviations)
{
	double share_a = a->total ? a->period / a->total : 0, share_b = b->total ? b->period / b->total : 0;
	double grains = grain(a) + grain(b), pooled = (share_a * grain(b) + share_b * grain(a)) / grains;
	double variance = fmax(pooled * (1 - pooled) * grains, share_variance(a) + share_variance(b));

	return deviations * sqrt(variance) + grains / 2;
}

/* Samples arrive as a Poisson process, so the variance of their periods' sum is the sum of the squares. */
static double period_margin(const struct evidence *a, double weight_a, const struct evidence *b,
			    double weight_b, double deviations)
{
	double step = fmax(weight_a * grain(a) * a->total, weight_b * grain(b) * b->total);

	return deviations * sqrt(weight_a * weight_a * a->squares + weight_b * weight_b * b->squares) + step;
}

struct noise comparison_noise(const struct comparison *comparison, const struct comparison_row *row,
			      size_t run)
{
	const struct comparison_options *options = &comparison->options;
	struct evidence a = evidence_of(comparison, row, 0), b = evidence_of(comparison, row, run);
	double margin;

	if (options->method == COMPARE_RATIO) {
		margin = period_margin(&a, 1, &b, 1, comparison->deviations);
		return (struct noise){ a.period ? margin / a.period : INFINITY,
				       fabs(b.period - a.period) > margin };
	}
	if (options->method == COMPARE_WEIGHTED)
		margin = period_margin(&a, (double)options->baseline_weight, &b,
				       (double)options->other_weight, comparison->deviations);
	else
		margin = 100 * share_margin(&a, &b, comparison->deviations);
	return (struct noise){ margin, fabs(comparison_change(comparison, row, run)) > margin };
}

double comparison_deviations(double confidence)
{
	double low = 0, high = 10;

	for (int step = 0; step < 50; step++) {
		double middle = (low + high) / 2;

		*(100 * erf(middle / M_SQRT2) < confidence ? &low : &high) = middle;
	}
	return high;
}

/* Rows with a change come first, then those that lack a baseline for one, then those that the run lacks. */
static int rank(const struct comparison *comparison, const struct comparison_row *row, size_t run)
{
	if (!row->counts[run])
		return 2;
	return !row->counts[0] && comparison->options.method >= COMPARE_RATIO;
}

static int compare_changes(const struct comparison *comparison, const struct comparison_row *a,
			   const struct comparison_row *b, size_t run)
{
	int rank_a = rank(comparison, a, run), rank_b = rank(comparison, b, run);

	if (rank_a != rank_b)
		return COMPARE(rank_a, rank_b);
	if (rank_a)
		return COMPARE(comparison_period(b, run), comparison_period(a, run));
	double change_a = comparison_change(comparison, a, run),
	       change_b = comparison_change(comparison, b, run);

	return comparison->options.method == COMPARE_DELTA_ABS ? COMPARE(fabs(change_b), fabs(change_a)) :
								 COMPARE(change_b, change_a);
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct comparison_row *a = *(struct comparison_row *const *)first;
	const struct comparison_row *b = *(struct comparison_row *const *)second;
	const struct comparison *comparison = context;
	const struct sort_keys *keys = &comparison->runs.items[0]->options.layout->keys;
	size_t run = comparison->options.ordering_run;
	int order = run ? compare_changes(comparison, a, b, run) : 0;

	for (size_t i = 0; !order && i < comparison->runs.count; i++)
		order = COMPARE(comparison_period(b, i), comparison_period(a, i));
	for (size_t i = 0; !order && i < keys->count; i++)
		order = cell_compare(&keys->items[i], &a->cells[i], &b->cells[i]);
	return order;
}

/* A row is known by its cells' texts or numbers. */
uint32_t comparison_number_cells(const struct comparison *comparison, const struct cell *cells,
				 bool joins_clones, struct string_pool *names)
{
	const struct sort_keys *keys = &comparison->runs.items[0]->options.layout->keys;
	AUTO_BUFFER name = { 0 };

	for (size_t i = 0; i < keys->count; i++) {
		const struct cell *cell = &cells[i];

		if (keys->items[i].flags & KEY_IS_NUMERIC || cell->identity == UNNAMED_CODE)
			buffer_add(&name, &cell->identity, sizeof(cell->identity));
		else
			buffer_add(&name, cell->text,
				   joins_clones && keys->items[i].flags & KEY_HAS_LEVEL ?
					   length_without_clone_suffix(cell->text) :
					   strlen(cell->text));
		buffer_add_char(&name, '\0');
	}
	return pooled_number(string_pool_add(names, buffer_string(&name), name.size));
}

/* The samples under a caller are taken to weigh as all samples do. */
static const struct entry_counts *
with_callees(struct comparison *comparison, const struct histogram *histogram, const struct entry_counts *own)
{
	const struct histogram_event *event = histogram->events.items;
	struct entry_counts counts = { own->inclusive, .period_squares = event->all_squares *
									 (double)own->inclusive.weight /
									 (double)(event->all.weight ?: 1) };

	return arena_copy(&comparison->arena, &counts, sizeof(counts));
}

static void add_run(struct comparison *comparison, struct string_pool *names, size_t run)
{
	const struct histogram *histogram = comparison->runs.items[run];

	VECTOR_FOR_EACH (entry, &histogram->entries) {
		uint32_t number = comparison_number_cells(comparison, (*entry)->cells, false, names);

		if (number == comparison->rows.count) {
			struct comparison_row *row =
				arena_allocate(&comparison->arena,
					       sizeof(*row) + comparison->runs.count * sizeof(*row->counts));

			row->cells = (*entry)->cells;
			VECTOR_PUSH(&comparison->rows, row);
		}
		comparison->rows.items[number]->counts[run] =
			comparison->options.with_callees ?
				with_callees(comparison, histogram, (*entry)->counts) :
				(*entry)->counts;
	}
}

/* Moves the counts, unless some run has both rows. */
static bool join_rows(const struct comparison *comparison, struct comparison_row *kept,
		      const struct comparison_row *other)
{
	for (size_t run = 0; run < comparison->runs.count; run++)
		if (kept->counts[run] && other->counts[run])
			return false;
	for (size_t run = 0; run < comparison->runs.count; run++)
		kept->counts[run] = kept->counts[run] ?: other->counts[run];
	return true;
}

/* A function that one build has under its own name and another as a clone is one row. */
static void pair_clones(struct comparison *comparison)
{
	CLEANUP(string_pool_deinit) struct string_pool names = { 0 };
	VECTOR(struct comparison_row *) firsts = { 0 };
	size_t kept = 0;

	VECTOR_FOR_EACH (row, &comparison->rows) {
		uint32_t number = comparison_number_cells(comparison, (*row)->cells, true, &names);

		if (number == firsts.count)
			VECTOR_PUSH(&firsts, *row);
		else if (join_rows(comparison, firsts.items[number], *row))
			continue;
		comparison->rows.items[kept++] = *row;
	}
	comparison->rows.count = kept;
	VECTOR_DEINIT(&firsts);
}

static void keep_pairs(struct comparison *comparison)
{
	size_t kept = 0;

	VECTOR_FOR_EACH (row, &comparison->rows) {
		bool has_other = false;

		for (size_t run = 1; run < comparison->runs.count; run++)
			has_other |= (*row)->counts[run] != NULL;
		if (has_other && (*row)->counts[0])
			comparison->rows.items[kept++] = *row;
	}
	comparison->rows.count = kept;
}

void comparison_init(struct comparison *comparison, const struct histogram *const *runs, size_t run_count,
		     const struct comparison_options *options)
{
	struct string_pool names = { 0 };

	*comparison = (struct comparison){ .options = *options,
					   .deviations = comparison_deviations(options->confidence) };
	for (size_t run = 0; run < run_count; run++)
		VECTOR_PUSH(&comparison->runs, runs[run]);
	for (size_t run = 0; run < run_count; run++)
		if (runs[run])
			add_run(comparison, &names, run);
	string_pool_deinit(&names);
	pair_clones(comparison);
	if (options->keeps_only_pairs)
		keep_pairs(comparison);
	if (comparison->rows.count)
		qsort_r(comparison->rows.items, comparison->rows.count, sizeof(*comparison->rows.items),
			compare_rows, comparison);
}

void comparison_deinit(struct comparison *comparison)
{
	VECTOR_DEINIT(&comparison->runs);
	VECTOR_DEINIT(&comparison->rows);
	arena_deinit(&comparison->arena);
}

void sampled_code_add_snapshot(struct sampled_code *code, const struct profile *snapshot)
{
	VECTOR_FOR_EACH (row, &snapshot->rows) {
		const struct profile_frame *place = (*row)->place;

		if (place->binary_name)
			sampled_code_add(code, place->binary_name, place->name, (*row)->tally.weight);
	}
}

const struct event *comparison_find_event(const struct recording *recording, const struct event *wanted)
{
	const struct event *found = NULL;

	VECTOR_FOR_EACH (event, &recording->events) {
		const struct perf_event_attr *attribute = &(*event)->attribute;

		if (text_equal((*event)->name, wanted->name))
			return *event;
		/* A tracepoint's number changes from one boot to the next. */
		if (!found && attribute->type == wanted->attribute.type &&
		    attribute->type != PERF_TYPE_TRACEPOINT && attribute->config == wanted->attribute.config)
			found = *event;
	}
	return found;
}
