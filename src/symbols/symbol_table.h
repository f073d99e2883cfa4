/* Symbols in order of address. A zeroed table is empty. Fill it, finish it, and then only read it. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "symbols/binary.h"
#include "symbols/elf/section.h"

/*
 * A large program has tens of megabytes of names, of which a profile needs few. A symbol that `is_unread` gets
 * its name, and the best of its aliases, when it is first found.
 */
struct unread_names {
	pthread_mutex_t lock;
	struct elf_strings strings;
	VECTOR(uint32_t) aliases; /* runs of offsets, each ended by 0; symbols count their places from 1 */
	bool is_demangled;
	struct arena arena;
};

struct offset_range {
	uint64_t start, end;
};

struct symbol_table {
	VECTOR(struct symbol) symbols;
	VECTOR(struct offset_range) contested; /* where no symbol counts; in order, and apart */
	struct arena names; /* for whoever fills the table */
	struct unread_names *unread; /* or NULL */
	/* To shorten searches: for equal stretches from the first symbol on, the count of symbols before each. */
	VECTOR(uint32_t) zones;
	unsigned zone_bits;
};

/* Makes room at once for about as many more symbols as will be added. */
void symbol_table_reserve(struct symbol_table *table, size_t more);

/* The name must live as long as the table. */
static inline void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size,
				    const char *name, uint8_t binding, bool is_code)
{
	VECTOR_RESERVE(&table->symbols, table->symbols.count + 1);
	table->symbols.items[table->symbols.count++] = (struct symbol){
		.start = start,
		.end = start + size < start ? UINT64_MAX : start + size,
		.raw_name = name,
		.binding = binding,
		.is_code = is_code,
	};
}

/* Adds the distance, which may wrap round, to every symbol. */
void symbol_table_move(struct symbol_table *table, uint64_t distance);

struct address_key {
	uint32_t part; /* private */
	uint32_t index;
};

/* The stable order of 64-bit addresses that lie `stride` bytes apart. The caller frees it. */
struct address_key *sort_addresses(const void *first, size_t stride, size_t count);

/* Sorts by start. Symbols with the same start stay in the order in which they were added. */
void symbol_table_sort(struct symbol_table *table);

/*
 * In a sorted table, lets each symbol without a size reach to the next one, as perf does; so of
 * several at one address only the last gets a size. `limit` may say where one must end at most.
 */
void symbol_table_close_gaps(struct symbol_table *table,
			     uint64_t (*limit)(const void *context, uint64_t start), const void *context);

/* Sorts, and keeps the best of each set of aliases. Their names are compared as they will be shown. */
void symbol_table_finish(struct symbol_table *table, bool demangled);

/* The first half of that. Until the second, a search finds a symbol only by its start. */
void symbol_table_merge_aliases(struct symbol_table *table, bool demangled);

/* The innermost symbol that covers the offset, or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t offset);

/* Call this before walking through a finished table. */
void symbol_table_read_names(const struct symbol_table *table);

void symbol_table_deinit(struct symbol_table *table);
