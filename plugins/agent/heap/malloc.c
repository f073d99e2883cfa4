/* Stands in for malloc and its relatives. The C library's other functions, Rust and Fortran all come through these. */
#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <malloc.h>

#include "heap.h"

struct code_range allocator_code;

static void find_and_free(void *block);

static struct {
	void *(*malloc)(size_t), *(*valloc)(size_t), *(*pvalloc)(size_t);
	void *(*calloc)(size_t, size_t), *(*memalign)(size_t, size_t), *(*aligned_alloc)(size_t, size_t);
	resizing_function *realloc;
	int (*posix_memalign)(void **, size_t, size_t);
	size_t (*usable_size)(void *);
	void (*free)(void *);
	atomic_bool are_found;
} next = { .free = find_and_free };

static THREAD_LOCAL bool is_finding;

static int find_file(struct dl_phdr_info *file, UNUSED size_t size, void *context)
{
	struct code_range *wanted = context;
	uint64_t start = UINT64_MAX, end = 0;

	for (const ElfW(Phdr) *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum;
	     segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		start = MINIMUM(start, file->dlpi_addr + segment->p_vaddr);
		end = MAXIMUM(end, file->dlpi_addr + segment->p_vaddr + segment->p_memsz);
	}
	if (wanted->start < start || wanted->start >= end)
		return 0;
	*wanted = (struct code_range){ start, end - start };
	return 1;
}

struct code_range code_range_of_file(const void *address)
{
	struct code_range range = { (uintptr_t)address };

	dl_iterate_phdr(find_file, &range);
	return range;
}

/* Before glibc 2.34 dlsym allocates, but does without if it gets nothing. */
bool allocator_find(void)
{
	if (next.are_found || is_finding)
		return next.are_found;
	is_finding = true;
	next.malloc = dlsym(RTLD_NEXT, "malloc");
	next.calloc = dlsym(RTLD_NEXT, "calloc");
	next.realloc = dlsym(RTLD_NEXT, "realloc");
	next.valloc = dlsym(RTLD_NEXT, "valloc");
	next.pvalloc = dlsym(RTLD_NEXT, "pvalloc");
	next.memalign = dlsym(RTLD_NEXT, "memalign");
	next.aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc");
	next.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
	next.usable_size = dlsym(RTLD_NEXT, "malloc_usable_size");
	next.free = dlsym(RTLD_NEXT, "free");
	mappings_find();

	struct code_range file = code_range_of_file(next.malloc);
	if (!code_range_holds(file, (uintptr_t)gnu_get_libc_version()))
		allocator_code = file;
	next.are_found = true;
	is_finding = false;
	return true;
}

static void find_and_free(void *block)
{
	if (allocator_find())
		next.free(block);
}

/* A thread passes over nothing until it has been the slow way, so the quick way need not look for the functions. */
#define DEFINE_ALLOCATOR(name, parameters, arguments, bytes)                                      \
	static __attribute__((noinline)) void *sample_##name(UNPACK parameters, uintptr_t caller) \
	{                                                                                         \
		return allocator_find() ? heap_sample(next.name arguments, bytes, caller) : NULL; \
	}                                                                                         \
	EXPORTED void *name parameters                                                            \
	{                                                                                         \
		if (heap_passes_over(bytes))                                                      \
			return next.name arguments;                                               \
		return sample_##name(UNPACK arguments, CALLER);                                   \
	}

/* The C library's headers have other names for the parameters. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

DEFINE_ALLOCATOR(malloc, (size_t size), (size), size)
DEFINE_ALLOCATOR(valloc, (size_t size), (size), size)
DEFINE_ALLOCATOR(pvalloc, (size_t size), (size), size)
DEFINE_ALLOCATOR(calloc, (size_t count, size_t size), (count, size), (count * size))
DEFINE_ALLOCATOR(memalign, (size_t alignment, size_t size), (alignment, size), size)
DEFINE_ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)

EXPORTED int posix_memalign(void **out, size_t alignment, size_t size)
{
	if (heap_passes_over(size))
		return next.posix_memalign(out, alignment, size);
	if (!allocator_find())
		return ENOMEM;
	int code = next.posix_memalign(out, alignment, size);

	heap_sample(code ? NULL : *out, size, CALLER);
	return code;
}

void *heap_resize(resizing_function *resize, void *old, size_t size, uintptr_t third, uintptr_t caller)
{
	bool was_sampled = blocks_may_hold(old) && heap_release(old), is_passed_over = heap_passes_over(size);

	if (is_passed_over && !was_sampled)
		return resize(old, size, third);
	void *block = resize(old, size, third);

	if (!block && size && was_sampled)
		heap_keep(old, next.usable_size(old));
	return is_passed_over ? block : heap_sample(block, size, caller);
}

EXPORTED void *realloc(void *old, size_t size)
{
	return next.are_found || allocator_find() ? heap_resize(next.realloc, old, size, 0, CALLER) : NULL;
}

static __attribute__((noinline)) void release_and_free(void *block)
{
	heap_release(block);
	next.free(block);
}

EXPORTED void free(void *block)
{
	if (blocks_may_hold(block))
		release_and_free(block);
	else
		next.free(block);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
