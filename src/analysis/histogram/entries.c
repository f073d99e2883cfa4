#include "analysis/histogram/entries.h"

#include "base/parallel.h"

enum { SITE_UNKNOWN, SITE_LEFT_OUT, FIRST_SITE };

void entry_finder_init(struct entry_finder *finder, struct histogram *histogram)
{
	const struct profile *profile = histogram->profile;
	const struct sort_keys *keys = &histogram->options.layout->keys;

	*finder = (struct entry_finder){
		.histogram = histogram,
		.subject = { .context = &histogram->options.context, .profile = profile },
		.by_frame = NEW_ARRAY(struct site_cache, 2 * profile->frames.count),
		.by_function = NEW_ARRAY(uint32_t, 2 * (size_t)profile->function_limit),
		.by_thread = NEW_ARRAY(uint32_t, profile->threads.count),
		.identities = NEW_ARRAY(uint64_t, keys->count + 1),
	};
	VECTOR_FOR_EACH (key, keys) {
		finder->has_place_keys |= key->scope == KEY_OF_PLACE;
		finder->has_row_keys |= key->details || key->flags & KEY_NEEDS_STACKS;
	}
}

void entry_finder_deinit(struct entry_finder *finder)
{
	string_pool_deinit(&finder->contexts);
	string_pool_deinit(&finder->sites);
	hash_table_deinit(&finder->entries);
	buffer_deinit(&finder->text);
	free(finder->by_frame);
	free(finder->by_function);
	free(finder->by_thread);
	free(finder->identities);
}

static bool key_applies(const struct key_subject *subject)
{
	return !subject->key->event || subject->key->event->index == subject->row->event;
}

static const char *describe(struct entry_finder *finder, const struct key_subject *subject)
{
	finder->text.size = 0;
	if (key_applies(subject))
		key_describe(subject, &finder->text);
	return buffer_string(&finder->text);
}

static uint64_t identify(struct entry_finder *finder, const struct sort_key *key)
{
	struct key_subject subject = key_subject_for(finder->subject, key);
	bool goes_by_name = finder->histogram->options.merges_equal_names && !(key->flags & KEY_IS_NUMERIC);
	uint64_t identity;

	if (!key_applies(&subject))
		return 0;
	if (goes_by_name && key->flags & KEY_HAS_LEVEL && key->scope == KEY_OF_FUNCTION &&
	    !subject.place->name)
		return UNNAMED_CODE;
	if (!goes_by_name && key_identify(&subject, &identity))
		return identity;
	return pooled_number(string_pool_add_string(&finder->histogram->texts, describe(finder, &subject)));
}

/* Numbers the subject's values of the keys about samples, or of all the others. */
static uint32_t classify(struct entry_finder *finder, struct string_pool *classes)
{
	const struct sort_keys *keys = &finder->histogram->options.layout->keys;

	for (size_t i = 0; i < keys->count; i++) {
		bool belongs = (keys->items[i].scope == KEY_OF_SAMPLE) == (classes == &finder->contexts);

		finder->identities[i] = belongs ? identify(finder, &keys->items[i]) : 0;
	}
	return pooled_number(
		string_pool_add(classes, (const char *)finder->identities, keys->count * sizeof(uint64_t)));
}

uint32_t entry_finder_context(struct entry_finder *finder, const struct profile_row *row)
{
	uint32_t *known = &finder->by_thread[row->thread];

	if (!*known || finder->has_row_keys) {
		finder->subject.row = row;
		finder->subject.place = row->place;
		finder->subject.is_caller = false;
		*known = classify(finder, &finder->contexts) + 1;
	}
	return *known - 1;
}

static uint32_t find_site(struct entry_finder *finder, const struct profile_frame *place, bool is_caller)
{
	/* Only code without a name reads differently as a caller. */
	uint32_t *site = &finder->by_function[2 * (size_t)place->function + (is_caller && !place->name)];

	if (!zoom_keeps_place(&finder->histogram->options.zoom, place))
		return SITE_LEFT_OUT;
	if (*site == SITE_UNKNOWN || finder->has_place_keys) {
		finder->subject.place = place;
		finder->subject.is_caller = is_caller;
		*site = FIRST_SITE + classify(finder, &finder->sites);
	}
	return *site;
}

static struct histogram_entry *create_entry(struct entry_finder *finder, uint32_t context, uint32_t site)
{
	struct histogram *histogram = finder->histogram;
	size_t key_count = histogram->options.layout->keys.count;
	struct histogram_entry *entry = ARENA_NEW(&histogram->arena, struct histogram_entry);
	const char *of_context = finder->contexts.strings.items[context];
	const char *of_site = finder->sites.strings.items[site - FIRST_SITE];

	entry->first_row = entry->own_rows = entry->calls = END_OF_LIST;
	entry->counts = ARENA_NEW_ARRAY(&histogram->arena, struct entry_counts, histogram->events.count);
	entry->cells = ARENA_NEW_ARRAY(&histogram->arena, struct cell, key_count);
	for (size_t i = 0; i < key_count; i++)
		entry->cells[i].identity = load_u64(of_context + 8 * i) | load_u64(of_site + 8 * i);
	VECTOR_PUSH(&histogram->leaves, entry);
	return entry;
}

struct histogram_entry *entry_finder_look_up(struct entry_finder *finder, uint32_t context, uint32_t frame,
					     bool is_caller)
{
	struct site_cache *cache = &finder->by_frame[2 * (size_t)frame + is_caller];

	if (cache->site == SITE_UNKNOWN)
		cache->site = find_site(finder, finder->histogram->profile->frames.items[frame], is_caller);
	if (cache->site == SITE_LEFT_OUT)
		return NULL;
	uint64_t pair = (uint64_t)context << 32 | cache->site;

	cache->context = context;
	cache->entry = hash_table_get(&finder->entries, pair);
	if (!cache->entry)
		hash_table_add(&finder->entries, pair,
			       cache->entry = create_entry(finder, context, cache->site));
	return cache->entry;
}

/* As in perf, a caller outside every mapping keeps the level of the one before it. */
static uint8_t cpu_mode_of(const struct histogram *histogram, const struct histogram_entry *entry)
{
	const struct profile *profile = histogram->profile;
	uint8_t mode = entry->row->place->cpu_mode;
	AUTO_NUMBERS path = { 0 };

	if (!entry->step || entry->place->binary_name)
		return entry->place->cpu_mode;
	stack_list_frames(profile, entry->row->stack, &path);
	for (uint32_t step = 1; step < entry->step; step++) {
		size_t index = histogram->options.call_order == CALLER_FIRST ? path.count - step : step - 1;
		const struct profile_frame *frame = profile->frames.items[path.items[index]];

		mode = frame->binary_name ? frame->cpu_mode : mode;
	}
	return mode;
}

static void fill_cells(struct entry_finder *finder, struct string_pool *texts, struct histogram_entry *entry)
{
	const struct sort_keys *keys = &finder->histogram->options.layout->keys;

	finder->subject.row = entry->row = finder->histogram->profile->rows.items[entry->first_row];
	finder->subject.place = entry->place;
	finder->subject.is_caller = entry->step;
	finder->subject.samples = entry->counts[0].self.samples;
	uint8_t mode = cpu_mode_of(finder->histogram, entry);

	for (size_t i = 0; i < keys->count; i++) {
		const struct sort_key *key = &keys->items[i];
		struct key_subject subject = key_subject_for(finder->subject, key);
		struct cell *cell = &entry->cells[i];
		const char *text = describe(finder, &subject), *name = subject.place->name;

		/* Most of the distinct texts are names, which the profile has. */
		cell->text = name && text_equal(name, text) ? name : string_pool_add_string(texts, text);
		cell->width = key->measure ? (uint32_t)key->measure(&subject) : (uint32_t)strlen(cell->text);
		cell->level = cpu_mode_level(subject.place == entry->place ? mode : subject.place->cpu_mode);
	}
}

static void fill_part(void *context, size_t part)
{
	enum { AHEAD = 8 };
	const struct entry_finder *shared = context;
	struct histogram *histogram = shared->histogram;
	struct entry_finder own = { histogram, shared->subject };
	const struct entry_list *leaves = &histogram->leaves;
	const struct profile_row *const *rows = histogram->profile->rows.items;
	size_t parts = histogram->cell_texts.count;

	for (size_t i = leaves->count * part / parts; i < leaves->count * (part + 1) / parts; i++) {
		if (i + AHEAD < leaves->count) {
			prefetch_line(&rows[leaves->items[i + AHEAD]->first_row]);
			prefetch_line(leaves->items[i + AHEAD]->place);
			prefetch_line(rows[leaves->items[i + AHEAD / 2]->first_row]);
			prefetch_line(leaves->items[i + AHEAD / 2]->place->name);
		}
		fill_cells(&own, &histogram->cell_texts.items[part], leaves->items[i]);
	}
	buffer_deinit(&own.text);
}

void entry_finder_fill_cells(struct entry_finder *finder)
{
	enum { WORTH_A_THREAD = 2048 };
	struct histogram *histogram = finder->histogram;
	size_t parts = MINIMUM((size_t)(histogram->profile->jobs ?: 1),
			       histogram->leaves.count / WORTH_A_THREAD + 1);

	VECTOR_RESIZE(&histogram->cell_texts, parts);
	parallel_for((unsigned)parts, parts, fill_part, finder);
}
