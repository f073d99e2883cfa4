#include "symbols/go/module.h"

#include "symbols/elf/section.h"

/* Words of the runtime's moduledata. It starts with the addresses of the table and of the table's names. */
enum { MODULE_TEXT = 22, MODULE_TYPES = 35, MODULE_FUNCTION_DATA = 38, MODULE_WORDS = 44 };
/* What Go 1.20 and 1.27 have put before the function data. */
enum { COVERAGE_WORDS = 2, TYPE_SIZE_WORDS = 3 };

/* An external linker merges the table of a position-independent program into its other data. */
static bool find_table(struct elf_image *image, struct go_table *table, uint64_t *address,
		       const uint8_t **start)
{
	static const char *const names[] = { ".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const struct elf_section *section = elf_image_find_section(image, names[i]);
		struct span bytes = elf_section_contents(image, section);

		for (size_t at = 0; at < bytes.size; at += 4) {
			*start = bytes.data + at;
			*address = section->address + at;
			if (go_table_init(table, (struct span){ *start, bytes.size - at }, image->swap))
				return true;
		}
	}
	return false;
}

/* Some linkers leave a pointer 0 in the file, and its value in the relocation. */
static void apply_relocations(struct elf_image *image, const struct elf_section *section, struct buffer *data)
{
	const struct elf_section *table = elf_image_find_section_of_type(image, SHT_RELA);
	AUTO_BUFFER entries = { 0 };
	struct elf_relocation relocation;

	if (!table || !image->is_64_bit || data->size < 8 ||
	    error_discard(elf_section_read(image, table, &entries)))
		return;
	for (size_t i = 0; elf_relocation_at(image, table, span_of_buffer(&entries), i, &relocation); i++) {
		uint64_t at = relocation.offset - section->address;

		if (!relocation.symbol && at <= data->size - 8)
			store_u64(data->data + at,
				  image->swap ? __builtin_bswap64(relocation.addend) : relocation.addend);
	}
}

static bool find_module(struct elf_image *image, const char *name, uint64_t table, uint64_t names,
			uint64_t words[MODULE_WORDS])
{
	const struct elf_section *section = elf_image_find_section(image, name);
	size_t size = image->is_64_bit ? 8 : 4;
	AUTO_BUFFER data = { 0 };

	if (!section || error_discard(elf_section_read(image, section, &data)))
		return false;
	apply_relocations(image, section, &data);
	for (size_t at = 0; at + MODULE_WORDS * size <= data.size; at += size) {
		const uint8_t *module = (const uint8_t *)data.data + at;

		if (elf_load(image, module, size) != table || elf_load(image, module + size, size) != names)
			continue;
		for (size_t i = 0; i < MODULE_WORDS; i++)
			words[i] = elf_load(image, module + i * size, size);
		return true;
	}
	return false;
}

static struct span contents_from(struct elf_image *image, uint64_t address)
{
	for (size_t i = 0; i < image->section_count; i++) {
		const struct elf_section *section = &image->sections[i];
		uint64_t inside = address - section->address;

		if (section->has_address && section->type == SHT_PROGBITS && inside < section->size) {
			struct span bytes = elf_section_contents(image, section);

			if (inside < bytes.size)
				return (struct span){ bytes.data + inside, bytes.size - inside };
		}
	}
	return (struct span){ 0 };
}

/* The table does not tell 1.27 from 1.20. But there a length stands between the types' start and end. */
static uint64_t function_data_address(const struct go_table *table, const uint64_t module[MODULE_WORDS])
{
	const uint64_t *words = module + (table->is_from_1_20 ? COVERAGE_WORDS : 0),
		       *types = words + MODULE_TYPES;
	bool has_sizes = types[0] < types[2] && types[1] <= types[2] - types[0];

	return words[MODULE_FUNCTION_DATA + (has_sizes ? TYPE_SIZE_WORDS : 0)];
}

struct go_table *go_module_read(struct elf_image *image)
{
	uint64_t address, module[MODULE_WORDS];
	const uint8_t *start;
	struct go_table table;

	if (!(elf_image_find_section(image, ".go.buildinfo") ||
	      elf_image_find_section(image, ".gopclntab")) ||
	    !find_table(image, &table, &address, &start) || !table.names.size)
		return NULL;
	uint64_t names = address + (uint64_t)(table.names.data - start);

	if (find_module(image, ".go.module", address, names, module) ||
	    find_module(image, ".noptrdata", address, names, module) ||
	    find_module(image, ".data", address, names, module)) {
		table.text = module[MODULE_TEXT];
		table.function_data = contents_from(image, function_data_address(&table, module));
	}
	return table.text ? copy_bytes(&table, sizeof(table)) : NULL;
}

void go_module_add_symbols(const struct go_table *table, struct symbol_table *symbols)
{
	struct go_function function;

	symbol_table_reserve(symbols, table->function_count);
	for (uint64_t i = 0; i < table->function_count; i++)
		if (go_table_function(table, i, &function))
			symbol_table_add(symbols, function.start, function.end - function.start,
					 function.name, STB_GLOBAL, true);
}
