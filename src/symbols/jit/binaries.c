#include "symbols/jit/binaries.h"

#include "symbols/jit/lines.h"
#include "symbols/jit/locate.h"
#include "symbols/jit/map.h"
#include "symbols/private.h"

static struct error *load_map(struct binary_store *store, const struct binary_identity *identity,
			      struct symbol_table *symbols, UNUSED void **state)
{
	AUTO_FREE char *path = NULL;

	TRY(jit_map_locate(store, identity->pid, identity->birth, &path));
	TRY(error_append(jit_map_read(path, symbols), "; " JIT_HOW_TO_NAME));
	jit_map_mark_overlaps(symbols);
	return NULL;
}

const struct binary_supplier jit_map_supplier = { .load = load_map };

static struct error *load_dump(UNUSED struct binary_store *store,
			       UNUSED const struct binary_identity *identity, struct symbol_table *symbols,
			       void **state)
{
	const struct jit_dump *dump = *state;

	symbol_table_reserve(symbols, dump->codes.count);
	VECTOR_FOR_EACH (code, &dump->codes)
		symbol_table_add(symbols, code->offset, code->size, code->name, STB_GLOBAL, true);
	return NULL;
}

static bool read_dump(void *dump, uint64_t offset, size_t size, void *out)
{
	return !error_discard(jit_dump_read_bytes(dump, offset, size, out));
}

static size_t find_source_in_dump(void *dump, uint64_t offset, struct source_frame frames[SOURCE_MOST_FRAMES])
{
	return jit_dump_find_source(dump, offset, frames);
}

static const struct binary_supplier dump_supplier = {
	.load = load_dump,
	.read = read_dump,
	.find_source = find_source_in_dump,
};

struct binary *jit_dump_binary(struct binary_store *store, struct jit_dump *dump, const char *name,
			       const struct file_facts *facts)
{
	struct binary_identity identity = {
		.kind = BINARY_JIT_DUMP,
		.path = name,
		.facts = *facts,
		.supplier = &dump_supplier,
		.supplier_argument = dump,
	};

	return binary_store_get(store, &identity);
}

struct jit_dump *jit_dump_of(struct binary *binary)
{
	return binary->identity.supplier == &dump_supplier ? binary->identity.supplier_argument : NULL;
}
