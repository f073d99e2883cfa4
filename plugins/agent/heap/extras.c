/*
 * Stands in for the functions that jemalloc, tcmalloc and mimalloc have beside malloc. Programs mix them with malloc
 * and free. They also test for them by weak references, so we must not export these names: where the allocator has
 * one, its uses are diverted.
 *
 * Every form takes at most three words, and ignores any more.
 */
#include <dlfcn.h>

#include "heap.h"

/* clang-format off */
#define EACH_OBTAINING(DO) DO(mallocx) DO(tc_malloc) DO(tc_new) DO(tc_newarray) DO(mi_malloc) DO(mi_zalloc)
#define EACH_RESIZING(DO) DO(rallocx) DO(tc_realloc) DO(mi_realloc)
#define EACH_RELEASING(DO) \
	DO(free_sized) DO(free_aligned_sized) DO(dallocx) DO(sdallocx) \
	DO(tc_free) DO(tc_free_sized) DO(tc_cfree) DO(tc_delete) DO(tc_delete_sized) DO(tc_deletearray) \
	DO(tc_deletearray_sized) DO(mi_free) DO(mi_free_size) DO(mi_free_aligned) DO(mi_free_size_aligned)
/* clang-format on */

#define DEFINE_OBTAINING(name)                                               \
	static void *(*real_##name)(size_t, uintptr_t);                      \
	static void *own_##name(size_t size, uintptr_t second)               \
	{                                                                    \
		if (heap_passes_over(size))                                  \
			return real_##name(size, second);                    \
		return heap_sample(real_##name(size, second), size, CALLER); \
	}
#define DEFINE_RESIZING(name)                                                \
	static resizing_function *real_##name;                               \
	static void *own_##name(void *block, size_t size, uintptr_t third)   \
	{                                                                    \
		return heap_resize(real_##name, block, size, third, CALLER); \
	}
#define DEFINE_RELEASING(name)                                                 \
	static void (*real_##name)(void *, uintptr_t, uintptr_t);              \
	static void own_##name(void *block, uintptr_t second, uintptr_t third) \
	{                                                                      \
		if (blocks_may_hold(block))                                    \
			heap_release(block);                                   \
		real_##name(block, second, third);                             \
	}

EACH_OBTAINING(DEFINE_OBTAINING)
EACH_RESIZING(DEFINE_RESIZING)
EACH_RELEASING(DEFINE_RELEASING)

static void take_over(const char *name, void **real, const void *own)
{
	*real = dlsym(RTLD_DEFAULT, name);
	if (code_range_holds(allocator_code, (uintptr_t)*real))
		binding_divert(name, own);
}

void extras_prepare(void)
{
	if (!allocator_code.size)
		return;
#define TAKE_OVER(name) take_over(#name, (void **)&real_##name, own_##name);
	EACH_OBTAINING(TAKE_OVER)
	EACH_RESIZING(TAKE_OVER)
	EACH_RELEASING(TAKE_OVER)
}
