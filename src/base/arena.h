/* Many small allocations that are freed together. A zeroed arena is empty. Not thread-safe. */
#pragma once

#include "base/memory.h"

struct arena {
	struct arena_chunk *chunks;
	char *next, *end;
	size_t size; /* bytes taken from the system */
};

/* Memory is aligned to 8 bytes and zeroed. */
ALLOCATOR void *arena_allocate(struct arena *arena, size_t size);
ALLOCATOR void *arena_copy(struct arena *arena, const void *bytes, size_t size);
/* Copies `length` bytes and adds a NUL. */
ALLOCATOR char *arena_copy_text(struct arena *arena, const char *text, size_t length);
ALLOCATOR char *arena_copy_string(struct arena *arena, const char *text);
/* Frees everything, but keeps the room of the latest chunk. */
void arena_clear(struct arena *arena);
void arena_deinit(struct arena *arena);

#define ARENA_NEW(arena, type) ((type *)arena_allocate(arena, sizeof(type)))
#define ARENA_NEW_ARRAY(arena, type, count) ((type *)arena_allocate(arena, sizeof(type) * (count)))
