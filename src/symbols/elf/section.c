#include "symbols/elf/section.h"

#include "base/parallel.h"
#include "base/text.h"

enum {
	COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
	GNU_HEADER_SIZE = 12, /* "ZLIB" and a big-endian size */
	PIECE_SIZE = 128 * 1024,
	LARGE_SECTION = 1 << 20,
	USUAL_STRING_SIZE = 512,
	STRING_READ_COST = 1024, /* one string takes about as long as this many bytes of the whole table */
	MOST_WHOLE_BYTES = 1 << 30,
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

static struct error *read_compression_header(struct elf_section_stream *stream)
{
	const struct elf_image *image = stream->image;
	bool is_gnu = !(stream->section->flags & SHF_COMPRESSED);
	size_t word = image->is_64_bit ? 8 : 4;
	uint8_t header[sizeof(Elf64_Chdr)];

	stream->stored_position = is_gnu ? GNU_HEADER_SIZE : 3 * word;
	if (stream->section->size < stream->stored_position)
		return error_create("is cut short");
	TRY(elf_image_read(image, stream->section->offset, stream->stored_position, header));
	uint64_t type = is_gnu ? ELFCOMPRESS_ZLIB : elf_load(image, header, 4);

	stream->size = is_gnu ? be64toh(load_u64(header + 4)) : elf_load(image, header + word, word);
	if (type != ELFCOMPRESS_ZLIB && type != COMPRESSION_ZSTD)
		return error_create("is compressed in an unknown way");
	if (stream->size / MOST_EXPANSION > stream->section->size + 1024)
		return error_create("claims an impossible size");
	unpacker_init(&stream->unpacker, type == ELFCOMPRESS_ZLIB ? PACKING_ZLIB : PACKING_ZSTD);
	return NULL;
}

static struct error *blame(const struct elf_section_stream *stream, struct error *error)
{
	return error_prefix(error, "%s: section %s", stream->image->path, stream->section->name);
}

struct error *elf_section_stream_init(struct elf_section_stream *stream, const struct elf_image *image,
				      const struct elf_section *section)
{
	*stream = (struct elf_section_stream){
		.image = image,
		.section = section,
		.size = section->size,
		.is_compressed =
			(section->flags & SHF_COMPRESSED) || text_starts_with(section->name, ".zdebug"),
	};
	if (section->type == SHT_NOBITS || section->size > image->size)
		return blame(stream, error_create("is not in the file"));
	return stream->is_compressed ? blame(stream, read_compression_header(stream)) : NULL;
}

static struct error *read_stored(struct elf_section_stream *stream, size_t size, struct buffer *out)
{
	TRY(elf_image_read(stream->image, stream->section->offset + stream->stored_position, size,
			   buffer_reserve(out, size)));
	stream->stored_position += size;
	out->size += size;
	return NULL;
}

struct error *elf_section_stream_read(struct elf_section_stream *stream, size_t size, struct buffer *out)
{
	if (!stream->is_compressed)
		return read_stored(stream, size, out);
	for (size_t end = out->size + size; out->size < end;) {
		if (!stream->unused.size) {
			stream->stored.size = 0;
			TRY(read_stored(stream,
					MINIMUM(stream->section->size - stream->stored_position, PIECE_SIZE),
					&stream->stored));
			stream->unused = span_of_buffer(&stream->stored);
		}
		TRY(blame(stream, unpacker_step(&stream->unpacker, &stream->unused, end - out->size, out)));
	}
	return NULL;
}

void elf_section_stream_deinit(struct elf_section_stream *stream)
{
	unpacker_deinit(&stream->unpacker);
	buffer_deinit(&stream->stored);
}

static struct error *read_whole(const struct elf_image *image, const struct elf_section *section,
				struct buffer *out)
{
	CLEANUP(elf_section_stream_deinit) struct elf_section_stream stream;

	TRY(elf_section_stream_init(&stream, image, section));
	if (stream.size > MOST_WHOLE_BYTES)
		return blame(&stream, error_create("is too large"));
	/* Growing by doubling would waste much of a large section's size again. */
	out->capacity = stream.size + 2;
	free(out->data);
	out->data = allocate_to_fill(out->capacity);
	TRY(elf_section_stream_read(&stream, stream.size, out));
	buffer_string(out);
	return NULL;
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
	TRY(read_whole(image, relocations, &table));
	TRY(read_whole(image, symbol_section, &symbols));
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

bool elf_section_needs_relocation(const struct elf_image *image, const struct elf_section *section)
{
	return relocations_of(image, section);
}

struct error *elf_section_read(const struct elf_image *image, const struct elf_section *section,
			       struct buffer *out)
{
	const struct elf_section *relocations = relocations_of(image, section);

	TRY(read_whole(image, section, out));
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

bool elf_section_keep_open(struct elf_image *image, const struct elf_section *section)
{
	HOLD_LOCK(&image->lock);
	int descriptor = image->kept_descriptor;

	if (!section || section->size < LARGE_SECTION || section->size > image->size ||
	    section->offset > image->size - section->size)
		return false;
	if (descriptor < 0 && !error_discard(elf_image_reopen(image, &descriptor)))
		image->kept_descriptor = descriptor;
	return descriptor >= 0;
}

struct elf_strings elf_strings_open(struct elf_image *image, const struct elf_section *section)
{
	struct elf_strings strings = { .image = image, .section = section };
	bool is_plain = section && section->type == SHT_STRTAB && !(section->flags & SHF_COMPRESSED);

	strings.size = is_plain && elf_section_keep_open(image, section) ? section->size :
									   elf_strings_all(&strings).size;
	return strings;
}

struct span elf_strings_all(struct elf_strings *strings)
{
	if (!strings->all.size)
		strings->all = elf_section_contents(strings->image, strings->section);
	return strings->all;
}

const char *elf_strings_get(struct elf_strings *strings, uint32_t offset, struct arena *arena)
{
	AUTO_BUFFER text = { 0 };

	if (strings->all.size ||
	    (strings->read_count++ == strings->size / STRING_READ_COST && elf_strings_all(strings).size))
		return (const char *)strings->all.data + offset;
	for (size_t rest = strings->size - offset;
	     text.size < rest && strlen(buffer_string(&text)) == text.size;) {
		size_t size = MINIMUM(rest - text.size, USUAL_STRING_SIZE + text.size);

		if (error_discard(elf_image_read(strings->image,
						 strings->section->offset + offset + text.size, size,
						 buffer_reserve(&text, size))))
			return "[file has changed]";
		text.size += size;
	}
	return arena_copy_string(arena, buffer_string(&text));
}
