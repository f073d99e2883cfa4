/*
 * Reads memory that may be unmapped or changing, in another process or in this one. The kernel does the copying,
 * so a wild pointer is an ordinary failure. A system call costs as much as fifteen more pieces in it, so ask
 * for many pieces and then fetch them together. Safe in a signal handler, and also part of the agent.
 */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include "base/bytes.h"
#include "base/memory.h"

enum { PEEK_MOST_PIECES = 1024, PEEK_BYTES = 128 * 1024, SMALLEST_PAGE = 4096 };

/* Set the first two or three, and leave the rest zero. */
struct peeker {
	pid_t pid;
	bool is_own; /* the process is the one that calls */
	struct span stack; /* optional: own memory that can be read as it is */

	uint32_t count, fetched, used, cursor;
	struct iovec pieces[PEEK_MOST_PIECES];
	uint32_t starts[PEEK_MOST_PIECES];
	uint8_t bytes[PEEK_BYTES];
};

/* Drops all pieces, so that what is read next is fresh. */
void peeker_forget(struct peeker *peeker);

/* Asks for a piece, unless there is no room. It is fetched with the others by the next peeker_get. */
void peeker_want(struct peeker *peeker, uint64_t address, size_t size);

/* The same, unless it has been fetched already. */
void peeker_need(struct peeker *peeker, uint64_t address, size_t size);

/*
 * Returns the bytes, which last until the next call, or NULL. Unless they were asked for it reads them now,
 * and with them up to `before` bytes that lie below in the same page.
 */
const uint8_t *peeker_get(struct peeker *peeker, uint64_t address, size_t size, size_t before);

/* Copies afresh, and returns how many bytes could be read. */
size_t peeker_copy(const struct peeker *peeker, uint64_t address, size_t size, void *out);

/* How many bytes from the address on are surely as readable as the first. */
static inline size_t bytes_left_in_page(uint64_t address)
{
	return SMALLEST_PAGE - address % SMALLEST_PAGE;
}
