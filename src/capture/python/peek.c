#include "capture/python/peek.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Stops at the first byte that cannot be read. */
static size_t gather(const struct peeker *peeker, const struct iovec *pieces, size_t count, struct iovec out)
{
	/* The kernel pins each page of the "other" side, so within one process the pieces are on ours. */
	long size = peeker->is_own ?
			    syscall(SYS_process_vm_writev, peeker->pid, pieces, count, &out, 1UL, 0UL) :
			    syscall(SYS_process_vm_readv, peeker->pid, &out, 1UL, pieces, count, 0UL);

	return (size_t)MAXIMUM(size, 0);
}

static struct iovec piece_at(uint64_t address, size_t size)
{
	return (struct iovec){ (void *)(uintptr_t)address, size }; /* NOLINT(performance-no-int-to-ptr) */
}

size_t peeker_copy(const struct peeker *peeker, uint64_t address, size_t size, void *out)
{
	struct iovec piece = piece_at(address, size);

	return gather(peeker, &piece, 1, (struct iovec){ out, size });
}

void peeker_forget(struct peeker *peeker)
{
	peeker->count = peeker->fetched = peeker->used = peeker->cursor = 0;
}

static bool has_room(const struct peeker *peeker, size_t size)
{
	return peeker->count < PEEK_MOST_PIECES && size <= PEEK_BYTES - peeker->used;
}

static const uint8_t *find_in_stack(const struct peeker *peeker, uint64_t address, size_t size)
{
	uint64_t offset = address - (uintptr_t)peeker->stack.data;

	return offset < peeker->stack.size && size <= peeker->stack.size - offset ?
		       peeker->stack.data + offset :
		       NULL;
}

void peeker_want(struct peeker *peeker, uint64_t address, size_t size)
{
	/* One address of the kernel would fail the whole call. */
	if (!has_room(peeker, size) || address < SMALLEST_PAGE || address >> 56 ||
	    find_in_stack(peeker, address, size))
		return;
	peeker->pieces[peeker->count] = piece_at(address, size);
	peeker->starts[peeker->count++] = peeker->used;
	peeker->used += size;
}

/* The piece at which reading stops is emptied, and so are those after it: they are read when they are needed. */
static void fetch(struct peeker *peeker)
{
	uint32_t first = peeker->fetched, start = peeker->starts[first];
	size_t end = start + gather(peeker, peeker->pieces + first, peeker->count - first,
				    (struct iovec){ peeker->bytes + start, peeker->used - start });

	for (; peeker->fetched < peeker->count; peeker->fetched++)
		if (peeker->starts[peeker->fetched] + peeker->pieces[peeker->fetched].iov_len > end)
			peeker->pieces[peeker->fetched].iov_len = 0;
}

/* Pieces are mostly needed in the order in which they were asked for. */
static const uint8_t *find_fetched(struct peeker *peeker, uint64_t address, size_t size)
{
	for (uint32_t left = peeker->fetched, i = peeker->cursor; left--;
	     i = i + 1 < peeker->fetched ? i + 1 : 0) {
		uint64_t offset = address - (uintptr_t)peeker->pieces[i].iov_base;

		if (offset < peeker->pieces[i].iov_len && size <= peeker->pieces[i].iov_len - offset) {
			peeker->cursor = i;
			return peeker->bytes + peeker->starts[i] + offset;
		}
	}
	return NULL;
}

static const uint8_t *find(struct peeker *peeker, uint64_t address, size_t size)
{
	if (peeker->fetched < peeker->count)
		fetch(peeker);
	return find_fetched(peeker, address, size);
}

void peeker_need(struct peeker *peeker, uint64_t address, size_t size)
{
	if (!find_fetched(peeker, address, size))
		peeker_want(peeker, address, size);
}

const uint8_t *peeker_get(struct peeker *peeker, uint64_t address, size_t size, size_t before)
{
	const uint8_t *bytes = find_in_stack(peeker, address, size) ?: find(peeker, address, size);

	if (bytes)
		return bytes;
	before = MINIMUM(before, address % SMALLEST_PAGE);
	if (!has_room(peeker, before + size))
		peeker_forget(peeker);
	peeker_want(peeker, address - before, before + size);
	return find(peeker, address, size);
}
