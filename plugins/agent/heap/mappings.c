/* Stands in for mmap and its relatives. They are slow and seldom called, so every call is told. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "heap.h"

/* It has two names, of which the headers would let us define only one. */
EXPORTED void *map_memory(void *start, size_t size, int protection, int flags, int file,
			  off_t offset) __asm__("mmap");
EXPORTED __typeof__(map_memory) map_memory_64 __asm__("mmap64") __attribute__((alias("mmap")));

/* Another library may stand in for them too, as those for fast networks do. */
static struct {
	__typeof__(&map_memory) map;
	__typeof__(&munmap) unmap;
	__typeof__(&mremap) move;
} next;

void mappings_find(void)
{
	next.map = dlsym(RTLD_NEXT, "mmap");
	next.unmap = dlsym(RTLD_NEXT, "munmap");
	next.move = dlsym(RTLD_NEXT, "mremap");
}

static bool is_programs(uintptr_t caller)
{
	return allocator_find() && !code_range_holds(allocator_code, caller);
}

static bool is_aligned(const void *start)
{
	return (uintptr_t)start % (size_t)getpagesize() == 0;
}

/* Address space that cannot be written is only reserved. */
void *map_memory(void *start, size_t size, int protection, int flags, int file, off_t offset)
{
	bool is_told = is_programs(CALLER);

	if (!next.map) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		return (void *)syscall(SYS_mmap, start, size, protection, flags, file, offset);
	void *memory = next.map(start, size, protection, flags, file, offset);

	if (!is_told || memory == MAP_FAILED)
		return memory;
	if (flags & MAP_ANONYMOUS && protection & PROT_WRITE)
		heap_note_range(HEAP_MAP, memory, size);
	else if (flags & MAP_FIXED)
		heap_note_range(HEAP_UNMAP, memory, size);
	return memory;
}

/* The C library's headers have other names for the parameters. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED int munmap(void *start, size_t size)
{
	if (is_programs(CALLER) && is_aligned(start))
		heap_note_range(HEAP_UNMAP, start, size);
	return next.unmap ? next.unmap(start, size) : (int)syscall(SYS_munmap, start, size);
}

EXPORTED void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	bool is_told = is_programs(CALLER) && is_aligned(old);
	va_list rest;

	va_start(rest, flags);
	void *wanted = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;
	va_end(rest);

	if (!next.move) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		return (void *)syscall(SYS_mremap, old, old_size, size, flags, wanted);
	if (is_told)
		heap_note_range(HEAP_BEGIN_MOVE, old, old_size);
	void *memory = next.move(old, old_size, size, flags, wanted);

	if (is_told)
		heap_note_range(HEAP_END_MOVE, memory == MAP_FAILED ? old : memory,
				memory == MAP_FAILED ? old_size : size);
	return memory;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
