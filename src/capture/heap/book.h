/* The sampled blocks of one process: which are live, and which were at its peak. Writes the samples of the heap. */
#pragma once

#include "capture/agent/heap_protocol.h"
#include "capture/heap/code_history.h"
#include "capture/heap/samples.h"

/* A call chain that blocks share. */
struct heap_stack;

/* Set the first two, and leave the rest zero. */
struct heap_book {
	const struct plan *plan;
	int32_t pid;
	struct code_history code;
	struct hash_table lost_tids; /* as keys: another process has them now, so the main thread stands in */

	/* Private. */
	struct hash_table blocks; /* by address */
	VECTOR(struct heap_block *) mappings; /* in order of address */
	VECTOR(struct heap_block *) gone_since_peak;
	struct hash_table stacks, moving_threads;
	uint64_t live_bytes, peak_bytes;
	uint64_t serial, peak_serial; /* of the latest block, and of the one that made the peak */
	double remainder; /* of the estimates so far, less than a byte */
};

/* `chain` has only addresses, the innermost first. The result must go to heap_book_apply. */
struct heap_stack *heap_book_stack(struct heap_book *book, struct span chain, uint16_t misc);

/* Takes the messages in order. `stack` is NULL unless the action has one. */
void heap_book_apply(struct heap_book *book, const struct heap_message *message, struct heap_stack *stack,
		     struct buffer *out);

/* Writes what was live at the peak, and what is now. */
void heap_book_close(struct heap_book *book, uint64_t time, struct buffer *out);

void heap_book_deinit(struct heap_book *book);
