/* Symbols from an ELF file. They are placed at the file's own addresses, not at offsets. */
#pragma once

#include "symbols/elf/image.h"
#include "symbols/symbol_table.h"

/*
 * Adds the functions, objects and labels of the SHT_SYMTAB or SHT_DYNSYM section, if the image has
 * it. The image must outlive the table.
 */
void elf_symbols_add(struct elf_image *image, uint32_t section_type, struct symbol_table *table);

/* Sorts, and lets symbols without a size reach to the next one, but not into another section. */
void elf_symbols_close_gaps(const struct elf_image *image, struct symbol_table *table);

/* The value of any symbol in the full symbol table. */
MUST_USE bool elf_symbols_find_value(struct elf_image *image, const char *name, uint64_t *value);

/* Whether the text occurs among the names of that section. It is far quicker than reading them one by one. */
bool elf_symbols_mention(struct elf_image *image, uint32_t section_type, const char *text);

/* The small symbol file that .gnu_debugdata holds, or NULL. The caller destroys it. */
MUST_USE struct elf_image *elf_symbols_open_embedded(const struct elf_image *image);

/* Adds "NAME@plt" for each stub. The table must be finished: it names the targets of IRELATIVE stubs. */
void elf_symbols_add_stubs(struct elf_image *image, struct symbol_table *table);
