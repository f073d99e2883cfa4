#include "analysis/c2c/nodes.h"

#include <inttypes.h>

enum { USUAL_LINE_SIZE = 64, LEAST_LINE_SIZE = 16, MOST_LINE_SIZE = 512 };

static struct error *check_node(uint64_t node)
{
	return node < MOST_NODES ? NULL : error_create("node %" PRIu64 " is beyond Linux's limit", node);
}

static struct error *read_blocks(struct node_map *map, struct cursor *cursor)
{
	uint64_t node, count, word = 0;
	bool was_set = false;

	TRY(cursor_u64(cursor, &node) ?: cursor_skip(cursor, sizeof(uint64_t)) ?: cursor_u64(cursor, &count));
	TRY(check_node(node));
	for (uint64_t block = 0; block < count; block++) {
		if (block % 64 == 0)
			TRY(cursor_u64(cursor, &word));
		bool is_set = word >> block % 64 & 1;

		if (is_set && was_set)
			VECTOR_LAST(&map->memory).last_block = block;
		else if (is_set)
			VECTOR_PUSH(&map->memory, (struct node_memory){ block, block, (uint32_t)node });
		was_set = is_set;
	}
	return NULL;
}

static int compare_memory(const void *first, const void *second)
{
	const struct node_memory *a = first, *b = second;

	return COMPARE(a->first_block, b->first_block) ?: COMPARE(a->node, b->node);
}

static struct error *read_memory(struct node_map *map, struct cursor cursor)
{
	uint64_t count;

	if (!cursor_remaining(&cursor))
		return NULL;
	TRY(cursor_skip(&cursor, sizeof(uint64_t)) ?: cursor_u64(&cursor, &map->block_size));
	TRY(cursor_u64(&cursor, &count));
	while (map->block_size && count--)
		TRY(read_blocks(map, &cursor));
	VECTOR_SORT(&map->memory, compare_memory);
	return NULL;
}

struct error *node_map_init(struct node_map *map, const struct features *features)
{
	map->count = 1;
	TRY(cpu_topology_from_features(&map->cpus, features));
	VECTOR_FOR_EACH (cpu, &map->cpus) {
		TRY(check_node((uint32_t)cpu->node));
		map->count = MAXIMUM(map->count, (uint32_t)cpu->node + 1);
	}
	return read_memory(map, features_cursor(features, FEATURE_MEM_TOPOLOGY));
}

void node_map_deinit(struct node_map *map)
{
	VECTOR_DEINIT(&map->cpus);
	VECTOR_DEINIT(&map->memory);
}

static int compare_block(const void *wanted, const void *item)
{
	uint64_t block = *(const uint64_t *)wanted;
	const struct node_memory *memory = item;

	return (block > memory->last_block) - (block < memory->first_block);
}

bool node_of_memory(const struct node_map *map, uint64_t physical_address, uint32_t *node)
{
	if (!map->memory.count)
		return false;
	uint64_t block = physical_address / map->block_size;
	const struct node_memory *found =
		bsearch(&block, map->memory.items, map->memory.count, sizeof(*found), compare_block);

	if (found)
		*node = found->node;
	return found;
}

uint32_t recorded_line_size(const struct features *features)
{
	struct cursor cursor = features_cursor(features, FEATURE_CACHE);
	uint32_t size = 0;

	/* Before the first cache's line size come the version, the count and its level. */
	if (error_discard(cursor_skip(&cursor, 3 * sizeof(uint32_t)) ?: cursor_u32(&cursor, &size)) ||
	    size < LEAST_LINE_SIZE || size > MOST_LINE_SIZE || size & (size - 1))
		return USUAL_LINE_SIZE;
	return size;
}
