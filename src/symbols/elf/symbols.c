#include "symbols/elf/symbols.h"

#include "base/decompress.h"
#include "base/text.h"
#include "symbols/elf/section.h"

enum { MOST_EMBEDDED_BYTES = 256 << 20 };

static bool is_function(const struct elf_symbol *symbol)
{
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
}

static bool is_wanted_label(const struct elf_symbol *symbol, const struct elf_section *section,
			    const char *name)
{
	/* A dollar sign marks where code and data alternate on ARM and RISC-V. */
	return symbol->type == STT_NOTYPE && symbol->visibility != STV_HIDDEN &&
	       symbol->visibility != STV_INTERNAL && *name != '$' &&
	       (strstr(section->name, "text") || strstr(section->name, "data"));
}

static void add_symbol(const struct elf_image *image, const struct elf_symbol *symbol, const char *name,
		       struct symbol_table *table)
{
	if (!*name || symbol->section >= MINIMUM(image->section_count, SHN_LORESERVE))
		return;
	const struct elf_section *section = &image->sections[symbol->section];
	uint64_t address = symbol->value + (image->type == ET_REL ? section->address : 0);

	if (!section->has_address ||
	    !(is_function(symbol) || symbol->type == STT_OBJECT || is_wanted_label(symbol, section, name)))
		return;
	if (image->machine == EM_ARM && is_function(symbol))
		address &= ~1ULL; /* the mark of Thumb code */
	symbol_table_add(table, address, symbol->size, name, symbol->binding, section->flags & SHF_EXECINSTR);
}

/* Reads the entries into `entries`, and returns the names. */
static struct span read_table(struct elf_image *image, uint32_t section_type, struct buffer *entries)
{
	const struct elf_section *section = elf_image_find_section_of_type(image, section_type);

	if (!section || error_discard(elf_section_read(image, section, entries)))
		return (struct span){ 0 };
	return elf_section_contents(image, elf_section_linked(image, section));
}

void elf_symbols_add(struct elf_image *image, uint32_t section_type, struct symbol_table *table)
{
	AUTO_BUFFER entries = { 0 };
	struct span names = read_table(image, section_type, &entries);
	struct elf_symbol symbol;

	symbol_table_reserve(table, entries.size / sizeof(Elf64_Sym));
	for (size_t i = 1; elf_symbol_at(image, span_of_buffer(&entries), i, &symbol); i++)
		if (symbol.name < names.size)
			add_symbol(image, &symbol, (const char *)names.data + symbol.name, table);
}

bool elf_symbols_find_value(struct elf_image *image, const char *name, uint64_t *value)
{
	AUTO_BUFFER entries = { 0 };
	struct span names = read_table(image, SHT_SYMTAB, &entries);
	struct elf_symbol symbol;

	for (size_t i = 1; elf_symbol_at(image, span_of_buffer(&entries), i, &symbol); i++) {
		if (symbol.name < names.size && text_equal((const char *)names.data + symbol.name, name)) {
			*value = symbol.value;
			return true;
		}
	}
	return false;
}

static uint64_t start_of_next_section(const void *context, uint64_t address)
{
	const struct elf_image *image = context;
	uint64_t next = UINT64_MAX;

	for (size_t i = 0; i < image->section_count; i++) {
		const struct elf_section *section = &image->sections[i];

		if (section->has_address && section->address > address)
			next = MINIMUM(next, section->address);
	}
	return next;
}

/* A label in the middle of a function does not start another. */
static void drop_inner_labels(struct symbol_table *table)
{
	uint64_t sized_start = 0, sized_end = 0;
	size_t kept = 0;

	VECTOR_FOR_EACH (symbol, &table->symbols) {
		if (symbol->end == symbol->start && symbol->start > sized_start && symbol->start < sized_end)
			continue;
		if (symbol->end > MAXIMUM(symbol->start, sized_end)) {
			sized_start = symbol->start;
			sized_end = symbol->end;
		}
		table->symbols.items[kept++] = *symbol;
	}
	table->symbols.count = kept;
}

void elf_symbols_close_gaps(const struct elf_image *image, struct symbol_table *table)
{
	symbol_table_sort(table);
	drop_inner_labels(table);
	symbol_table_close_gaps(table, start_of_next_section, image);
}

struct elf_image *elf_symbols_open_embedded(const struct elf_image *image)
{
	const struct elf_section *section = elf_image_find_section(image, ".gnu_debugdata");
	AUTO_BUFFER packed = { 0 };
	AUTO_BUFFER unpacked = { 0 };
	struct elf_image *embedded;

	if (!section || error_discard(elf_section_read(image, section, &packed)) ||
	    error_discard(decompress(PACKING_XZ, span_of_buffer(&packed), MOST_EMBEDDED_BYTES, &unpacked)))
		return NULL;
	size_t size = unpacked.size;

	error_discard(elf_image_adopt(image->path, buffer_take_string(&unpacked), size, &embedded));
	return embedded;
}
