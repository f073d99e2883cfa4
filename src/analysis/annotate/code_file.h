/* The file in which objdump finds some code. Code that is in no ELF file on disk is written to one. */
#pragma once

#include "analysis/annotate/instruction_set.h"
#include "symbols/elf/image.h"

struct code_range {
	struct binary *binary;
	const struct elf_section *section; /* NULL in a jitdump, and in a copy of the kernel */
	const struct elf_image *kernel_copy; /* that holds it, or NULL */
	const struct instruction_set *set;
	uint64_t offset; /* of the start, in the binary */
	uint64_t start, end; /* addresses as objdump prints them */
};

MUST_USE struct error *code_range_of(struct binary *binary, const struct symbol *symbol,
				     struct code_range *out);

/* Whether objdump finds fewer symbols in the file than we know. */
static inline bool code_range_is_stripped(const struct code_range *range)
{
	return !range->section || !elf_image_find_section_of_type(binary_image(range->binary), SHT_SYMTAB);
}

struct code_file {
	char *path;
	/* A copy has no name, so that nothing stays behind. objdump gets it as its standard input. */
	bool is_temporary;
	int descriptor; /* of the copy */
	bool is_sparse; /* what lies between the ranges is zeros */
};

/*
 * Several ranges must be in one section, and in order. objdump takes only one stretch of addresses,
 * and on a large binary is slow to start; but it passes quickly over zeros. So scattered ranges get
 * a copy of the binary with only their code in it. Deinitialise the zeroed file also on error.
 */
MUST_USE struct error *code_file_open(struct code_file *file, const struct code_range *ranges, size_t count);
void code_file_deinit(struct code_file *file);
