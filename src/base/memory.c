#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14 */
#endif

enum { PAGE = 4096, MANY_PAGES = 16 * PAGE, HUGE_PAGE = 2 << 20 };

static void *checked(void *memory)
{
	if (memory)
		return memory;
	fputs("brisk: out of memory; raise the limit, or take less at once, as with a filter\n", stderr);
	quick_exit(1);
}

void *allocate(size_t size)
{
	return checked(malloc(size ? size : 1));
}

/* One call gives a run of pages for two thirds of what their faults would cost. */
static void *with_pages(char *memory, size_t size)
{
	size_t before = (uintptr_t)memory % PAGE;

	if (size >= MANY_PAGES && size < HUGE_PAGE)
		madvise(memory - before, before + size, MADV_POPULATE_WRITE);
	return memory;
}

void *allocate_to_fill(size_t size)
{
	void *memory;

	if (size < HUGE_PAGE || posix_memalign(&memory, HUGE_PAGE, size))
		return with_pages(allocate(size), size);
	madvise(memory, size - size % HUGE_PAGE, MADV_HUGEPAGE);
	return memory;
}

void *allocate_zeroed(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

void *reallocate_to_fill(void *memory, size_t count, size_t size)
{
	char *grown = reallocate(memory, count, size);
	size_t before = (uintptr_t)grown % PAGE;

	if (count * size >= HUGE_PAGE)
		madvise(grown - before, before + count * size, MADV_HUGEPAGE);
	return with_pages(grown, count * size);
}

void *copy_bytes(const void *bytes, size_t size)
{
	void *copy = allocate(size);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *copy_string(const char *text)
{
	return checked(strdup(text));
}

char *copy_string_part(const char *text, size_t most)
{
	return checked(strndup(text, most));
}

char *format_string_v(const char *format, va_list arguments)
{
	char *text;

	return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *format_string(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = format_string_v(format, arguments);

	va_end(arguments);
	return text;
}
