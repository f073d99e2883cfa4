#include "capture/ring.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"

/* The kernel reads the tail for every record, so it is not written for every one. */
enum { RELEASES_PER_LAP = 16 };

int ring_map(struct ring *ring, int descriptor, size_t size, bool is_backward)
{
	size_t page_size = (size_t)getpagesize();
	/* A ring whose tail cannot be written is one that the kernel overwrites. */
	void *memory = mmap(NULL, page_size + size, PROT_READ | (is_backward ? 0 : PROT_WRITE), MAP_SHARED,
			    descriptor, 0);

	if (memory == MAP_FAILED)
		return errno;
	*ring = (struct ring){
		.descriptor = descriptor, .page = memory, .data = (uint8_t *)memory + page_size, .size = size
	};
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->page)
		munmap(ring->page, (size_t)getpagesize() + ring->size);
	buffer_deinit(&ring->joined);
	VECTOR_DEINIT(&ring->gaps);
	ring->page = NULL;
}

/* Records are aligned to their header's size, so a header never wraps. */
static const struct record *header_at(const struct ring *ring, uint64_t position)
{
	return (const struct record *)(ring->data + (position & (ring->size - 1)));
}

static void copy_record(const struct ring *ring, uint64_t position, struct buffer *out)
{
	const struct record *record = header_at(ring, position);
	size_t before_end = MINIMUM(record->size, ring->size - (position & (ring->size - 1)));

	buffer_add(out, record, before_end);
	buffer_add(out, ring->data, record->size - before_end);
}

/* The head is read after the new room has been given, so that no drop can come later. */
static void note_gap(struct ring *ring, uint64_t old_limit)
{
	enum {
		SPARE_BYTES = 256
	}; /* for the kernel's own LOST record, and one that is larger than any so far */
	uint64_t position = old_limit - MINIMUM(ring->largest_record + (size_t)SPARE_BYTES, ring->size);

	if (__atomic_load_n(&ring->page->data_head, __ATOMIC_SEQ_CST) > position)
		VECTOR_PUSH(&ring->gaps, (struct ring_gap){ position, clock_nanoseconds(ring->clock_id) });
}

uint64_t ring_take_gaps(struct ring *ring)
{
	uint64_t end_time = 0;

	while (ring->gaps.count && ring->gaps.items[0].position < ring->tail) {
		end_time = ring->gaps.items[0].end_time;
		memmove(ring->gaps.items, ring->gaps.items + 1, --ring->gaps.count * sizeof(struct ring_gap));
	}
	return end_time;
}

void ring_give_back(struct ring *ring, uint64_t position)
{
	ring->given_back = position;
	if (position == ring->released ||
	    (position != ring->head && position - ring->released < ring->size / RELEASES_PER_LAP))
		return;
	__atomic_store_n(&ring->page->data_tail, position, __ATOMIC_SEQ_CST);
	if (ring->notes_gaps)
		note_gap(ring, ring->released + ring->size);
	ring->released = position;
}

const struct record *ring_peek(struct ring *ring)
{
	if (ring->tail == ring->head)
		return NULL;

	const struct record *record = header_at(ring, ring->tail);
	if (UNLIKELY(record->size < sizeof(*record) || record->size % sizeof(*record) ||
		     record->size > ring->head - ring->tail)) {
		/* This is no record, so the rest is skipped, once those before it are no longer in use. */
		if (ring->given_back == ring->tail) {
			ring->tail = ring->head;
			ring_give_back(ring, ring->tail);
		}
		return NULL;
	}
	prefetch_line(header_at(ring, ring->tail + record->size));
	if (LIKELY((ring->tail & (ring->size - 1)) + record->size <= ring->size))
		return record;
	ring->joined.size = 0;
	copy_record(ring, ring->tail, &ring->joined);
	return (const struct record *)ring->joined.data;
}

void ring_pause(struct ring *ring, bool is_paused)
{
	if (is_paused != ring->is_paused)
		ioctl(ring->descriptor, PERF_EVENT_IOC_PAUSE_OUTPUT, is_paused);
	ring->is_paused = is_paused;
}

void ring_copy_backward(struct ring *ring, struct buffer *out)
{
	VECTOR(uint64_t) newest_first = { 0 };

	ring_pause(ring, true);
	ring_refresh(ring);

	/* The head counts down. The oldest record may have lost its end to the newest. */
	uint64_t available = MINIMUM(ring->tail - ring->head, (uint64_t)ring->size);
	for (uint64_t offset = 0, size; offset < available; offset += size) {
		size = header_at(ring, ring->head + offset)->size;
		if (size < sizeof(struct record) || offset + size > available)
			break;
		VECTOR_PUSH(&newest_first, ring->head + offset);
	}
	while (newest_first.count)
		copy_record(ring, newest_first.items[--newest_first.count], out);
	ring->tail = ring->head;
	ring_pause(ring, false);
	VECTOR_DEINIT(&newest_first);
}
