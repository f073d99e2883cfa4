/* Which symbols a report lists, in what order, and how they changed between two profiles. */
#pragma once

#include "analysis/oprofile/selection.h"
#include "symbols/source.h"

enum symbol_key { BY_SAMPLES, BY_APPLICATION, BY_IMAGE, BY_NAME, BY_SOURCE, BY_ADDRESS, SYMBOL_KEY_COUNT };

/* Zeroed, it is the hottest first. The keys that are not named break ties, in the order above. */
struct symbol_order {
	enum symbol_key keys[SYMBOL_KEY_COUNT];
	size_t count;
	bool is_reversed;
	double threshold; /* the percentage that a symbol must reach in some column */
	bool keeps_callers; /* symbols without samples stay if they make or take calls */
};

/* A list such as "image,sample". */
MUST_USE struct error *symbol_order_parse(struct symbol_order *order, const char *text);

struct symbol_row {
	const struct selected_symbol *symbol;
	bool is_gone; /* in a comparison: only the old profile has it */
	const uint64_t *old_samples; /* in a comparison, by column; NULL if the symbol is new */
};

/* Zeroed, it is empty. */
struct symbol_rows {
	struct symbol_row *items;
	size_t count, capacity;
	struct arena arena;
};

/* `old` is NULL, or has the same number of columns. */
void symbol_rows_fill(struct symbol_rows *rows, const struct profile_selection *selection,
		      const struct profile_selection *old, const struct symbol_order *order);
void symbol_rows_deinit(struct symbol_rows *rows);

#define AUTO_SYMBOL_ROWS CLEANUP(symbol_rows_deinit) struct symbol_rows

/* Where a function begins, or the line of a place in it. The file is NULL if it is not known. */
struct source_frame symbol_source(const struct selected_symbol *symbol);
struct source_frame offset_source(struct binary *binary, uint64_t offset);
