#include "base/arena.h"

#include <string.h>

enum { SMALLEST_CHUNK = 1024, LARGE_CHUNK = 256 * 1024, HUGE_PAGE = 2 << 20 };

struct arena_chunk {
	struct arena_chunk *previous;
	uint64_t bytes[];
};

static void add_chunk(struct arena *arena, size_t needed)
{
	size_t usual = arena->size >= HUGE_PAGE ? HUGE_PAGE - sizeof(struct arena_chunk) :
						  MINIMUM(arena->size + SMALLEST_CHUNK, (size_t)LARGE_CHUNK);
	size_t size = MAXIMUM(needed, usual);
	struct arena_chunk *chunk = allocate_to_fill(sizeof(*chunk) + size);

	chunk->previous = arena->chunks;
	arena->chunks = chunk;
	arena->next = (char *)chunk->bytes;
	arena->end = arena->next + size;
	arena->size += size;
}

static void *take(struct arena *arena, size_t size)
{
	size = ALIGN_UP(size, 8);
	if (!arena->next || size > (size_t)(arena->end - arena->next))
		add_chunk(arena, size);
	arena->next += size;
	return arena->next - size;
}

void *arena_allocate(struct arena *arena, size_t size)
{
	return memset(take(arena, size), 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = take(arena, size);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_copy_text(struct arena *arena, const char *text, size_t length)
{
	char *copy = take(arena, length + 1);

	if (length)
		memcpy(copy, text, length);
	copy[length] = '\0';
	return copy;
}

char *arena_copy_string(struct arena *arena, const char *text)
{
	return arena_copy_text(arena, text, strlen(text));
}

void arena_clear(struct arena *arena)
{
	if (!arena->chunks)
		return;
	if (arena->chunks->previous)
		arena_deinit(&(struct arena){ .chunks = TAKE(arena->chunks->previous) });
	arena->next = (char *)arena->chunks->bytes;
	arena->size = (size_t)(arena->end - arena->next);
}

void arena_deinit(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->previous;
		free(chunk);
	}
	*arena = (struct arena){ 0 };
}
