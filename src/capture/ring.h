/* One of the kernel's ring buffers, as its only reader. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "perfdata/format.h"

/* The kernel may have dropped records after the one that reaches `position`, until `end_time`. */
struct ring_gap {
	uint64_t position, end_time;
};

struct ring {
	int descriptor; /* of the event that was mapped; not owned */
	struct perf_event_mmap_page *page;
	const uint8_t *data;
	size_t size; /* a power of two */
	/* Positions count bytes from the ring's creation. */
	uint64_t released, given_back, tail, head;
	bool is_paused;
	uint64_t most_filled; /* bytes, at any refresh */
	struct buffer joined; /* a record that wraps round the end */

	/* Its owner sets these four, if it wants to know of gaps. */
	bool notes_gaps;
	int clock_id;
	uint32_t cpu;
	uint64_t last_time; /* of the record before the tail */
	uint16_t largest_record;
	VECTOR(struct ring_gap) gaps; /* that the tail has not reached, in order */
};

/* A backward ring overwrites its oldest records. Returns errno, or 0. */
MUST_USE int ring_map(struct ring *ring, int descriptor, size_t size, bool is_backward);
void ring_unmap(struct ring *ring);

/* Makes what the kernel has written so far visible to ring_peek. */
static inline void ring_refresh(struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	ring->most_filled = MAXIMUM(ring->most_filled, ring->head - ring->released);
}

/*
 * The oldest unread record, or NULL. It is valid until its room is given back, even one that wraps:
 * no two of those can be in the ring at once.
 */
const struct record *ring_peek(struct ring *ring);

static inline void ring_advance(struct ring *ring, const struct record *record)
{
	ring->tail += record->size;
	ring->largest_record = MAXIMUM(ring->largest_record, record->size);
}

/* Takes the gaps that the tail has reached, and returns the time at which the last of them ended, or 0. */
uint64_t ring_take_gaps(struct ring *ring);

/* Lets the kernel write over what lies before `position`, which was the tail at some time. */
void ring_give_back(struct ring *ring, uint64_t position);

/* While it is paused, the kernel drops what it would write, and wakes nobody. */
void ring_pause(struct ring *ring, bool is_paused);

/* Appends what a backward ring has gained since the last call and still holds, the oldest first. */
void ring_copy_backward(struct ring *ring, struct buffer *out);
