/* The recorded machine's NUMA nodes, and the size of its cache lines. */
#pragma once

#include "perfdata/counts/topology.h"

/* As in Linux. */
enum { MOST_NODES = 1024 };

struct node_memory {
	uint64_t first_block, last_block;
	uint32_t node;
};

struct node_map {
	struct cpu_topology cpus;
	uint32_t count; /* beyond the nodes that have CPUs; at least 1 */
	uint64_t block_size;
	VECTOR(struct node_memory) memory; /* in order; empty if the header does not tell */
};

/* Fills a zeroed map. Deinitialise it also on error. */
MUST_USE struct error *node_map_init(struct node_map *map, const struct features *features);
void node_map_deinit(struct node_map *map);

/* 0 if it is not known. */
static inline uint32_t node_of_cpu(const struct node_map *map, uint32_t cpu)
{
	return cpu < map->cpus.count ? (uint32_t)map->cpus.items[cpu].node : 0;
}

MUST_USE bool node_of_memory(const struct node_map *map, uint64_t physical_address, uint32_t *node);

/* 64 if the header does not tell. */
uint32_t recorded_line_size(const struct features *features);
