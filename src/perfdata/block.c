#include "perfdata/block.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	HEAP_BUDGET = 40 << 20,
	/* One page fault maps at most this much, aligned, so it is also the unit of giving back. */
	REGION_SIZE = 2 << 20,
	SPILL_SEGMENT_SIZE = 64 << 20,
	SPILL_ALIGNMENT = 4096,
};

void block_pool_init(struct block_pool *pool)
{
	*pool = (struct block_pool){
		.heap_budget = HEAP_BUDGET,
		.resident_limit = RESIDENT_REGIONS,
		.spill_descriptor = -1,
	};
}

void block_pool_share_budget(struct block_pool *pool, size_t pools)
{
	pool->heap_budget = HEAP_BUDGET / pools;
	pool->resident_limit = MAXIMUM(RESIDENT_REGIONS / pools, (size_t)1);
	pool->resident_next = 0;
}

void block_pool_deinit(struct block_pool *pool)
{
	VECTOR_FOR_EACH (segment, &pool->spill_segments)
		munmap((void *)segment->data, segment->size);
	VECTOR_DEINIT(&pool->spill_segments);
	descriptor_close(&pool->spill_descriptor);
}

/* Returns the region that it replaces, if any. */
static struct span replace_oldest(struct block_pool *pool, struct span region)
{
	for (size_t i = 0; i < pool->resident_limit; i++)
		if (pool->resident[i].data == region.data)
			return (struct span){ 0 };
	struct span oldest = pool->resident[pool->resident_next];

	pool->resident[pool->resident_next] = region;
	pool->resident_next = (pool->resident_next + 1) % pool->resident_limit;
	return oldest;
}

static void note_region(struct block_pool *pool, struct span region)
{
	spin_lock(&pool->is_locked);
	struct span oldest = replace_oldest(pool, region);

	spin_unlock(&pool->is_locked);
	if (oldest.data)
		madvise((void *)oldest.data, oldest.size, MADV_DONTNEED);
}

void block_pool_note_use(struct block_pool *pool, struct span mapping, struct span part)
{
	for (const uint8_t *at = part.data; at < part.data + part.size;) {
		size_t into_region = (uintptr_t)at % REGION_SIZE;
		size_t before = MINIMUM(into_region, (size_t)(at - mapping.data));
		size_t after = MINIMUM(REGION_SIZE - into_region, (size_t)(mapping.data + mapping.size - at));

		note_region(pool, (struct span){ at - before, before + after });
		at += after;
	}
}

static struct block *block_create(struct block_pool *pool, struct span records)
{
	struct block *block = NEW(struct block);

	*block = (struct block){
		.data = records.data,
		.size = records.size,
		.references = 1,
		.pool = pool,
		.spill_offset = -1,
	};
	return block;
}

struct block *block_in_mapping(struct block_pool *pool, struct span mapping, struct span records)
{
	struct block *block = block_create(pool, records);

	block->mapping = mapping;
	block_pool_note_use(pool, mapping, records);
	return block;
}

static struct error *add_spill_segment(struct block_pool *pool)
{
	if (pool->spill_descriptor < 0)
		TRY(file_open_temporary(&pool->spill_descriptor));
	pool->spill_size = (uint64_t)pool->spill_segments.count * SPILL_SEGMENT_SIZE;
	void *segment = mmap(NULL, SPILL_SEGMENT_SIZE, PROT_READ, MAP_SHARED, pool->spill_descriptor,
			     (off_t)pool->spill_size);

	if (segment == MAP_FAILED)
		return error_system(errno, "cannot map a temporary file");
	VECTOR_PUSH(&pool->spill_segments, (struct span){ segment, SPILL_SEGMENT_SIZE });
	return NULL;
}

static struct error *spill(struct block_pool *pool, struct span records, struct block **out)
{
	if (pool->spill_size + records.size > (uint64_t)pool->spill_segments.count * SPILL_SEGMENT_SIZE)
		TRY(add_spill_segment(pool));
	int code = lseek(pool->spill_descriptor, (off_t)pool->spill_size, SEEK_SET) < 0 ?
			   errno :
			   descriptor_write_all(pool->spill_descriptor, records.data, records.size);

	if (code)
		return error_append(error_system(code, "cannot set records aside for sorting"),
				    "; set TMPDIR to a folder with more room");
	struct span segment = VECTOR_LAST(&pool->spill_segments);

	records.data = segment.data + pool->spill_size % SPILL_SEGMENT_SIZE;
	*out = block_in_mapping(pool, segment, records);
	(*out)->spill_offset = (int64_t)pool->spill_size;
	pool->spill_size += ALIGN_UP(records.size, SPILL_ALIGNMENT);
	return NULL;
}

struct error *block_copy(struct block_pool *pool, struct span records, struct block **out)
{
	if (pool->heap_bytes + records.size > pool->heap_budget)
		return spill(pool, records, out);
	records.data = copy_bytes(records.data, records.size);
	pool->heap_bytes += records.size;
	*out = block_create(pool, records);
	return NULL;
}

void block_release(struct block *block)
{
	struct block_pool *pool = block->pool;

	if (--block->references)
		return;
	if (block->mapping.data) {
		block_pool_note_use(pool, block->mapping, (struct span){ block->data, block->size });
	} else {
		pool->heap_bytes -= block->size;
		free((void *)block->data);
	}
	if (block->spill_offset >= 0)
		fallocate(pool->spill_descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  block->spill_offset, (off_t)ALIGN_UP(block->size, SPILL_ALIGNMENT));
	free(block);
}
