/*
 * Call frame information: one .eh_frame or .debug_frame. It is read in place, also
 * where there is no ELF file round it, as in a jitdump. Damaged entries are as good as absent.
 */
#pragma once

#include "base/vector.h"
#include "symbols/dwarf/section.h"
#include "unwind/architecture.h"
#include "unwind/dwarf_reader.h"

struct cfi_section {
	struct span bytes;
	uint64_t address; /* at which it was linked */
};

struct cfi_index_entry {
	uint64_t start;
	size_t offset;
};

struct cfi_table {
	struct cfi_section frames;
	struct dwarf_section
		*source; /* or NULL; it fills `frames` as they are needed, and takes one thread at a time */
	struct cfi_section header; /* .eh_frame_hdr, or empty */
	bool is_debug_frame, swap;
	uint8_t address_size;

	/* From cfi_table_prepare: the header's sorted pairs if it has any, or else our own index. */
	struct dwarf_reader pairs;
	size_t pair_count;
	VECTOR(struct cfi_index_entry) index;
};

/* What a CIE says. */
struct cfi_common {
	uint64_t code_factor;
	int64_t data_factor;
	uint64_t return_register;
	uint8_t pointer_encoding;
	bool has_augmentation_data, is_signal_frame;
	struct dwarf_reader instructions;
};

/* What an FDE says. */
struct cfi_function {
	uint64_t start, end;
	struct cfi_common common;
	struct dwarf_reader instructions;
	const uint8_t *section;
};

/* The address of the .eh_frame that the table's header points to, or 0. */
uint64_t cfi_table_frames_address(const struct cfi_table *table);

/* Call once, after filling the first members. The table never changes afterwards. */
void cfi_table_prepare(struct cfi_table *table);
void cfi_table_deinit(struct cfi_table *table);

bool cfi_table_find(const struct cfi_table *table, uint64_t address, struct cfi_function *out);

/* Runs the function's instructions up to the address. */
bool cfi_function_rule(const struct cfi_function *function, const struct architecture *architecture,
		       uint64_t address, struct unwind_rule *out);
