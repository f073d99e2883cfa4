#include "base/string_pool.h"

static bool has_text(const void *value, const void *wanted)
{
	const struct pooled_string *string = value;
	const struct span *text = wanted;

	return string->length == text->size && (!text->size || !memcmp(string->text, text->data, text->size));
}

static struct pooled_string *find(const struct string_pool *pool, uint64_t hash, const char *text,
				  size_t length)
{
	return hash_table_find(&pool->table, hash, has_text, &(struct span){ (const uint8_t *)text, length });
}

const char *string_pool_find(const struct string_pool *pool, const char *text, size_t length)
{
	const struct pooled_string *string = find(pool, hash_bytes(0, text, length), text, length);

	return string ? string->text : NULL;
}

const char *string_pool_add(struct string_pool *pool, const char *text, size_t length)
{
	uint64_t hash = hash_bytes(0, text, length);
	struct pooled_string *string = find(pool, hash, text, length);

	if (string)
		return string->text;
	string = arena_allocate(&pool->arena, sizeof(*string) + length + 1);
	string->number = (uint32_t)pool->strings.count;
	string->length = (uint32_t)length;
	if (length)
		memcpy(string->text, text, length);
	hash_table_add(&pool->table, hash, string);
	VECTOR_PUSH(&pool->strings, (const char *)string->text);
	return string->text;
}

const char *string_pool_add_string(struct string_pool *pool, const char *text)
{
	return string_pool_add(pool, text, strlen(text));
}

void string_pool_deinit(struct string_pool *pool)
{
	arena_deinit(&pool->arena);
	hash_table_deinit(&pool->table);
	VECTOR_DEINIT(&pool->strings);
}
