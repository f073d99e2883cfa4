/*
 * Counts the samples at the addresses that some JIT maps name, whatever the recording says of that
 * memory. A sample counts for each mapped function on its stack once, at the innermost frame.
 */
#pragma once

#include "analysis/annotate/code_profile.h"
#include "replay/consumer.h"
#include "symbols/symbol_table.h"

struct jit_map {
	const char *path;
	int32_t pid; /* from a name such as perf-PID.map, or 0 */
	struct symbol_table table;
};

struct jit_hit {
	const struct jit_map *map;
	const struct symbol *symbol; /* of the map */
	uint64_t distance; /* from its start */
	uint32_t event; /* its index in the recording */
	struct tally counts;
};

/* Zeroed, it is empty. */
struct jit_samples {
	VECTOR(struct jit_map) maps;
	VECTOR(struct jit_hit) hits; /* once finished: by event, map, symbol and distance */
};

/* The path must outlive the samples. */
MUST_USE struct error *jit_samples_add_map(struct jit_samples *samples, const char *path);

/* A process that has a map of its own is not looked up in those of others. */
struct consumer jit_samples_consumer(struct jit_samples *samples);
void jit_samples_finish(struct jit_samples *samples);
void jit_samples_deinit(struct jit_samples *samples);

/* The number in a file's name such as perf-PID.map or perf-PID_NAME.o, or 0. */
int32_t jit_file_pid(const char *path);
