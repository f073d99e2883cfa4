/*
 * A long, sorted copy of kallsyms, parsed only where addresses are looked up. Most profiles touch a
 * small part of the kernel, and parsing all of it would take a tenth of a quick report's time.
 */
#pragma once

#include "symbols/kernel/kallsyms.h"

struct kallsyms_pieces;

/*
 * Fills a zeroed list with the reference's address and the modules, but no other symbols. Returns NULL,
 * and leaves the list zeroed, if the file does not lend itself to this.
 */
struct kallsyms_pieces *kallsyms_pieces_open(struct kallsyms *list, const char *path, const char *reference);
void kallsyms_pieces_destroy(struct kallsyms_pieces *pieces);

/* Adds the distance, which may wrap round, to every symbol. Before the first look-up. */
void kallsyms_pieces_move(struct kallsyms_pieces *pieces, uint64_t distance);

/* These two are for any thread. The whole table has its own copy of each symbol. */
const struct symbol *kallsyms_pieces_find(struct kallsyms_pieces *pieces, uint64_t address);
const struct symbol_table *kallsyms_pieces_whole(struct kallsyms_pieces *pieces);
