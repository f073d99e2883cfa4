/* A table that is filled row by row, and handed on batch by batch without a copy. */
#pragma once

#include "arrow.h"
#include "base/buffer.h"
#include "base/string_pool.h"

enum column_type { COLUMN_SIGNED, COLUMN_UNSIGNED, COLUMN_NAME };

struct table_column {
	char *name;
	enum column_type type;
	struct buffer values; /* 64 bits each; for names, 32 bits of index */
	struct string_pool names; /* it only grows, so an index means the same in every batch */
	struct hash_table by_pointer; /* the index plus 1 */
};

/* Zeroed, it has no columns. */
struct columns {
	VECTOR(struct table_column) list;
	size_t next, rows; /* the column of the next cell, and the whole rows of this batch */
};

/* Each name is after its type's letter: "s", "u" or "n". Commas part them. */
void columns_define(struct columns *columns, const char *definitions);
void columns_deinit(struct columns *columns);

void columns_add_number(struct columns *columns, uint64_t value);
/* The name must keep its address and its text. NULL is "[unknown]". */
void columns_add_name(struct columns *columns, const char *name);
void columns_add_text(struct columns *columns, const char *text, size_t length);

void columns_describe(const struct columns *columns, struct ArrowSchema *out);
/* Takes the rows so far. */
void columns_take_batch(struct columns *columns, struct ArrowArray *out);
