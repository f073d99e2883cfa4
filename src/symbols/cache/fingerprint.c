/* Recordings hold these digests, so what goes into them is part of the format. */
#include "symbols/cache/fingerprint.h"

#include <endian.h>
#include <inttypes.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"

enum { PIECES = 8, BLOCK_BYTES = 128 << 10, NAME_DIGITS = 16 };

/* How much of one section is read. Every file has code, and the recorder reads each that is mapped. */
enum { SAMPLED_BYTES = 128 << 10, LINE_BYTES = 2 << 20, TABLE_BYTES = 16 << 20 };

static uint64_t add_number(uint64_t digest, uint64_t number)
{
	uint64_t bytes = htole64(number);

	return XXH3_64bits_withSeed(&bytes, sizeof(bytes), digest);
}

static uint64_t add_range(uint64_t digest, const struct elf_image *image, uint64_t offset, uint64_t size)
{
	AUTO_FREE uint8_t *block = allocate(BLOCK_BYTES);

	for (uint64_t done = 0; done < size; done += BLOCK_BYTES) {
		size_t length = MINIMUM(size - done, BLOCK_BYTES);

		if (error_discard(elf_image_read(image, offset + done, length, block)))
			break;
		digest = XXH3_64bits_withSeed(block, length, digest);
	}
	return digest;
}

/* Of a larger section it takes evenly spaced pieces, from its start to its end. */
static uint64_t add_section(uint64_t digest, const struct elf_image *image, const struct elf_section *section,
			    uint64_t most)
{
	uint64_t piece = most / PIECES;

	if (!section || section->type == SHT_NOBITS)
		return digest;
	digest = add_number(digest, section->size);
	if (section->size <= most)
		return add_range(digest, image, section->offset, section->size);
	for (uint64_t i = 0; i < PIECES; i++)
		digest = add_range(digest, image,
				   section->offset + (section->size - piece) / (PIECES - 1) * i, piece);
	return digest;
}

/* 0 stays 0, and nothing else becomes it. */
static uint32_t shorten(uint64_t digest)
{
	return digest ? (uint32_t)digest | 1 : 0;
}

static bool is_code(const struct elf_section *section)
{
	return section->flags & SHF_EXECINSTR && section->flags & SHF_ALLOC && section->size;
}

struct fingerprint fingerprint_of_layout(const struct elf_image *image)
{
	uint64_t layout = 0;

	/* A sum, since tools may reorder the sections. Those of a module have no addresses. */
	for (size_t i = 0; i < image->section_count && image->type != ET_REL; i++)
		if (is_code(&image->sections[i]))
			layout += add_number(image->sections[i].address, image->sections[i].size);
	return (struct fingerprint){ .layout = shorten(layout) };
}

static uint64_t digest_of_code(const struct elf_image *image)
{
	enum { MOST_SECTIONS = 16 };
	uint64_t digest = 0;

	for (size_t i = 0, count = 0; i < image->section_count && count < MOST_SECTIONS; i++) {
		if (!is_code(&image->sections[i]))
			continue;
		digest += add_section(0, image, &image->sections[i], SAMPLED_BYTES);
		count++;
	}
	return digest ? add_section(digest, image, elf_image_find_section(image, ".dynstr"), SAMPLED_BYTES) :
			0;
}

struct fingerprint fingerprint_of_code(const struct elf_image *image)
{
	return (struct fingerprint){ fingerprint_of_layout(image).layout, shorten(digest_of_code(image)) };
}

struct fingerprint fingerprint_of_image(const struct elf_image *image)
{
	const struct elf_section *symbols = elf_image_find_section_of_type(image, SHT_SYMTAB);
	const struct elf_section *lines = elf_image_find_section(image, ".debug_line");
	struct fingerprint fingerprint = fingerprint_of_code(image);
	uint64_t names = add_section(0, image, symbols, TABLE_BYTES);

	if (symbols)
		names = add_section(names, image, elf_image_find_section(image, ".strtab"), TABLE_BYTES);
	fingerprint.names = shorten(names);
	fingerprint.lines = shorten(add_section(0, image, lines, LINE_BYTES));
	fingerprint.link = shorten(
		add_section(0, image, elf_image_find_section(image, ".gnu_debuglink"), SAMPLED_BYTES));
	return fingerprint;
}

struct fingerprint fingerprint_of_path(const char *path)
{
	AUTO_ELF_IMAGE *image = NULL;

	return error_discard(elf_image_open(path, &image)) ? (struct fingerprint){ 0 } :
							     fingerprint_of_image(image);
}

static bool parts_agree(uint32_t a, uint32_t b)
{
	return !a || !b || a == b;
}

bool fingerprints_agree(const struct fingerprint *a, const struct fingerprint *b)
{
	/* `strip -g` takes some symbols along with the lines. */
	bool lost_lines = !a->lines != !b->lines;

	return parts_agree(a->layout, b->layout) && parts_agree(a->code, b->code) &&
	       parts_agree(a->lines, b->lines) && parts_agree(a->link, b->link) &&
	       (lost_lines || parts_agree(a->names, b->names));
}

char *fingerprint_file_name(const char *name, const struct fingerprint *fingerprint)
{
	const uint32_t parts[] = { fingerprint->layout, fingerprint->code, fingerprint->names,
				   fingerprint->lines, fingerprint->link };
	uint64_t digest = 0;

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		digest = add_number(digest, parts[i]);
	return format_string("%s-%0*" PRIx64, name, NAME_DIGITS, digest);
}

size_t fingerprint_name_length(const char *file_name)
{
	const char *dash = strchr(file_name, '-');

	return dash && strspn(dash + 1, "0123456789abcdef") == NAME_DIGITS && !dash[1 + NAME_DIGITS] ?
		       (size_t)(dash - file_name) :
		       strlen(file_name);
}
