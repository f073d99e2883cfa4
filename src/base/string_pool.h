/*
 * Keeps one copy of each string, so that equal strings have equal pointers, and numbers them from
 * 0 in order of arrival. A zeroed pool is empty. Not thread-safe.
 */
#pragma once

#include "base/arena.h"
#include "base/hash_table.h"
#include "base/vector.h"

struct string_pool {
	struct arena arena;
	struct hash_table table;
	VECTOR(const char *) strings; /* by number */
};

struct pooled_string {
	uint32_t number;
	uint32_t length;
	char text[];
};

/* The result ends in a NUL and lives as long as the pool. */
const char *string_pool_add(struct string_pool *pool, const char *text, size_t length);
const char *string_pool_add_string(struct string_pool *pool, const char *text);
/* Returns NULL if the string was never added. */
const char *string_pool_find(const struct string_pool *pool, const char *text, size_t length);
void string_pool_deinit(struct string_pool *pool);

static inline uint32_t pooled_number(const char *pooled)
{
	return CONTAINER_OF(pooled, const struct pooled_string, text)->number;
}

static inline uint32_t pooled_length(const char *pooled)
{
	return CONTAINER_OF(pooled, const struct pooled_string, text)->length;
}
