/* Where a wait for a lock began: the inner end of its call stack, and the function in it that asked for the lock. */
#pragma once

#include "analysis/kernel/hits.h"
#include "analysis/kernel/places.h"

enum { LOCK_MOST_FRAMES = 127 };

struct lock_site {
	const struct kernel_place *caller; /* among the frames, or NULL */
	uint64_t
		identity; /* the same for sites that differ only in frames that are skipped or are locking code */
	bool is_wanted;
	struct lock_row *row; /* for the analysis; starts as NULL */
	uint32_t count;
	struct kernel_place frames[]; /* the innermost first; those of user space have no names */
};

struct lock_site_options {
	int most_frames, skipped_frames;
	struct string_list functions; /* if any: a site is wanted only if a frame's name holds one of them */
};

struct lock_sites {
	const struct lock_site_options *options;
	struct notes *notes;
	struct hash_table by_stack;
	struct arena arena;
};

struct lock_site *lock_sites_find(struct lock_sites *sites, const struct hit *hit);
void lock_sites_deinit(struct lock_sites *sites);
