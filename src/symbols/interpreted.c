#include "symbols/interpreted.h"

#include "perfdata/interpreted.h"
#include "symbols/private.h"

struct source_binary {
	const char *path;
	pthread_mutex_t lock;
	VECTOR(struct symbol *) functions; /* by offset */
	struct hash_table by_name; /* the names are pooled, so their addresses are the keys */
};

static struct error *load(UNUSED struct binary_store *store, const struct binary_identity *identity,
			  UNUSED struct symbol_table *symbols, void **state)
{
	struct source_binary *source = *state = NEW(struct source_binary);

	source->path = identity->path;
	pthread_mutex_init(&source->lock, NULL);
	return NULL;
}

static void unload(void *state)
{
	struct source_binary *source = state;

	hash_table_deinit_freeing(&source->by_name);
	VECTOR_DEINIT(&source->functions);
	pthread_mutex_destroy(&source->lock);
	free(source);
}

static const struct symbol *find_symbol(void *state, uint64_t offset)
{
	struct source_binary *source = state;
	uint64_t index = offset / INTERPRETED_FUNCTION_BYTES;
	HOLD_LOCK(&source->lock);

	return index < source->functions.count ? source->functions.items[index] : NULL;
}

static size_t find_source(void *state, uint64_t offset, struct source_frame frames[SOURCE_MOST_FRAMES])
{
	const struct source_binary *source = state;

	frames[0] = (struct source_frame){ .file = source->path, .line = interpreted_line(offset) };
	return 1;
}

static const struct binary_supplier supplier = {
	.load = load,
	.find_symbol = find_symbol,
	.find_source = find_source,
	.unload = unload,
};

static const struct symbol *intern(struct source_binary *source, const char *name)
{
	HOLD_LOCK(&source->lock);
	struct symbol *symbol = hash_table_get(&source->by_name, (uintptr_t)name);
	uint64_t start = source->functions.count * INTERPRETED_FUNCTION_BYTES;

	if (symbol)
		return symbol;
	symbol = NEW(struct symbol);
	*symbol = (struct symbol){ .start = start,
				   .end = start + INTERPRETED_FUNCTION_BYTES,
				   .raw_name = name,
				   .binding = STB_GLOBAL,
				   .is_code = true,
				   .shown_name = name };
	hash_table_add(&source->by_name, (uintptr_t)name, symbol);
	VECTOR_PUSH(&source->functions, symbol);
	return symbol;
}

struct binary *interpreted_add_function(struct binary_store *store, const char *path, const char *name,
					uint64_t *offset)
{
	struct binary *binary = binary_store_get(
		store,
		&(struct binary_identity){ .kind = BINARY_INTERPRETED, .path = path, .supplier = &supplier });

	binary_need(binary, PART_SYMBOLS);
	*offset = intern(binary->supplier_state, string_pool_add(&store->strings, name, strlen(name)))->start;
	return binary;
}
