/* A table that is filled row by row, and handed on batch by batch without a copy. */
#pragma once

#include "arrow.h"
#include "base/buffer.h"
#include "base/string_pool.h"

/* Each is its letter in a definition. */
enum column_type { COLUMN_SIGNED = 's', COLUMN_UNSIGNED = 'u', COLUMN_ID = 'i', COLUMN_NAME = 'n' };

struct table_column {
	char *name;
	enum column_type type;
	void *values; /* 64 bits each; 32 for ids, and for the indexes of names */
	struct string_pool names; /* it only grows, so an index means the same in every batch */
	struct hash_table by_pointer; /* the index plus 1 */
	const char *last_name;
	uint32_t last_index;
};

/* Zeroed, it has no columns. */
struct columns {
	VECTOR(struct table_column) list;
	size_t next, rows; /* the column of the next cell, and the whole rows of this batch */
	size_t capacity, last_rows; /* the rows that there is room for, and those of the batch before */
};

/* Each name is after its type's letter. Commas part them. */
void columns_define(struct columns *columns, const char *definitions);
void columns_deinit(struct columns *columns);

static inline bool column_is_narrow(const struct table_column *column)
{
	return column->type == COLUMN_ID || column->type == COLUMN_NAME;
}

void columns_grow(struct columns *columns);

/* The next cells of the row. */
static inline void columns_add_numbers(struct columns *columns, const uint64_t *values, size_t count)
{
	if (UNLIKELY(columns->rows == columns->capacity))
		columns_grow(columns);
	const struct table_column *first = &columns->list.items[columns->next];
	size_t row = columns->rows;

	columns->next = columns->next + count < columns->list.count ? columns->next + count : 0;
	columns->rows += !columns->next;
#pragma GCC unroll 16
	for (size_t i = 0; i < count; i++) {
		if (column_is_narrow(&first[i]))
			((uint32_t *)first[i].values)[row] = (uint32_t)values[i];
		else
			((uint64_t *)first[i].values)[row] = values[i];
	}
}

static inline void columns_add_number(struct columns *columns, uint64_t value)
{
	columns_add_numbers(columns, &value, 1);
}

uint32_t column_look_up(struct table_column *column, const char *name);

/* The number for a name in that column. The name must keep its address and its text. NULL is "[unknown]". */
static inline uint32_t columns_index_of(struct columns *columns, size_t place, const char *name)
{
	struct table_column *column = &columns->list.items[place];

	return name && name == column->last_name ? column->last_index :
						   column_look_up(column, name ?: "[unknown]");
}

static inline void columns_add_name(struct columns *columns, const char *name)
{
	columns_add_number(columns, columns_index_of(columns, columns->next, name));
}

void columns_add_text(struct columns *columns, const char *text, size_t length);

void columns_describe(const struct columns *columns, struct ArrowSchema *out);
/* Takes the rows so far. */
void columns_take_batch(struct columns *columns, struct ArrowArray *out);
