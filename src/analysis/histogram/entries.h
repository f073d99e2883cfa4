/*
 * Private to the histogram: finding the entry that a frame of a row counts towards.
 *
 * A row's values of the keys about samples are its "context", and a frame's values of the other keys are its
 * "site". Each is worked out once and numbered; an entry is a pair of the two numbers.
 */
#pragma once

#include "analysis/histogram/histogram.h"

struct site_cache {
	uint32_t site;
	uint32_t context; /* of `entry` */
	struct histogram_entry *entry; /* that the frame last counted towards */
};

struct entry_finder {
	struct histogram *histogram;
	struct key_subject subject;
	bool has_place_keys, has_row_keys;
	struct string_pool contexts, sites; /* each holds arrays of identities, by key */
	struct hash_table entries;
	struct site_cache *by_frame; /* two for each frame: as a sample's and as a caller */
	uint32_t *by_function;
	uint32_t *by_thread; /* the context plus 1, unless it depends on more */
	uint64_t *identities;
	struct buffer text;
};

void entry_finder_init(struct entry_finder *finder, struct histogram *histogram);
void entry_finder_deinit(struct entry_finder *finder);

uint32_t entry_finder_context(struct entry_finder *finder, const struct profile_row *row);

struct histogram_entry *entry_finder_look_up(struct entry_finder *finder, uint32_t context, uint32_t frame,
					     bool is_caller);

/* NULL if the frame is left out. */
static inline struct histogram_entry *entry_of(struct entry_finder *finder, uint32_t context, uint32_t frame,
					       bool is_caller)
{
	const struct site_cache *cache = &finder->by_frame[2 * (size_t)frame + is_caller];

	return LIKELY(cache->entry && cache->context == context) ?
		       cache->entry :
		       entry_finder_look_up(finder, context, frame, is_caller);
}

/* Two steps before entry_of for a caller, the second some time after the first. */
static inline void entry_prefetch_site(const struct entry_finder *finder, uint32_t frame)
{
	prefetch_line(&finder->by_frame[2 * (size_t)frame + true]);
}

static inline void entry_prefetch(const struct histogram_entry *entry)
{
	/* Its counts follow it. */
	prefetch_line((const void *)((uintptr_t)entry + offsetof(struct histogram_entry, first_row)));
	prefetch_line((const void *)((uintptr_t)entry + sizeof(*entry) + sizeof(struct entry_counts) / 4));
	prefetch_line(entry);
}

/* An entry is described by the first sample that counts towards it. `step` is 0 for the sample's own place. */
static inline void entry_offer_example(struct histogram_entry *entry, uint32_t row,
				       const struct profile_frame *place, uint32_t step)
{
	if (row >= entry->first_row)
		return;
	entry->first_row = row;
	entry->place = place;
	entry->step = step;
}

/* Once all entries have their examples and counts. */
void entry_finder_fill_cells(struct entry_finder *finder);
