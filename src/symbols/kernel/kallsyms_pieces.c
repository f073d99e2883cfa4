#include "symbols/kernel/kallsyms_pieces.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/parallel.h"

enum { SHORTEST_FILE = 512 * 1024, PIECE_BYTES = 32 * 1024, PROBE_BYTES = 1024 };

/* Whole lines. No address has symbols in two pieces. */
struct piece {
	uint64_t first_address;
	size_t offset, size;
	_Atomic bool is_parsed;
	struct symbol_table table;
};

struct kallsyms_pieces {
	int descriptor;
	uint64_t distance;
	pthread_mutex_t lock; /* guards the parsing */
	VECTOR(struct piece) all;
	struct piece whole;
};

/* Looks near the offset for a line whose address is above the one before. Returns false among the modules. */
static bool find_cut(int descriptor, size_t offset, struct piece *out)
{
	CLEANUP(kallsyms_deinit) struct kallsyms probe = { 0 };
	const char *text = kallsyms_read_part(&probe, descriptor, offset, PROBE_BYTES, NULL);
	const struct symbol *symbols = probe.core.symbols.items;

	if (!text || probe.modules.count)
		return false;
	/* The first and the last line may be incomplete. */
	for (size_t i = 2; i + 1 < probe.core.symbols.count && !out->offset; i++) {
		const char *line = symbols[i].raw_name;

		if (symbols[i].start <= symbols[i - 1].start)
			continue;
		while (line[-1])
			line--;
		*out = (struct piece){ symbols[i].start, offset + (size_t)(line - text) };
	}
	return true;
}

/* Returns false if the addresses do not rise from cut to cut. The last piece has the modules. */
static bool cut_into_pieces(struct kallsyms_pieces *pieces)
{
	VECTOR_PUSH(&pieces->all, pieces->whole);
	for (size_t offset = PIECE_BYTES; offset + PROBE_BYTES < pieces->whole.size; offset += PIECE_BYTES) {
		struct piece next = { 0 }, *last = &VECTOR_LAST(&pieces->all);

		if (!find_cut(pieces->descriptor, offset, &next))
			break;
		if (!next.offset)
			continue;
		if (next.first_address <= last->first_address)
			return false;
		last->size = next.offset - last->offset;
		next.size = pieces->whole.size - next.offset;
		VECTOR_PUSH(&pieces->all, next);
	}
	return pieces->all.count > 1;
}

static bool read_piece(const struct kallsyms_pieces *pieces, const struct piece *piece, const char *reference,
		       struct kallsyms *list)
{
	return kallsyms_read_part(list, pieces->descriptor, piece->offset, piece->size, reference);
}

static bool prepare(struct kallsyms_pieces *pieces, struct kallsyms *list, const char *path,
		    const char *reference)
{
	struct stat status;

	if (error_discard(file_open_regular(path, &pieces->descriptor)) ||
	    fstat(pieces->descriptor, &status) || status.st_size < SHORTEST_FILE ||
	    status.st_size > KALLSYMS_MOST_BYTES)
		return false;
	pieces->whole.size = (size_t)status.st_size;
	return cut_into_pieces(pieces) && read_piece(pieces, pieces->all.items, reference, list) &&
	       list->reference_address && !list->modules.count &&
	       read_piece(pieces, &VECTOR_LAST(&pieces->all), reference, list);
}

struct kallsyms_pieces *kallsyms_pieces_open(struct kallsyms *list, const char *path, const char *reference)
{
	struct kallsyms_pieces *pieces = NEW(struct kallsyms_pieces);

	pieces->descriptor = -1;
	pthread_mutex_init(&pieces->lock, NULL);
	if (!prepare(pieces, list, path, reference)) {
		kallsyms_deinit(list);
		kallsyms_pieces_destroy(pieces);
		return NULL;
	}
	VECTOR_DEINIT(&list->core.symbols);
	list->path = arena_copy_string(&list->core.names, path);
	return pieces;
}

void kallsyms_pieces_destroy(struct kallsyms_pieces *pieces)
{
	if (!pieces)
		return;
	VECTOR_FOR_EACH (piece, &pieces->all)
		symbol_table_deinit(&piece->table);
	VECTOR_DEINIT(&pieces->all);
	symbol_table_deinit(&pieces->whole.table);
	pthread_mutex_destroy(&pieces->lock);
	descriptor_close(&pieces->descriptor);
	free(pieces);
}

void kallsyms_pieces_move(struct kallsyms_pieces *pieces, uint64_t distance)
{
	pieces->distance = distance;
}

/* `next` is the piece that follows, or NULL. */
static const struct symbol_table *table_of(struct kallsyms_pieces *pieces, struct piece *piece,
					   const struct piece *next)
{
	if (piece->is_parsed)
		return &piece->table;
	CLEANUP(kallsyms_deinit) struct kallsyms list = { 0 };
	HOLD_LOCK(&pieces->lock);

	if (!piece->is_parsed && read_piece(pieces, piece, NULL, &list)) {
		struct symbol_table *table = &piece->table;

		*table = list.core;
		list.core = (struct symbol_table){ 0 };
		/* A stand-in for the next piece's first symbol, up to which the last one here reaches. */
		if (next)
			symbol_table_add(table, next->first_address, 0, "", 0, false);
		kallsyms_finish_table(table, pieces->distance);
	}
	piece->is_parsed = true;
	return &piece->table;
}

const struct symbol *kallsyms_pieces_find(struct kallsyms_pieces *pieces, uint64_t address)
{
	struct piece *all = pieces->all.items;
	size_t low = 1, high = pieces->all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].first_address <= address - pieces->distance)
			low = middle + 1;
		else
			high = middle;
	}
	return symbol_table_find(table_of(pieces, &all[low - 1], low < pieces->all.count ? &all[low] : NULL),
				 address);
}

const struct symbol_table *kallsyms_pieces_whole(struct kallsyms_pieces *pieces)
{
	return table_of(pieces, &pieces->whole, NULL);
}
