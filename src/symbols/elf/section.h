/* The contents of ELF sections: decompressed, and relocated if they are an object's debug data. */
#pragma once

#include "base/arena.h"
#include "base/decompress.h"
#include "symbols/elf/image.h"

/* Reads a section into an empty buffer. A NUL follows the contents, and is not counted. */
MUST_USE struct error *elf_section_read(const struct elf_image *image, const struct elf_section *section,
					struct buffer *out);

/* The same, read once and kept as long as the image. Empty if `section` is NULL or unreadable. */
struct span elf_section_contents(struct elf_image *image, const struct elf_section *section);

/*
 * Whether the section is large enough to be read in parts as they are needed. If so, the file is kept open, so
 * that it may be deleted or replaced meanwhile. `section` may be NULL.
 */
bool elf_section_keep_open(struct elf_image *image, const struct elf_section *section);

/* Whether only elf_section_read gives the true contents, and not a stream. */
bool elf_section_needs_relocation(const struct elf_image *image, const struct elf_section *section);

/* Reads a section from its start, piece by piece. It must stay where it is until it is ended. */
struct elf_section_stream {
	const struct elf_image *image;
	const struct elf_section *section;
	uint64_t size; /* of the contents */
	bool is_compressed;

	/* Private. */
	uint64_t stored_position;
	struct unpacker unpacker;
	struct buffer stored;
	struct span unused;
};

/* The stream must be ended also if this fails. */
MUST_USE struct error *elf_section_stream_init(struct elf_section_stream *stream,
					       const struct elf_image *image,
					       const struct elf_section *section);
/* Appends exactly `size` bytes. */
MUST_USE struct error *elf_section_stream_read(struct elf_section_stream *stream, size_t size,
					       struct buffer *out);
void elf_section_stream_deinit(struct elf_section_stream *stream);

/* A string table. Of a large one only the strings that are asked for are read. Not thread-safe. */
struct elf_strings {
	uint64_t size;
	struct span all; /* empty while strings are read singly */

	/* Private. */
	struct elf_image *image;
	const struct elf_section *section;
	size_t read_count;
};

/* `section` may be NULL. */
struct elf_strings elf_strings_open(struct elf_image *image, const struct elf_section *section);

/* Reads the whole table after all. Empty if that fails. */
struct span elf_strings_all(struct elf_strings *strings);

/* The offset must be below the size. The string lives in the arena, or as long as the image. */
const char *elf_strings_get(struct elf_strings *strings, uint32_t offset, struct arena *arena);

struct elf_symbol {
	uint64_t value, size;
	uint32_t name; /* an offset in the linked string table */
	uint16_t section;
	uint8_t type, binding, visibility;
};

struct elf_relocation {
	uint64_t offset, addend;
	uint32_t symbol, type;
};

/* The section that sh_link names, or NULL. */
const struct elf_section *elf_section_linked(const struct elf_image *image,
					     const struct elf_section *section);

/* Loads 2, 4 or 8 bytes in the image's byte order. */
static inline uint64_t elf_load(const struct elf_image *image, const uint8_t *bytes, size_t size)
{
	if (size == 8)
		return image->swap ? __builtin_bswap64(load_u64(bytes)) : load_u64(bytes);
	if (size == 4)
		return image->swap ? __builtin_bswap32(load_u32(bytes)) : load_u32(bytes);
	return image->swap ? __builtin_bswap16(load_u16(bytes)) : load_u16(bytes);
}

static inline struct span span_of_buffer(const struct buffer *buffer)
{
	return (struct span){ (const uint8_t *)buffer->data, buffer->size };
}

/* These two return false beyond the end. They are inline, since a large program has a million entries. */
static ALWAYS_INLINE bool elf_symbol_at(const struct elf_image *image, struct span table, size_t index,
					struct elf_symbol *out)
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

static ALWAYS_INLINE bool elf_relocation_at(const struct elf_image *image, const struct elf_section *section,
					    struct span table, size_t index, struct elf_relocation *out)
{
	size_t word = image->is_64_bit ? 8 : 4, size = word * (section->type == SHT_RELA ? 3 : 2);

	if (index > UINT32_MAX || (index + 1) * size > table.size)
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
