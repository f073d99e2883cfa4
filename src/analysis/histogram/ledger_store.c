#include "analysis/histogram/ledger_store.h"

struct ledger_store *ledger_store_begin(struct ledger *ledger)
{
	struct ledger_store *store = NEW(struct ledger_store);

	store->options = &ledger->options;
	store->references = 1;
	VECTOR_PUSH(&ledger->stores, store);
	return store;
}

struct ledger_store *ledger_store_retain_current(struct ledger *ledger)
{
	struct ledger_store *store = VECTOR_LAST(&ledger->stores);

	store->references++;
	return store;
}

void ledger_store_destroy(struct ledger_store *store)
{
	arena_deinit(&store->arena);
	string_pool_deinit(&store->texts);
	hash_table_deinit(&store->places);
	hash_table_deinit(&store->functions);
	hash_table_deinit(&store->paths);
	hash_table_deinit(&store->rows_by_content);
	VECTOR_DEINIT(&store->rows);
	VECTOR_DEINIT(&store->counts);
	VECTOR_DEINIT(&store->order);
	free(store);
}

void ledger_store_release(struct ledger *ledger, struct ledger_store *store)
{
	size_t kept = 0;

	if (--store->references)
		return;
	VECTOR_FOR_EACH (other, &ledger->stores)
		if (*other != store)
			ledger->stores.items[kept++] = *other;
	ledger->stores.count = kept;
	ledger_store_destroy(store);
}

static uint64_t function_start(const struct place *place)
{
	return place->symbol ? place->symbol->start : 0;
}

static bool same_function(const void *first, const void *second)
{
	const struct place *a = first, *b = second;

	return a->name == b->name && a->binary_name == b->binary_name && a->is_inlined == b->is_inlined &&
	       function_start(a) == function_start(b) && a->address == b->address &&
	       (a->name || a->offset == b->offset);
}

static bool same_place(const void *first, const void *second)
{
	const struct place *a = first, *b = second;

	return same_function(a, b) && a->offset == b->offset && a->binary == b->binary &&
	       a->symbol == b->symbol && a->cpu_mode == b->cpu_mode && a->mapping_size == b->mapping_size &&
	       a->source_offset == b->source_offset && a->inline_depth == b->inline_depth &&
	       a->is_filtered == b->is_filtered;
}

static bool name_matches(const regex_t *pattern, const char *name)
{
	return pattern && name && regexec(pattern, name, 0, NULL, 0) == 0;
}

static void assign_function(struct ledger_store *store, uint64_t hash, struct place *place)
{
	const struct place *sibling = hash_table_find(&store->functions, hash, same_function, place);

	if (sibling) {
		place->function = sibling->function;
		place->is_parent = sibling->is_parent;
		place->hides_callees = sibling->hides_callees;
		return;
	}
	place->function = (uint32_t)store->functions.count;
	place->is_parent = name_matches(store->options->parent, place->name);
	place->hides_callees = name_matches(store->options->ignored_callees, place->name);
	hash_table_add(&store->functions, hash, place);
}

static const char *pool_name(struct ledger_store *store, const char *name)
{
	return name ? string_pool_add_string(&store->texts, name) : NULL;
}

const struct place *ledger_store_place(struct ledger_store *store, struct place place)
{
	place.binary_name = pool_name(store, place.binary_name);
	place.name = pool_name(store, place.name);
	if (place.name)
		place.address = 0;
	if (place.name && store->options->forgets_addresses) {
		place.offset = place.source_offset = function_start(&place);
		place.mapping_size = place.inline_depth = 0;
	}
	if (store->options->symbol_part && !(place.name && strstr(place.name, store->options->symbol_part)))
		place.is_filtered = true;

	uint64_t function_hash = hash_pointer(hash_pointer(place.address, place.name), place.binary_name);

	function_hash = hash_combine(function_hash, place.name ? function_start(&place) : place.offset);
	uint64_t hash = hash_pointer(
		hash_combine(hash_combine(function_hash, place.offset), place.mapping_size), place.binary);
	struct place *kept = hash_table_find(&store->places, hash, same_place, &place);

	if (kept)
		return kept;
	kept = arena_copy(&store->arena, &place, sizeof(place));
	kept->number = (uint32_t)store->places.count;
	assign_function(store, function_hash, kept);
	hash_table_add(&store->places, hash, kept);
	return kept;
}

struct wanted_path {
	const struct place *const *places;
	uint32_t count;
};

static bool same_path(const void *value, const void *wanted_path)
{
	const struct call_path *path = value;
	const struct wanted_path *wanted = wanted_path;

	return path->count == wanted->count &&
	       memcmp(path->places, wanted->places, path->count * sizeof(*path->places)) == 0;
}

const struct call_path *ledger_store_path(struct ledger_store *store, const struct place *const *places,
					  uint32_t count)
{
	if (!count)
		return NULL;
	for (uint32_t i = count - 1; store->options->ignored_callees && i > 0; i--)
		if (places[i]->hides_callees)
			return ledger_store_path(store, places + i, count - i);

	struct wanted_path wanted = { places, count };
	size_t size = count * sizeof(*places);
	uint64_t hash = hash_bytes(0, places, size);
	struct call_path *path = hash_table_find(&store->paths, hash, same_path, &wanted);

	if (path)
		return path;
	path = arena_allocate(&store->arena, sizeof(*path) + size);
	path->count = count;
	memcpy(path->places, places, size);
	hash_table_add(&store->paths, hash, path);
	return path;
}

const struct ledger_row *ledger_store_row(struct ledger_store *store, const struct ledger_row *row)
{
	struct wanted_row wanted = { row, (unsigned)__builtin_popcount(store->options->details) };
	uint64_t hash = ledger_row_hash(row, wanted.detail_count);
	struct ledger_row *kept = hash_table_find(&store->rows_by_content, hash, ledger_row_matches, &wanted);

	if (kept)
		return kept;
	kept = arena_copy(&store->arena, row, sizeof(*row) + wanted.detail_count * sizeof(*row->details));
	kept->number = (uint32_t)store->rows.count;
	if (store->options->requires_parent && !ledger_row_parent(row))
		kept->is_filtered = true;
	VECTOR_PUSH(&store->rows, kept);
	VECTOR_RESIZE(&store->counts, store->rows.count);
	hash_table_add(&store->rows_by_content, hash, kept);
	return kept;
}

static const struct call_path *import_path(struct ledger_store *store, const struct call_path *path)
{
	AUTO_FREE const struct place **places = NEW_ARRAY(const struct place *, path->count);

	for (uint32_t i = 0; i < path->count; i++)
		places[i] = ledger_store_place(store, *path->places[i]);
	return ledger_store_path(store, places, path->count);
}

const struct ledger_row *ledger_store_import(struct ledger_store *store, const struct ledger_row *row)
{
	union row_probe probe = { .row = *row };
	unsigned count = 0;

	probe.row.place = ledger_store_place(store, *row->place);
	probe.row.path = row->path ? import_path(store, row->path) : NULL;
	for (unsigned detail = 0; detail < DETAIL_LIMIT; detail++) {
		if (!(store->options->details >> detail & 1))
			continue;
		union detail_value value = row->details[count];

		if (detail == DETAIL_RAW || detail == DETAIL_TRACE_TEXT)
			value.bytes = string_pool_add(&store->texts, value.bytes, pooled_length(value.bytes));
		else if (detail == DETAIL_BRANCH_SOURCE || detail == DETAIL_DATA_PLACE)
			value.place = ledger_store_place(store, *value.place);
		probe.row.details[count++] = value;
	}
	return ledger_store_row(store, &probe.row);
}
