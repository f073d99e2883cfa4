/*
 * Allocation that does not fail: running out of memory ends the process with a message. So a size
 * or count from a file must be checked against the file's size, or a stated limit, beforehand.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* GCC takes a function that only prefetches for one without effect, and drops its calls, unless it has the asm. */
static inline void prefetch_line(const void *address)
{
	__builtin_prefetch(address);
	__asm__ volatile("");
}
#define UNUSED __attribute__((unused))
#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define ALIGN_UP(value, alignment) (((value) + (alignment)-1) / (alignment) * (alignment))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define ALLOCATOR MUST_USE __attribute__((returns_nonnull))

ALLOCATOR void *allocate(size_t size); /* not zeroed */
/* The same, for memory that will all be written. It gets huge pages, which take far fewer faults. */
ALLOCATOR void *allocate_to_fill(size_t size);
ALLOCATOR void *allocate_zeroed(size_t count, size_t size);
ALLOCATOR void *reallocate(void *memory, size_t count, size_t size);
/* The same for a table that is written from end to end. */
ALLOCATOR void *reallocate_to_fill(void *memory, size_t count, size_t size);
ALLOCATOR void *copy_bytes(const void *bytes, size_t size);
ALLOCATOR char *copy_string(const char *text);
ALLOCATOR char *copy_string_part(const char *text, size_t most);
ALLOCATOR PRINTF_LIKE(1) char *format_string(const char *format, ...);
ALLOCATOR __attribute__((format(printf, 1, 0))) char *format_string_v(const char *format, va_list arguments);

#define NEW(type) ((type *)allocate_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)allocate_zeroed(count, sizeof(type)))

/* Calls `function` with the variable's address when it leaves scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))

static inline void free_variable(void *variable)
{
	free(*(void **)variable);
}
#define AUTO_FREE CLEANUP(free_variable)

/* Moves a pointer out of a variable that has a cleanup. */
#define TAKE(variable)                                 \
	({                                             \
		__typeof__(variable) taken = variable; \
		(variable) = NULL;                     \
		taken;                                 \
	})
