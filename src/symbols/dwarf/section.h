/*
 * A debug section, of which only the blocks that are looked at are read. Debug data can be many
 * times the memory that we allow ourselves, so blocks can be dropped again; a large compressed
 * section is therefore unpacked into a temporary file. Not thread-safe.
 */
#pragma once

#include <stdatomic.h>

#include "symbols/dwarf/reader.h"
#include "symbols/elf/section.h"

/* Zeroed, it is a section that the file lacks. */
struct dwarf_section {
	uint64_t size;
	uint8_t *bytes; /* room for the whole; only what a view covers is there */
	size_t held; /* bytes that dwarf_section_drop would give back */

	/* Private. */
	struct elf_section_stream stream;
	bool *has_block; /* NULL if the whole is there for good */
	unsigned block_bits, jobs;
	uint64_t unpacked_size;
	int spill;
	bool is_damaged;
	atomic_bool is_pinned; /* it has unpacked blocks that are nowhere but in memory */
};

/* `header` may be NULL. The section must stay where it is. */
void dwarf_section_init(struct dwarf_section *section, struct elf_image *image,
			const struct elf_section *header, unsigned jobs);
void dwarf_section_deinit(struct dwarf_section *section);

/*
 * A reader of `size` bytes from the offset, or as many as there are. Its cursor's offsets are the
 * section's. It is valid until the next drop.
 */
struct dwarf_reader dwarf_section_view(struct dwarf_section *section, uint64_t offset, uint64_t size);

/* The same, but it outlasts drops and other threads' use of the section. It may lie in `room`. */
struct dwarf_reader dwarf_section_lend(struct dwarf_section *section, uint64_t offset, uint64_t size,
				       struct buffer *room);

/* Returns NULL if there is no string at the offset. Valid until the next drop. */
const char *dwarf_section_string(struct dwarf_section *section, uint64_t offset);

void dwarf_section_drop(struct dwarf_section *section);
