/*
 * An ELF file of any class and byte order. Only its headers are held; contents are read when they
 * are asked for, and never from a file that has changed since it was opened. Thread-safe.
 */
#pragma once

#include <elf.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/build_id.h"
#include "base/cursor.h"

struct elf_segment {
	uint32_t type, flags; /* PT_, PF_ */
	uint64_t offset, address, file_size, memory_size;
};

struct elf_section {
	const char *name;
	uint32_t type, link, info;
	uint64_t flags, offset, size, entry_size, alignment;
	/* In a relocatable file, code is laid out from address 0 as the kernel lays out a module. */
	uint64_t address;
	bool has_address;

	/* Private. */
	struct span contents;
	bool is_loaded;
};

struct elf_image {
	char *path;
	uint16_t machine, type; /* EM_, ET_ */
	bool is_64_bit;
	bool swap; /* it is in the other byte order: pass this to cursor_over */
	struct build_id build_id;
	uint64_t entry;
	struct elf_segment *segments;
	struct elf_section *sections; /* by index */
	size_t segment_count, section_count;
	uint64_t size;
	struct stat status; /* of the file when it was opened */

	/* Private. */
	char *section_names;
	uint8_t *bytes; /* the whole file, if it lives in memory */
	pthread_mutex_t lock;
	_Atomic int kept_descriptor; /* or -1: see elf_section_keep_open */
};

/* A file compressed with gzip, xz or zstd, as kernel modules are, is unpacked. The path may be a zip member's. */
MUST_USE struct error *elf_image_open(const char *path, struct elf_image **out);

/* Takes over `bytes`, which come from malloc, also if it fails. */
MUST_USE struct error *elf_image_adopt(const char *name, void *bytes, size_t size, struct elf_image **out);

void elf_image_destroy(struct elf_image *image);

static inline void elf_image_destroy_variable(struct elf_image **image)
{
	elf_image_destroy(*image);
}
#define AUTO_ELF_IMAGE CLEANUP(elf_image_destroy_variable) struct elf_image

/* Reads the GNU build-id of an open file. The size is 0 if the ELF file has none. */
MUST_USE struct error *elf_read_build_id(int descriptor, const char *name, struct build_id *out);

/* Looks through ELF notes, such as those in /sys/kernel/notes. The size is 0 if there is none. */
struct build_id elf_notes_build_id(struct span notes, bool swap);

/* Opens the image's file again. Fails if it lives in memory or has changed. */
MUST_USE struct error *elf_image_reopen(const struct elf_image *image, int *descriptor);

/* Copies bytes from a file offset. */
MUST_USE struct error *elf_image_read(const struct elf_image *image, uint64_t offset, size_t size, void *out);

/* The first PT_ segment of that type, or NULL. */
const struct elf_segment *elf_image_find_segment(const struct elf_image *image, uint32_t type);

/* These translate through the PT_LOAD segments, and fail outside them. */
MUST_USE bool elf_image_offset_to_address(const struct elf_image *image, uint64_t offset, uint64_t *address);
MUST_USE bool elf_image_address_to_offset(const struct elf_image *image, uint64_t address, uint64_t *offset);

/* The loaded one that holds the address, or NULL. */
const struct elf_segment *elf_image_segment_at(const struct elf_image *image, uint64_t address);

/* Return NULL unless the section has contents in this file. ".debug_x" also finds ".zdebug_x". */
const struct elf_section *elf_image_find_section(const struct elf_image *image, const char *name);
const struct elf_section *elf_image_find_section_of_type(const struct elf_image *image, uint32_t type);

/* Reads an address or offset of the image's class. */
MUST_USE static inline struct error *elf_cursor_word(const struct elf_image *image, struct cursor *cursor,
						     uint64_t *out)
{
	return cursor_unsigned(cursor, image->is_64_bit ? 8 : 4, out);
}
