/* The jitdump that the agent writes. Any thread may add to it. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "base/hash_table.h"

struct dump_file {
	int descriptor;
	uint64_t start_time, next_index;
	struct hash_table used_memory; /* for each stretch of the code cache, a bit for each used part */
	pthread_mutex_t lock;
};

/* Creates java-jit-XXXXXX/jit-PID.dump in a folder that exists. */
MUST_USE struct error *dump_file_open(struct dump_file *file, const char *parent);

/* `debug_record` is a whole record but for its time, or empty. A failed write ends the dump, and is an error once. */
MUST_USE struct error *dump_file_add_code(struct dump_file *file, const char *name, const void *code,
					  size_t size, const struct buffer *debug_record);

/* `entries` are those of a record of interpreted functions. */
MUST_USE struct error *dump_file_add_functions(struct dump_file *file, const struct buffer *entries);
