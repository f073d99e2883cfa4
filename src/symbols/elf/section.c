#include "symbols/elf/section.h"

#include "base/parallel.h"
#include "base/text.h"
#include "symbols/elf/decompress.h"

enum {
	COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
	GNU_HEADER_SIZE = 12, /* "ZLIB" and a big-endian size */
	MOST_EXPANSION = 1100, /* deflate cannot pack tighter, and zstd does not with real DWARF */
};

/* Where the debug data of an object points to code that is not laid out. */
#define UNPLACED_ADDRESS 0xc0000000U

static const struct absolute_relocation {
	uint16_t machine, type, size;
} absolute_relocations[] = {
	{ EM_X86_64, R_X86_64_64, 8 },	    { EM_X86_64, R_X86_64_32, 4 }, { EM_AARCH64, R_AARCH64_ABS64, 8 },
	{ EM_AARCH64, R_AARCH64_ABS32, 4 }, { EM_386, R_386_32, 4 },	   { EM_ARM, R_ARM_ABS32, 4 },
	{ EM_S390, R_390_64, 8 },	    { EM_S390, R_390_32, 4 },	   { EM_PPC64, R_PPC64_ADDR64, 8 },
	{ EM_PPC64, R_PPC64_ADDR32, 4 },
};

const struct elf_section *elf_section_linked(const struct elf_image *image, const struct elf_section *section)
{
	return section->link && section->link < image->section_count ? &image->sections[section->link] : NULL;
}

bool elf_symbol_at(const struct elf_image *image, struct span table, size_t index, struct elf_symbol *out)
{
	size_t size = image->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	size_t word = image->is_64_bit ? 8 : 4;

	if (index > UINT32_MAX || (index + 1) * size > table.size)
		return false;
	const uint8_t *entry = table.data + index * size;
	const uint8_t *info = entry + (image->is_64_bit ? 4 : 12), *value = entry + word;

	*out = (struct elf_symbol){
		.value = elf_load(image, value, word),
		.size = elf_load(image, value + word, word),
		.name = elf_load(image, entry, 4),
		.section = elf_load(image, info + 2, 2),
		.type = ELF64_ST_TYPE(info[0]),
		.binding = ELF64_ST_BIND(info[0]),
		.visibility = ELF64_ST_VISIBILITY(info[1]),
	};
	return true;
}

bool elf_relocation_at(const struct elf_image *image, const struct elf_section *section, struct span table,
		       size_t index, struct elf_relocation *out)
{
	size_t word = image->is_64_bit ? 8 : 4, size = word * (section->type == SHT_RELA ? 3 : 2);

	if (index >= table.size / size)
		return false;
	const uint8_t *entry = table.data + index * size;
	uint64_t info = elf_load(image, entry + word, word);

	*out = (struct elf_relocation){
		.offset = elf_load(image, entry, word),
		.addend = section->type == SHT_RELA ? elf_load(image, entry + 2 * word, word) : 0,
		.symbol = image->is_64_bit ? ELF64_R_SYM(info) : ELF32_R_SYM(info),
		.type = image->is_64_bit ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info),
	};
	return true;
}

/* Buffers grow by doubling, which would waste much of a large section's size again. */
static void reserve_exactly(struct buffer *buffer, size_t size)
{
	buffer->capacity = size + 2;
	buffer->data = reallocate(buffer->data, buffer->capacity, 1);
}

static struct error *read_stored(const struct elf_image *image, const struct elf_section *section,
				 struct buffer *out)
{
	if (section->type == SHT_NOBITS || section->size > image->size)
		return error_create("%s: section %s is not in the file", image->path, section->name);
	reserve_exactly(out, section->size);
	TRY(elf_image_read(image, section->offset, section->size, out->data));
	out->size = section->size;
	return NULL;
}

static bool is_compressed(const struct elf_section *section)
{
	return (section->flags & SHF_COMPRESSED) || text_starts_with(section->name, ".zdebug");
}

static struct error *unpack(const struct elf_image *image, const struct elf_section *section,
			    struct span stored, struct buffer *out)
{
	bool is_gnu = !(section->flags & SHF_COMPRESSED);
	size_t word = image->is_64_bit ? 8 : 4, header_size = is_gnu ? GNU_HEADER_SIZE : 3 * word;

	if (stored.size < header_size)
		return error_create("is cut short");
	uint64_t type = is_gnu ? ELFCOMPRESS_ZLIB : elf_load(image, stored.data, 4);
	uint64_t size =
		is_gnu ? be64toh(load_u64(stored.data + 4)) : elf_load(image, stored.data + word, word);

	if (type != ELFCOMPRESS_ZLIB && type != COMPRESSION_ZSTD)
		return error_create("is compressed in an unknown way");
	if (size / MOST_EXPANSION > stored.size + 1024 || size > UINT32_MAX)
		return error_create("claims an impossible size");
	reserve_exactly(out, size);
	return decompress(type == ELFCOMPRESS_ZLIB ? PACKING_ZLIB : PACKING_ZSTD,
			  (struct span){ stored.data + header_size, stored.size - header_size }, size, out);
}

static size_t relocated_size(const struct elf_image *image, uint32_t type)
{
	for (size_t i = 0; i < COUNT_OF(absolute_relocations); i++)
		if (absolute_relocations[i].machine == image->machine && absolute_relocations[i].type == type)
			return absolute_relocations[i].size;
	return 0;
}

static uint64_t symbol_address(const struct elf_image *image, const struct elf_symbol *symbol)
{
	if (symbol->section >= image->section_count)
		return symbol->value;
	const struct elf_section *section = &image->sections[symbol->section];

	if (section->has_address)
		return section->address + symbol->value;
	return (section->flags & SHF_ALLOC ? UNPLACED_ADDRESS : 0) + symbol->value;
}

static void store(const struct elf_image *image, uint8_t *place, size_t size, uint64_t value)
{
	if (size == 8)
		store_u64(place, image->swap ? __builtin_bswap64(value) : value);
	else
		store_u32(place, image->swap ? __builtin_bswap32(value) : value);
}

static struct error *relocate(const struct elf_image *image, const struct elf_section *relocations,
			      struct buffer *contents)
{
	const struct elf_section *symbol_section = elf_section_linked(image, relocations);
	AUTO_BUFFER table = { 0 };
	AUTO_BUFFER symbols = { 0 };
	struct elf_relocation entry;
	struct elf_symbol symbol;

	if (!symbol_section)
		return NULL;
	TRY(read_stored(image, relocations, &table));
	TRY(read_stored(image, symbol_section, &symbols));
	for (size_t i = 0; elf_relocation_at(image, relocations, span_of_buffer(&table), i, &entry); i++) {
		size_t size = relocated_size(image, entry.type);

		if (!size || contents->size < size || entry.offset > contents->size - size ||
		    !elf_symbol_at(image, span_of_buffer(&symbols), entry.symbol, &symbol))
			continue;
		uint8_t *place = (uint8_t *)contents->data + entry.offset;
		uint64_t addend = relocations->type == SHT_REL ? elf_load(image, place, size) : entry.addend;

		store(image, place, size, symbol_address(image, &symbol) + addend);
	}
	return NULL;
}

static const struct elf_section *relocations_of(const struct elf_image *image,
						const struct elf_section *section)
{
	if (image->type != ET_REL || (section->flags & SHF_ALLOC))
		return NULL;
	for (size_t i = 0; i < image->section_count; i++) {
		const struct elf_section *other = &image->sections[i];

		if ((other->type == SHT_RELA || other->type == SHT_REL) &&
		    other->info == (size_t)(section - image->sections))
			return other;
	}
	return NULL;
}

bool elf_section_is_plain(const struct elf_image *image, const struct elf_section *section)
{
	return !is_compressed(section) && !relocations_of(image, section);
}

struct error *elf_section_read(const struct elf_image *image, const struct elf_section *section,
			       struct buffer *out)
{
	const struct elf_section *relocations = relocations_of(image, section);
	AUTO_BUFFER stored = { 0 };

	TRY(read_stored(image, section, is_compressed(section) ? &stored : out));
	if (is_compressed(section))
		TRY(error_prefix(unpack(image, section, span_of_buffer(&stored), out), "%s: section %s",
				 image->path, section->name));
	buffer_string(out);
	return relocations ? relocate(image, relocations, out) : NULL;
}

struct span elf_section_contents(struct elf_image *image, const struct elf_section *section)
{
	if (!section)
		return (struct span){ 0 };
	struct elf_section *own = &image->sections[section - image->sections];
	AUTO_BUFFER contents = { 0 };
	HOLD_LOCK(&image->lock);

	if (!own->is_loaded && !error_discard(elf_section_read(image, section, &contents))) {
		own->contents.size = contents.size;
		own->contents.data = (const uint8_t *)buffer_take_string(&contents);
	}
	own->is_loaded = true;
	return own->contents;
}
