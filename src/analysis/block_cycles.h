/* The cycles of each straight run of code, from branch stacks: a branch's cycles are those since the one before. */
#pragma once

#include "base/hash_table.h"
#include "replay/consumer.h"

struct code_block {
	uint32_t event;
	struct binary *binary;
	uint64_t start, end; /* offsets: of its first instruction and of its branch */
	const struct symbol *symbol; /* or NULL */
	const char *name;
	uint64_t cycles, runs;
};

/* A zeroed one is empty. It needs the replay's binaries. */
struct block_cycles {
	VECTOR(struct code_block *) blocks;
	struct hash_table by_place;
};

struct consumer block_cycles_consumer(struct block_cycles *cycles);

/* By event, and then with the most cycles first. */
void block_cycles_sort(struct block_cycles *cycles);
void block_cycles_deinit(struct block_cycles *cycles);
