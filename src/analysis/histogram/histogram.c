#include "analysis/histogram/access_kinds.h"
#include "analysis/histogram/arrange.h"
#include "analysis/histogram/callers.h"

bool histogram_has_key(const struct histogram *histogram, size_t key)
{
	const struct event *event = histogram->options.layout->keys.items[key].event;

	VECTOR_FOR_EACH (counted, &histogram->events)
		if (!event || counted->index == event->index)
			return true;
	return false;
}

bool histogram_shows(const struct histogram *histogram, struct column column)
{
	if (column.measure && column.measure->field)
		return histogram->accesses && histogram->accesses[column.measure->kind];
	return column.measure || (histogram_has_key(histogram, column.key) &&
				  !(histogram->options.layout->keys.items[column.key].flags & KEY_IS_HIDDEN));
}

bool zoom_keeps_place(const struct histogram_zoom *zoom, const struct profile_frame *place)
{
	bool is_user =
		place->cpu_mode == PERF_RECORD_MISC_USER || place->cpu_mode == PERF_RECORD_MISC_GUEST_USER;

	return !place->is_filtered && !(is_user ? zoom->hides_user : zoom->hides_kernel) &&
	       (!zoom->binary_name ||
		(place->binary_name && text_equal(place->binary_name, zoom->binary_name))) &&
	       (!zoom->symbol_part || (place->name && strstr(place->name, zoom->symbol_part)));
}

bool zoom_keeps_row(const struct histogram_zoom *zoom, const struct profile *profile,
		    const struct profile_row *row)
{
	const struct profile_thread *thread = row_thread(profile, row);

	return !row->is_filtered && (!zoom->has_tid || thread->tid == zoom->tid) &&
	       (!zoom->has_pid || thread->pid == zoom->pid) &&
	       (!zoom->comm || text_equal(thread->comm ?: "", zoom->comm));
}

static double squares_of(const struct profile_row *row)
{
	return (double)(uint64_t)(row->squares >> 64) * 0x1p64 + (double)(uint64_t)row->squares;
}

static void add_own(struct entry_counts *counts, const struct profile_row *row)
{
	uint8_t cpu_mode = row->place->cpu_mode;
	uint64_t period = row->tally.weight;

	tally_add(&counts->self, row->tally);
	counts->period_squares += squares_of(row);
	counts->kernel_period += cpu_mode == PERF_RECORD_MISC_KERNEL ? period : 0;
	counts->user_period += cpu_mode == PERF_RECORD_MISC_USER ? period : 0;
	counts->guest_kernel_period += cpu_mode == PERF_RECORD_MISC_GUEST_KERNEL ? period : 0;
	counts->guest_user_period += cpu_mode == PERF_RECORD_MISC_GUEST_USER ? period : 0;
}

static void add_weights(struct entry_counts *counts, const struct profile *profile,
			const struct profile_row *row)
{
	static const enum ledger_detail parts[] = { DETAIL_WEIGHT, DETAIL_INSTRUCTION_LATENCY,
						    DETAIL_PIPELINE_CYCLES };

	for (size_t i = 0; row->details && i < COUNT_OF(parts); i++)
		if (profile->details >> parts[i] & 1)
			counts->weights[i] +=
				row_detail(row, profile->details, parts[i]).number * row->tally.samples;
}

static void add_accesses(struct histogram *histogram, uint64_t **accesses, const struct profile_row *row)
{
	if (!*accesses)
		*accesses = ARENA_NEW_ARRAY(&histogram->arena, uint64_t, ACCESS_KIND_COUNT);
	accesses_add(*accesses, row_detail(row, histogram->profile->details, DETAIL_DATA_SOURCE).number,
		     row->tally.weight);
}

/* Counts the row towards the entry of its place, and returns its head for callers_count. */
static uint32_t add_row(struct entry_finder *finder, uint32_t index, uint32_t column)
{
	struct histogram *histogram = finder->histogram;
	struct histogram_event *event = &histogram->events.items[column];
	const struct profile_row *row = histogram->profile->rows.items[index];
	uint64_t latency = row_latency(histogram->profile, row);

	tally_add(&event->all, row->tally);
	event->all_latency += latency;
	event->all_squares += squares_of(row);
	if (!zoom_keeps_row(&histogram->options.zoom, histogram->profile, row))
		return ROW_LEFT_OUT;
	uint32_t context = entry_finder_context(finder, row);
	struct histogram_entry *entry = entry_of(finder, context, row->place->number, false);
	bool has_stack = histogram->callers && row_recorded_stack(histogram->profile, row);

	if (entry) {
		tally_add(&event->kept, row->tally);
		event->kept_squares += squares_of(row);
		event->kept_latency += latency;
		entry->counts[column].latency += latency;
		add_weights(&entry->counts[column], histogram->profile, row);
		add_own(&entry->counts[column], row);
		if (histogram->options.layout->has_accesses &&
		    histogram->profile->details & DETAIL_BIT(DATA_SOURCE)) {
			add_accesses(histogram, &entry->counts[column].accesses, row);
			add_accesses(histogram, &histogram->accesses, row);
		}
		entry_offer_example(entry, index, row->place, 0);
		if (histogram->options.merges_equal_names && !row->place->name && !entry->place->name &&
		    row->place->offset < entry->place->offset)
			entry->place = row->place;
		if (!has_stack)
			entry_counts_include(&entry->counts[column], histogram->profile, row);
	}
	if (!has_stack)
		return ROW_LEFT_OUT;
	histogram->callers->owners[index] = entry;
	histogram->stack_event = MINIMUM(histogram->stack_event, column);
	return context * (uint32_t)histogram->events.count + column;
}

/* For each of the profile's events its place among the histogram's, or NO_EVENT. */
static uint32_t *find_columns(const struct histogram *histogram)
{
	const struct profile *profile = histogram->profile;
	uint32_t *columns = NEW_ARRAY(uint32_t, profile->own_event_count);

	for (uint32_t event = 0; event < profile->own_event_count; event++) {
		columns[event] = NO_EVENT;
		for (uint32_t i = 0; i < histogram->events.count; i++)
			if (row_is_of(profile, &(struct profile_row){ .event = event },
				      histogram->events.items[i].index))
				columns[event] = i;
	}
	return columns;
}

/* Each step needs what the one before has fetched. */
static inline void prefetch_rows(const struct entry_finder *finder, size_t index)
{
	enum { STEP = 4 };
	const struct profile *profile = finder->histogram->profile;
	const struct profile_row *const *rows = profile->rows.items + index;

	if (index + 4 * STEP >= profile->rows.count)
		return;
	prefetch_line(rows[4 * STEP]);
	prefetch_line(&rows[4 * STEP]->is_filtered);
	prefetch_line(&rows[3 * STEP]->place->number);
	prefetch_line(&finder->by_frame[2 * (size_t)rows[2 * STEP]->place->number]);
	entry_prefetch(finder->by_frame[2 * (size_t)rows[STEP]->place->number].entry);
}

static void add_rows(struct histogram *histogram)
{
	const struct profile *profile = histogram->profile;
	AUTO_FREE uint32_t *columns = find_columns(histogram),
			   *heads = NEW_ARRAY(uint32_t, profile->rows.count);
	CLEANUP(entry_finder_deinit) struct entry_finder finder;
	bool has_stacks = false;

	VECTOR_FOR_EACH (event, &histogram->events)
		has_stacks |= profile->events.items[event->index].has_stacks;
	if (has_stacks) {
		histogram->callers = NEW(struct callers);
		histogram->callers->owners = NEW_ARRAY(struct histogram_entry *, profile->rows.count);
	}
	entry_finder_init(&finder, histogram);
	histogram->stack_event = SIZE_MAX;
	for (uint32_t i = 0; i < profile->rows.count; i++) {
		uint32_t column = columns[profile->rows.items[i]->event];

		prefetch_rows(&finder, i);
		heads[i] = column == NO_EVENT ? ROW_LEFT_OUT : add_row(&finder, i, column);
	}
	if (histogram->stack_event == SIZE_MAX)
		histogram->stack_event = 0;
	else
		callers_count(histogram->callers, &finder, heads);
	entry_finder_fill_cells(&finder);
}

struct histogram *histogram_create(const struct profile *profile, const uint32_t *events, size_t event_count,
				   const struct histogram_options *options)
{
	struct histogram *histogram = NEW(struct histogram);

	histogram->options = *options;
	histogram->profile = profile;
	if (options->ordering_event >= event_count)
		histogram->options.ordering_event = 0;
	for (size_t i = 0; i < event_count; i++)
		VECTOR_PUSH(&histogram->events, (struct histogram_event){ .index = events[i] });
	add_rows(histogram);
	histogram_arrange(histogram);
	return histogram;
}

static void deinit_entries(struct entry_list *entries)
{
	VECTOR_FOR_EACH (entry, entries)
		deinit_entries(&(*entry)->children);
	VECTOR_DEINIT(entries);
}

void histogram_destroy(struct histogram *histogram)
{
	if (!histogram)
		return;
	deinit_entries(&histogram->entries);
	VECTOR_DEINIT(&histogram->leaves);
	VECTOR_DEINIT(&histogram->events);
	callers_destroy(histogram->callers);
	arena_deinit(&histogram->arena);
	string_pool_deinit(&histogram->texts);
	VECTOR_FOR_EACH (pool, &histogram->cell_texts)
		string_pool_deinit(pool);
	VECTOR_DEINIT(&histogram->cell_texts);
	free(histogram);
}

double histogram_share(const struct histogram *histogram, size_t event, const struct measure *measure,
		       const struct histogram_entry *entry)
{
	const struct histogram_event *counted = &histogram->events.items[event];
	uint64_t latency = histogram->options.is_relative ? counted->kept_latency : counted->all_latency;

	return percent_of(measure_value(measure, &entry->counts[event]),
			  measure->is_latency ? latency : histogram_total(histogram, event)->weight);
}

double histogram_percent(const struct histogram *histogram, const struct histogram_entry *entry)
{
	size_t event = histogram->options.ordering_event;

	if (histogram->options.layout->prefers_latency)
		return histogram_share(
			histogram, event,
			&(struct measure){ .offset = offsetof(struct entry_counts, inclusive_latency),
					   .is_latency = true },
			entry);
	return percent_of(entry->counts[event].inclusive.weight, histogram_total(histogram, event)->weight);
}

bool histogram_has_samples(const struct histogram *histogram)
{
	VECTOR_FOR_EACH (event, &histogram->events)
		if (event->all.samples || event->all.weight)
			return true;
	return false;
}

const char *histogram_event_name(const struct histogram *histogram, size_t event)
{
	return histogram->profile->events.items[histogram->events.items[event].index].name;
}
