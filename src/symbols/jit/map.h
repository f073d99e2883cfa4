/* A JIT's map: lines of "START SIZE NAME", with both numbers in hexadecimal. */
#pragma once

#include "symbols/symbol_table.h"

/* "/tmp/perf-PID.map". The caller frees it. */
MUST_USE char *jit_map_path(int32_t pid);

/* Adds a symbol for each line, in the file's order. Lines of any other form are passed over. */
MUST_USE struct error *jit_map_read(const char *path, struct symbol_table *table);

/* A map has no times, so where lines with different names overlap, none of them names the code. Sorts. */
void jit_map_mark_overlaps(struct symbol_table *table);
