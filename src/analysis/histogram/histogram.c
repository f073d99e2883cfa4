/*
 * A row's values of the keys about samples are its "context", and a place's values of the other
 * keys are its "site". Each is worked out once and numbered; an entry is a pair of the two numbers.
 */
#include "analysis/histogram/histogram.h"

#include "analysis/histogram/arrange.h"

enum { SITE_UNKNOWN, SITE_LEFT_OUT, FIRST_SITE };

struct site_cache {
	uint32_t site;
	uint32_t context; /* of `entry` */
	struct histogram_entry *entry; /* that the place last counted towards */
};

struct builder {
	struct histogram *histogram;
	const struct layout *layout;
	struct key_subject subject;
	bool has_place_keys;
	struct string_pool contexts, sites; /* each holds arrays of identities, by key */
	struct hash_table entries;
	struct site_cache *by_place; /* two for each place: as a sample's and as a caller */
	uint32_t *by_function;
	uint64_t *identities;
	struct buffer text;

	/* The row that is being added. */
	size_t row, event;
	uint32_t context;
	uint8_t cpu_mode;
};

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
	return column.measure || (histogram_has_key(histogram, column.key) &&
				  !(histogram->options.layout->keys.items[column.key].flags & KEY_IS_HIDDEN));
}

static bool key_applies(const struct sort_key *key, const struct counted_row *counted)
{
	return !key->event || key->event->index == counted->row->event;
}

static const char *describe(struct builder *builder, const struct key_subject *subject)
{
	builder->text.size = 0;
	if (key_applies(subject->key, subject->counted))
		key_describe(subject, &builder->text);
	return string_pool_add_string(&builder->histogram->texts, buffer_string(&builder->text));
}

static uint64_t identify(struct builder *builder, const struct sort_key *key)
{
	struct key_subject subject = key_subject_for(builder->subject, key);
	bool goes_by_name = builder->histogram->options.merges_equal_names && !(key->flags & KEY_IS_NUMERIC);
	uint64_t identity;

	if (!key_applies(key, subject.counted))
		return 0;
	if (goes_by_name && key->flags & KEY_HAS_LEVEL && key->scope == KEY_OF_FUNCTION &&
	    !subject.place->name)
		return UNNAMED_CODE;
	if (!goes_by_name && key_identify(&subject, &identity))
		return identity;
	return pooled_number(describe(builder, &subject));
}

/* Numbers the subject's values of the keys about samples, or of all the others. */
static uint32_t classify(struct builder *builder, struct string_pool *classes)
{
	const struct sort_keys *keys = &builder->layout->keys;

	for (size_t i = 0; i < keys->count; i++) {
		bool belongs = (keys->items[i].scope == KEY_OF_SAMPLE) == (classes == &builder->contexts);

		builder->identities[i] = belongs ? identify(builder, &keys->items[i]) : 0;
	}
	return pooled_number(
		string_pool_add(classes, (const char *)builder->identities, keys->count * sizeof(uint64_t)));
}

bool zoom_keeps_place(const struct histogram_zoom *zoom, const struct place *place)
{
	bool is_user =
		place->cpu_mode == PERF_RECORD_MISC_USER || place->cpu_mode == PERF_RECORD_MISC_GUEST_USER;

	return !place->is_filtered && !(is_user ? zoom->hides_user : zoom->hides_kernel) &&
	       (!zoom->binary_name ||
		(place->binary_name && text_equal(place->binary_name, zoom->binary_name))) &&
	       (!zoom->symbol_part || (place->name && strstr(place->name, zoom->symbol_part)));
}

bool zoom_keeps_row(const struct histogram_zoom *zoom, const struct counted_row *counted)
{
	const struct ledger_row *row = counted->row;

	return !row->is_filtered && (!zoom->has_tid || row->tid == zoom->tid) &&
	       (!zoom->has_pid || row->pid == zoom->pid) &&
	       (!zoom->comm || text_equal(counted->comm, zoom->comm));
}

static uint32_t find_site(struct builder *builder, const struct place *place, bool is_caller)
{
	uint32_t *site = &builder->by_function[2 * place->function + is_caller];

	if (!zoom_keeps_place(&builder->histogram->options.zoom, place))
		return SITE_LEFT_OUT;
	if (*site == SITE_UNKNOWN || builder->has_place_keys) {
		builder->subject.place = place;
		builder->subject.is_caller = is_caller;
		*site = FIRST_SITE + classify(builder, &builder->sites);
	}
	return *site;
}

static struct histogram_entry *create_entry(struct builder *builder, const struct place *place,
					    bool is_caller, uint32_t site)
{
	struct histogram *histogram = builder->histogram;
	struct histogram_entry *entry = ARENA_NEW(&histogram->arena, struct histogram_entry);
	const char *of_context = builder->contexts.strings.items[builder->context];
	const char *of_site = builder->sites.strings.items[site - FIRST_SITE];

	entry->counted = builder->subject.counted;
	entry->place = place;
	entry->is_caller = is_caller;
	entry->last_row = SIZE_MAX;
	entry->counts = ARENA_NEW_ARRAY(&histogram->arena, struct entry_counts, histogram->events.count);
	entry->cells = ARENA_NEW_ARRAY(&histogram->arena, struct cell, builder->layout->keys.count);
	for (size_t i = 0; i < builder->layout->keys.count; i++) {
		entry->cells[i].identity = load_u64(of_context + 8 * i) | load_u64(of_site + 8 * i);
		entry->cells[i].level = cpu_mode_level(builder->cpu_mode);
	}
	VECTOR_PUSH(&histogram->leaves, entry);
	return entry;
}

static struct histogram_entry *look_up_entry(struct builder *builder, struct site_cache *cache,
					     const struct place *place, bool is_caller)
{
	if (cache->site == SITE_UNKNOWN)
		cache->site = find_site(builder, place, is_caller);
	if (cache->site == SITE_LEFT_OUT)
		return NULL;
	uint64_t pair = (uint64_t)builder->context << 32 | cache->site;

	cache->context = builder->context;
	cache->entry = hash_table_get(&builder->entries, pair);
	if (!cache->entry) {
		cache->entry = create_entry(builder, place, is_caller, cache->site);
		hash_table_add(&builder->entries, pair, cache->entry);
	}
	if (builder->histogram->options.merges_equal_names && !place->name && !cache->entry->place->name &&
	    place->offset < cache->entry->place->offset)
		cache->entry->place = place;
	return cache->entry;
}

/* The entry of a place in the current row, or NULL if the place is left out. */
static inline struct histogram_entry *entry_of(struct builder *builder, const struct place *place,
					       bool is_caller)
{
	struct site_cache *cache = &builder->by_place[2 * place->number + is_caller];

	if (LIKELY(cache->entry && cache->context == builder->context))
		return cache->entry;
	return look_up_entry(builder, cache, place, is_caller);
}

static void add_inclusive(struct builder *builder, struct histogram_entry *entry, uint32_t first)
{
	const struct counted_row *counted = builder->subject.counted;
	const struct call_path *path = counted->row->path;
	const struct histogram_options *options = &builder->histogram->options;

	entry->last_row = builder->row;
	entry->counts[builder->event].inclusive_samples += counted->counts.samples;
	entry->counts[builder->event].inclusive_period += counted->counts.period;
	if (!path || builder->event != builder->histogram->stack_event)
		return;
	uint32_t length = options->call_order == CALLER_FIRST ? first + 1 : path->count - first;

	entry->longest_stack = MAXIMUM(entry->longest_stack, length);
	if (options->keeps_stacks)
		VECTOR_PUSH(&entry->stacks, (struct stack_share){ (uint32_t)builder->row, first });
}

static void add_own(struct entry_counts *counts, const struct counted_row *counted)
{
	uint8_t cpu_mode = counted->row->place->cpu_mode;
	uint64_t period = counted->counts.period;

	counts->samples += counted->counts.samples;
	counts->period += period;
	counts->period_squares += counted->counts.period_squares;
	counts->kernel_period += cpu_mode == PERF_RECORD_MISC_KERNEL ? period : 0;
	counts->user_period += cpu_mode == PERF_RECORD_MISC_USER ? period : 0;
	counts->guest_kernel_period += cpu_mode == PERF_RECORD_MISC_GUEST_KERNEL ? period : 0;
	counts->guest_user_period += cpu_mode == PERF_RECORD_MISC_GUEST_USER ? period : 0;
}

/* A function that is on the stack more than once counts once, where the walk first meets it. */
static void add_callers(struct builder *builder, const struct call_path *path)
{
	bool is_inward = builder->histogram->options.call_order == CALLER_FIRST;

	for (uint32_t step = 0; step < path->count; step++) {
		uint32_t index = is_inward ? path->count - 1 - step : step;
		const struct place *place = path->places[index];

		/* As in perf, an address outside every mapping keeps the level of the one before. */
		if (place->binary_name)
			builder->cpu_mode = place->cpu_mode;
		struct histogram_entry *entry = entry_of(builder, place, true);

		if (entry && entry->last_row != builder->row)
			add_inclusive(builder, entry, index);
	}
}

static void add_to_total(struct ledger_counts *total, const struct ledger_counts *counts)
{
	total->samples += counts->samples;
	total->period += counts->period;
	total->period_squares += counts->period_squares;
}

static void add_row(struct builder *builder, const struct counted_row *counted)
{
	const struct histogram_options *options = &builder->histogram->options;
	struct histogram_event *event = &builder->histogram->events.items[builder->event];
	const struct ledger_row *row = counted->row;

	add_to_total(&event->all, &counted->counts);
	if (!zoom_keeps_row(&options->zoom, counted))
		return;
	builder->subject.counted = counted;
	builder->subject.place = row->place;
	builder->context = classify(builder, &builder->contexts);
	builder->cpu_mode = row->place->cpu_mode;

	struct histogram_entry *entry = entry_of(builder, row->place, false);
	if (entry) {
		add_to_total(&event->kept, &counted->counts);
		add_own(&entry->counts[builder->event], counted);
		add_inclusive(builder, entry,
			      row->path && options->call_order == CALLER_FIRST ? row->path->count - 1 : 0);
	}
	if (row->path && builder->layout->has_children)
		add_callers(builder, row->path);
}

static void fill_cells(struct builder *builder, struct histogram_entry *entry)
{
	builder->subject.counted = entry->counted;
	builder->subject.place = entry->place;
	builder->subject.is_caller = entry->is_caller;
	builder->subject.samples = entry->counts[0].samples;
	for (size_t i = 0; i < builder->layout->keys.count; i++) {
		const struct sort_key *key = &builder->layout->keys.items[i];
		struct key_subject subject = key_subject_for(builder->subject, key);
		struct cell *cell = &entry->cells[i];

		cell->text = describe(builder, &subject);
		cell->width = key->measure ? (uint32_t)key->measure(&subject) : pooled_length(cell->text);
		if (subject.place != entry->place)
			cell->level = cpu_mode_level(subject.place->cpu_mode);
	}
}

static size_t find_event(const struct histogram *histogram, uint32_t index)
{
	size_t event = 0;

	while (event < histogram->events.count && histogram->events.items[event].index != index)
		event++;
	return event;
}

static size_t first_event_with_stacks(const struct histogram *histogram)
{
	size_t first = histogram->events.count;

	VECTOR_FOR_EACH (counted, &histogram->snapshot->rows) {
		size_t event = counted->row->path ? find_event(histogram, counted->row->event) : first;

		first = MINIMUM(first, event);
		if (!first)
			break;
	}
	return first < histogram->events.count ? first : 0;
}

static void add_rows(struct histogram *histogram)
{
	const struct ledger_snapshot *snapshot = histogram->snapshot;
	const struct layout *layout = histogram->options.layout;
	struct builder builder = {
		.histogram = histogram,
		.layout = layout,
		.subject = { .context = &histogram->options.context, .snapshot = snapshot },
		.by_place = NEW_ARRAY(struct site_cache, 2 * (size_t)snapshot->place_count),
		.by_function = NEW_ARRAY(uint32_t, 2 * (size_t)snapshot->function_count),
		.identities = NEW_ARRAY(uint64_t, layout->keys.count + 1),
	};

	VECTOR_FOR_EACH (key, &layout->keys)
		builder.has_place_keys |= key->scope == KEY_OF_PLACE;
	for (builder.row = 0; builder.row < snapshot->rows.count; builder.row++) {
		const struct counted_row *counted = &snapshot->rows.items[builder.row];

		builder.event = find_event(histogram, counted->row->event);
		if (builder.event < histogram->events.count)
			add_row(&builder, counted);
	}
	VECTOR_FOR_EACH (entry, &histogram->leaves)
		fill_cells(&builder, *entry);

	string_pool_deinit(&builder.contexts);
	string_pool_deinit(&builder.sites);
	hash_table_deinit(&builder.entries);
	buffer_deinit(&builder.text);
	free(builder.by_place);
	free(builder.by_function);
	free(builder.identities);
}

struct histogram *histogram_create(const struct ledger_snapshot *snapshot, const uint32_t *events,
				   size_t event_count, const struct histogram_options *options)
{
	struct histogram *histogram = NEW(struct histogram);

	histogram->options = *options;
	histogram->snapshot = snapshot;
	if (options->ordering_event >= event_count)
		histogram->options.ordering_event = 0;
	for (size_t i = 0; i < event_count; i++)
		VECTOR_PUSH(&histogram->events, (struct histogram_event){ .index = events[i] });
	histogram->stack_event = first_event_with_stacks(histogram);
	add_rows(histogram);
	histogram_arrange(histogram);
	return histogram;
}

static void deinit_entries(struct entry_list *entries)
{
	VECTOR_FOR_EACH (entry, entries) {
		deinit_entries(&(*entry)->children);
		VECTOR_DEINIT(&(*entry)->stacks);
	}
	VECTOR_DEINIT(entries);
}

void histogram_destroy(struct histogram *histogram)
{
	if (!histogram)
		return;
	deinit_entries(&histogram->entries);
	VECTOR_DEINIT(&histogram->leaves);
	VECTOR_DEINIT(&histogram->events);
	arena_deinit(&histogram->arena);
	string_pool_deinit(&histogram->texts);
	free(histogram);
}

double histogram_percent(const struct histogram *histogram, const struct histogram_entry *entry)
{
	size_t event = histogram->options.ordering_event;

	return percent_of(entry->counts[event].inclusive_period, histogram_total(histogram, event)->period);
}

bool histogram_has_samples(const struct histogram *histogram)
{
	VECTOR_FOR_EACH (event, &histogram->events)
		if (event->all.samples || event->all.period)
			return true;
	return false;
}

const char *histogram_event_name(const struct histogram *histogram, size_t event)
{
	const struct key_context *context = &histogram->options.context;
	uint32_t index = histogram->events.items[event].index;

	return context->recording ? context->recording->events.items[index]->name :
				    context->event_names[index];
}
