#include "analysis/histogram/arrange.h"

#include "analysis/histogram/access_kinds.h"
#include "base/parallel.h"

struct ordering {
	const struct histogram *histogram;
	size_t last_key; /* later keys do not hold for the entries */
};

int cell_compare(const struct sort_key *key, const struct cell *a, const struct cell *b)
{
	if (key->flags & KEY_IS_NUMERIC)
		return COMPARE(a->identity, b->identity);
	return a->text == b->text ? 0 : strcmp(a->text, b->text);
}

static int compare_measure(const struct histogram *histogram, const struct measure *measure,
			   const struct histogram_entry *a, const struct histogram_entry *b)
{
	size_t first = histogram->options.ordering_event;
	int order =
		COMPARE(measure_value(measure, &b->counts[first]), measure_value(measure, &a->counts[first]));

	for (size_t i = 0; !order && i < histogram->events.count; i++)
		order = COMPARE(measure_value(measure, &b->counts[i]), measure_value(measure, &a->counts[i]));
	if (order || measure->offset != offsetof(struct entry_counts, inclusive.weight))
		return order;
	/* Among equals, a caller goes above what it calls. */
	order = COMPARE(b->longest_stack, a->longest_stack);
	return histogram->options.call_order == CALLER_FIRST ? order : -order;
}

static int compare_entries(const void *first, const void *second, void *context)
{
	const struct histogram_entry *a = *(struct histogram_entry *const *)first;
	const struct histogram_entry *b = *(struct histogram_entry *const *)second;
	const struct ordering *ordering = context;
	const struct layout *layout = ordering->histogram->options.layout;

	VECTOR_FOR_EACH (column, &layout->order) {
		size_t key = column->key;
		int order = 0;

		if (column->measure && column->measure->field)
			continue;
		if (column->measure)
			order = compare_measure(ordering->histogram, column->measure, a, b);
		else if (key <= ordering->last_key)
			order = cell_compare(&layout->keys.items[key], &a->cells[key], &b->cells[key]);
		if (order)
			return order;
	}
	return COMPARE(a->first_row, b->first_row)		   ?:
		       COMPARE(a->place->offset, b->place->offset) ?:
								     COMPARE(a->step, b->step);
}

static void sort_entries(const struct histogram *histogram, struct entry_list *entries)
{
	if (!entries->count)
		return;
	struct ordering ordering = { histogram, entries->items[0]->key };

	parallel_sort(histogram->profile->jobs, entries->items, entries->count, sizeof(*entries->items),
		      compare_entries, &ordering);
	VECTOR_FOR_EACH (entry, entries)
		sort_entries(histogram, &(*entry)->children);
}

static void add_counts(struct entry_counts *sum, const struct entry_counts *counts, struct arena *arena)
{
	tally_add(&sum->self, counts->self);
	tally_add(&sum->inclusive, counts->inclusive);
	sum->kernel_period += counts->kernel_period;
	sum->user_period += counts->user_period;
	sum->guest_kernel_period += counts->guest_kernel_period;
	sum->guest_user_period += counts->guest_user_period;
	sum->latency += counts->latency;
	sum->inclusive_latency += counts->inclusive_latency;
	sum->period_squares += counts->period_squares;
	for (size_t i = 0; i < COUNT_OF(sum->weights); i++)
		sum->weights[i] += counts->weights[i];
	if (counts->accesses && !sum->accesses)
		sum->accesses = ARENA_NEW_ARRAY(arena, uint64_t, ACCESS_KIND_COUNT);
	for (size_t i = 0; counts->accesses && i < ACCESS_KIND_COUNT; i++)
		sum->accesses[i] += counts->accesses[i];
}

bool histogram_has_level(const struct histogram *histogram, size_t key)
{
	return !(histogram->options.layout->keys.items[key].flags & KEY_IS_PLACEHOLDER) &&
	       histogram_shows(histogram, (struct column){ .key = key });
}

/* The first key from `key` on that makes a level, or the number of keys. */
static size_t next_level(const struct histogram *histogram, size_t key)
{
	while (key < histogram->options.layout->keys.count && !histogram_has_level(histogram, key))
		key++;
	return key;
}

/* Replaces the leaves in the list with an entry for each value of the key, which holds its leaves. */
static void nest(struct histogram *histogram, struct entry_list *list, size_t key)
{
	size_t next_key = next_level(histogram, key + 1);
	struct entry_list parents = { 0 };
	struct hash_table by_identity = { 0 };

	VECTOR_FOR_EACH (leaf, list)
		(*leaf)->key = (uint32_t)key;
	if (next_key >= histogram->options.layout->keys.count)
		return;
	VECTOR_FOR_EACH (leaf, list) {
		struct histogram_entry *parent = hash_table_get(&by_identity, (*leaf)->cells[key].identity);

		if (!parent) {
			parent = ARENA_NEW(&histogram->arena, struct histogram_entry);
			*parent = (struct histogram_entry){ (*leaf)->row,
							    (*leaf)->place,
							    (*leaf)->cells,
							    .key = (uint32_t)key,
							    .first_row = (*leaf)->first_row,
							    .step = (*leaf)->step };
			parent->counts = ARENA_NEW_ARRAY(&histogram->arena, struct entry_counts,
							 histogram->events.count);
			hash_table_add(&by_identity, (*leaf)->cells[key].identity, parent);
			VECTOR_PUSH(&parents, parent);
		}
		for (size_t i = 0; i < histogram->events.count; i++)
			add_counts(&parent->counts[i], &(*leaf)->counts[i], &histogram->arena);
		VECTOR_PUSH(&parent->children, *leaf);
	}
	hash_table_deinit(&by_identity);
	VECTOR_DEINIT(list);
	*list = parents;
	VECTOR_FOR_EACH (parent, list)
		nest(histogram, &(*parent)->children, next_key);
}

void histogram_arrange(struct histogram *histogram)
{
	size_t key_count = histogram->options.layout->keys.count;

	if (next_level(histogram, 0) == key_count)
		histogram->options.is_hierarchy = false;
	VECTOR_FOR_EACH (leaf, &histogram->leaves) {
		(*leaf)->key = (uint32_t)key_count;
		VECTOR_PUSH(&histogram->entries, *leaf);
	}
	if (histogram->options.is_hierarchy)
		nest(histogram, &histogram->entries, next_level(histogram, 0));
	sort_entries(histogram, &histogram->entries);
}
