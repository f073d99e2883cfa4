/* Running objdump on a stretch of a binary, and splitting what it prints. */
#pragma once

#include "analysis/annotate/instruction_set.h"
#include "symbols/elf/image.h"

/* Where objdump finds some code. */
struct code_range {
	struct binary *binary;
	const struct elf_section *section; /* NULL in a jitdump */
	const struct instruction_set *set;
	uint64_t offset; /* of the start, in the binary */
	uint64_t start, end; /* addresses as objdump prints them */
};

MUST_USE struct error *code_range_of(struct binary *binary, const struct symbol *symbol,
				     struct code_range *out);

struct objdump_line {
	uint64_t address;
	const char *bytes, *text; /* without tabs */
	const char *relocation; /* in an object file, the symbol that an operand stands for; or NULL */
};

struct objdump_output {
	VECTOR(struct objdump_line) lines; /* by address */
	bool lacks_objdump; /* that is why it failed */
	struct arena arena;
};

/* Fills a zeroed output. Deinitialise it also on error. */
MUST_USE struct error *objdump_run(const struct code_range *range, const struct listing_options *options,
				   struct objdump_output *out);
void objdump_output_deinit(struct objdump_output *output);
