/*
 * Blocks of whole records, and the memory behind them.
 *
 * Sorting may have to hold any number of blocks, so resident memory is bounded here instead:
 * pages of a mapped file are given back soon after use, and copies beyond a budget go to a
 * temporary file. One thread at a time makes a pool's blocks; any may release them.
 */
#pragma once

#include "base/file.h"
#include "base/spin.h"
#include "base/vector.h"
#include "perfdata/format.h"

enum { RESIDENT_REGIONS = 10 };

struct block_pool {
	atomic_size_t heap_bytes;
	size_t heap_budget;
	atomic_bool is_locked; /* for the next two */
	struct span resident[RESIDENT_REGIONS]; /* the mapped regions that were used last */
	size_t resident_next, resident_limit;
	int spill_descriptor; /* or -1 */
	uint64_t spill_size;
	VECTOR(struct span) spill_segments;
};

struct block {
	const uint8_t *data; /* whole records, end to end */
	size_t size;
	/* Where `data` lay in the file; for decompressed records, where their piece began. */
	uint64_t file_offset;
	bool is_decompressed;

	/* The rest is private. */
	atomic_uint references;
	struct block_pool *pool;
	struct span mapping; /* that holds the data; empty for a copy on the heap */
	int64_t spill_offset; /* or -1 */
};

void block_pool_init(struct block_pool *pool);
/* Divides the budgets, for a pool that is one of several. */
void block_pool_share_budget(struct block_pool *pool, size_t pools);
void block_pool_deinit(struct block_pool *pool);

/* Notes that part of a read-only mapping was read, so that its pages are given back in time. */
void block_pool_note_use(struct block_pool *pool, struct span mapping, struct span part);

struct block *block_in_mapping(struct block_pool *pool, struct span mapping, struct span records);
MUST_USE struct error *block_copy(struct block_pool *pool, struct span records, struct block **out);

static inline struct block *block_retain(struct block *block)
{
	block->references++;
	return block;
}

void block_release(struct block *block);

/* Such a block takes no memory or temporary file while it waits. */
static inline bool block_is_in_its_file(const struct block *block)
{
	return block->mapping.data && block->spill_offset < 0;
}

static inline uint64_t block_offset_of(const struct block *block, const struct record *record)
{
	return block->file_offset +
	       (block->is_decompressed ? 0 : (uint64_t)((const uint8_t *)record - block->data));
}

static inline const struct record *record_after(const struct record *record)
{
	return (const void *)((const uint8_t *)record + record->size);
}

#define BLOCK_FOR_EACH_RECORD(record, block)                            \
	for (const struct record *record = (const void *)(block)->data; \
	     (const uint8_t *)(record) < (block)->data + (block)->size; (record) = record_after(record))
