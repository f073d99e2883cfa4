/*
 * inject --aslr: moves every mapping to a made-up address, so that a copy does not tell where anything was
 * loaded. Only what is known to hold no other address is copied; an address outside all mappings becomes 0.
 */
#pragma once

#include "rewriting/chain_conversion.h"

/* A zeroed one is ready. */
struct address_mask {
	struct hash_table spaces; /* by pid: mappings whose offsets are the new addresses */
	uint64_t used[2], next_id; /* bytes given out to processes, and to the kernel */
};

/* The events as the copy has them. Fills a zeroed one, which must be deinitialised also on error. */
MUST_USE struct error *masked_events_init(struct converted_events *events, const struct recording *recording);

/* Marks the sections that may hold addresses as absent. */
void features_mask(struct features *features);

/* Appends what the copy gets for the item's record, if anything. */
MUST_USE struct error *address_mask_put(struct address_mask *mask, const struct item *item,
					struct buffer *out);

void address_mask_deinit(struct address_mask *mask);
