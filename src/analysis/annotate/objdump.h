/* Running objdump on a stretch of a binary, and splitting what it prints. */
#pragma once

#include "analysis/annotate/code_file.h"
#include "symbols/symbol_table.h"

struct objdump_line {
	uint64_t address;
	const char *bytes, *text; /* without tabs */
	const char *relocation; /* in an object file, the symbol that an operand stands for; or NULL */
};

struct objdump_output {
	VECTOR(struct objdump_line) lines; /* by address */
	struct symbol_table debug_symbols; /* by address: those of a debug file, which objdump lacks */
	bool lacks_objdump; /* that is why it failed */
	struct arena arena;
};

/*
 * The ranges are as for code_file_open. With several, the lines of one may be out of step or have
 * gaps. Fills a zeroed output; deinitialise it also on error.
 */
MUST_USE struct error *objdump_run(const struct code_range *ranges, size_t count,
				   const struct listing_options *options, struct objdump_output *out);
void objdump_output_deinit(struct objdump_output *output);
