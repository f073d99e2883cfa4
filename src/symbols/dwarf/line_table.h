/* A unit's table from addresses to files and lines. */
#pragma once

#include "base/string_pool.h"
#include "symbols/dwarf/unit.h"

struct line_row {
	uint64_t address;
	uint32_t file, line;
};

struct line_file {
	const char *name, *folder; /* either may be NULL */
	const uint8_t *checksum; /* its MD5, or NULL */
};

/* Zeroed, it is empty. */
struct line_table {
	VECTOR(struct line_file) files; /* by the numbers that rows and DW_AT_call_file use */
	VECTOR(struct line_row) rows;
	struct range_index sequences; /* the value holds a first row's index and a count, 32 bits each */
};

/* Fills an empty table with what precedes any damage, and says whether there was none. */
MUST_USE bool line_table_read(struct line_table *table, struct dwarf_unit *unit, struct string_pool *strings);
void line_table_deinit(struct line_table *table);

/* Asks of each folder of every table. Before version 5 a table does not have whole paths, and then it may. */
bool line_tables_may_have_folder(struct dwarf_file *file, bool (*is_wanted)(const char *path));

const struct line_row *line_table_find(const struct line_table *table, uint64_t address);

/* The file's whole path, from the pool, or NULL. */
const char *line_table_path(const struct line_table *table, const struct dwarf_unit *unit, uint64_t file,
			    struct string_pool *strings);
