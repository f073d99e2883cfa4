/* Reads the calling thread's stack. Its pointer may be in a fiber's or a signal's stack, whose end we do not know. */
#include <pthread.h>
#include <string.h>

#include "agent.h"

enum {
	/* Below the main stack the kernel keeps more than this free, so a pointer this near its top is within it. */
	NEAR_BYTES = 128 * 1024,
};

static uintptr_t main_top;
/* The thread's own stack has been readable from here up to its top. */
static THREAD_LOCAL uintptr_t lowest_read;

void stack_prepare(const void *top)
{
	main_top = (uintptr_t)top;
}

/* The C library puts a thread's descriptor above its stack, and a page that cannot be read below. */
static uintptr_t thread_top(void)
{
	return (uintptr_t)pthread_self();
}

static bool reaches_thread_top(struct peeker *peeker, uintptr_t pointer)
{
	size_t size = thread_top() - pointer;

	if (size >= NEAR_BYTES)
		return false;
	if (lowest_read && pointer >= lowest_read)
		return true;
	peeker_forget(peeker);
	if (peeker_copy(peeker, pointer, size, peeker->bytes) != size)
		return false;
	lowest_read = pointer;
	return true;
}

struct span stack_find(struct lane *lane, uintptr_t pointer)
{
	const uint8_t *start = (const uint8_t *)pointer; /* NOLINT(performance-no-int-to-ptr) */

	_Static_assert((int)NEAR_BYTES <= PEEK_BYTES, "the peeker's bytes take the trial copy");
	if (main_top - pointer < NEAR_BYTES)
		return (struct span){ start, main_top - pointer };
	return reaches_thread_top(&lane->walk.peeker, pointer) ?
		       (struct span){ start, thread_top() - pointer } :
		       (struct span){ 0 };
}

uint32_t stack_copy(struct lane *lane, uintptr_t pointer, struct span known, size_t size, void *out)
{
	if (!known.size)
		return (uint32_t)peeker_copy(&lane->walk.peeker, pointer, size, out);
	memcpy(out, known.data, MINIMUM(size, known.size));
	return (uint32_t)MINIMUM(size, known.size);
}
