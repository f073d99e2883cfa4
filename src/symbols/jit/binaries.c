#include "symbols/jit/binaries.h"

#include "symbols/jit/lines.h"
#include "symbols/jit/locate.h"
#include "symbols/jit/map.h"
#include "symbols/private.h"

enum { MOST_GENERATIONS = 8 };

static struct error *read_map(struct binary_store *store, const struct binary_identity *identity,
			      struct symbol_table *lines)
{
	AUTO_FREE char *path = NULL;

	TRY(jit_map_locate(store, identity->pid, identity->birth, &path));
	return error_append(jit_map_read(path, lines), "; " JIT_HOW_TO_NAME);
}

static int compare_overlap(const void *wanted, const void *item)
{
	const struct symbol *a = wanted, *b = item;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

/* After a fork, parent and child each fill the same free addresses with their own code. */
static void add_inherited_lines(struct binary_store *store, const struct binary *parent,
				struct symbol_table *lines)
{
	CLEANUP(symbol_table_deinit) struct symbol_table older = { 0 }, taken = { 0 };

	error_discard(read_map(store, &parent->identity, &older));
	VECTOR_FOR_EACH (line, &lines->symbols)
		VECTOR_PUSH(&taken.symbols, *line);
	jit_map_mark_overlaps(&taken);
	VECTOR_FOR_EACH (line, &older.symbols)
		if (!taken.symbols.count ||
		    !bsearch(line, taken.symbols.items, taken.symbols.count, sizeof(*line), compare_overlap))
			symbol_table_add(lines, line->start, line->end - line->start,
					 arena_copy_string(&lines->names, line->raw_name), STB_GLOBAL, true);
}

static struct error *load_map(struct binary_store *store, const struct binary_identity *identity,
			      struct symbol_table *symbols, UNUSED void **state)
{
	const struct binary *parent = identity->supplier_argument;

	TRY(read_map(store, identity, symbols));
	for (unsigned i = 0; parent && i < MOST_GENERATIONS; i++, parent = parent->identity.supplier_argument)
		add_inherited_lines(store, parent, symbols);
	jit_map_mark_overlaps(symbols);
	return NULL;
}

struct binary *jit_map_binary(struct binary_store *store, int32_t pid, uint64_t birth,
			      struct binary *inherited)
{
	static const struct binary_supplier supplier = { .load = load_map };
	AUTO_FREE char *path = jit_map_path(pid);
	struct binary_identity identity = {
		.kind = BINARY_JIT_MAP,
		.path = path,
		.pid = pid,
		.birth = birth,
		.supplier = &supplier,
		.supplier_argument = inherited,
	};

	return binary_store_get(store, &identity);
}

bool jit_map_exists(struct binary_store *store, int32_t pid, uint64_t birth)
{
	AUTO_FREE char *path = NULL;

	return !error_discard(jit_map_locate(store, pid, birth, &path));
}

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
	const struct jit_code *code = jit_dump_find(dump, offset);

	return !(code && code->is_interpreted) &&
	       !error_discard(jit_dump_read_bytes(dump, offset, size, out));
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
