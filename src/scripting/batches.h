/* Gathers samples into the columns of process_batch. Ids are given in sample order, so they never depend on --jobs. */
#pragma once

#include "replay/consumer.h"
#include "scripting/plugin.h"

struct batches;

/* The events must outlive the result. */
struct batches *batches_create(const struct script_event *events, size_t event_count);
void batches_destroy(struct batches *batches);

/* A sample before it has ids, small enough to pass cheaply from a worker's core to the committing one. */
struct batch_row {
	uint64_t time, ip, address, period, weight;
	int32_t pid, tid, cpu;
	uint32_t event;
	const char *comm, *symbol;
	struct binary *binary;
	struct named_stack *stack; /* NULL if it is the location alone */
	struct span raw;
};

/* In `work`: appends the item's row, which is valid as long as the item. Uses the memo of its stack. */
void batch_row_write(const struct item *item, struct buffer *output);

/* In order. Returns whether the batch is now full. */
bool batches_add(struct batches *batches, const struct batch_row *row);

/* Hands over what was gathered, if anything was, and starts the next batch. */
MUST_USE struct error *batches_deliver(struct batches *batches, const struct script_language *language,
				       void *interpreter);
