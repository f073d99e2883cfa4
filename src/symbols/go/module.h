/* Finding a Go program's table in its ELF file. */
#pragma once

#include "symbols/elf/image.h"
#include "symbols/go/table.h"
#include "symbols/symbol_table.h"

/* NULL unless the image has Go code with a table that we can read. Free it; the image must outlive it. */
MUST_USE struct go_table *go_module_read(struct elf_image *image);

/* At the file's addresses. */
void go_module_add_symbols(const struct go_table *table, struct symbol_table *symbols);

/* The binary's table, or NULL. Thread-safe and lazy, as in binary.h. */
const struct go_table *binary_go_table(struct binary *binary);
