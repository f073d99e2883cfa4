/*
 * What was mapped where, at one moment. A version never changes once it is shared, so workers read
 * theirs without locks while the sequencer makes later ones. A change costs O(log n), and a fork
 * O(1). Only the sequencer makes, shares and releases versions.
 */
#pragma once

#include "symbols/binary.h"

struct mapping {
	uint64_t start, end; /* `end` is beyond the last byte */
	uint64_t page_offset;
	struct binary *binary;
	uint64_t id; /* never used again in this run */
	uint32_t protection, flags;
	bool is_identity; /* offsets in the binary are addresses */
};

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
	return mapping->is_identity ? address : address - mapping->start + mapping->page_offset;
}

/* NULL is the empty address space. */
struct address_space;

const struct mapping *address_space_find(const struct address_space *space, uint64_t address);

/* The first mapping that ends after the address, or NULL. For walking them in order. */
const struct mapping *address_space_next(const struct address_space *space, uint64_t address);

/*
 * These two take over the reference to `space` and return one to the new version. Whatever the
 * range overlaps is cut away. Ids are drawn from `next_id`.
 */
struct address_space *address_space_map(struct address_space *space, struct mapping mapping,
					uint64_t *next_id);
struct address_space *address_space_unmap(struct address_space *space, uint64_t start, uint64_t end,
					  uint64_t *next_id);

struct address_space *address_space_retain(struct address_space *space);
void address_space_release(struct address_space *space);
