/* Turns objdump's lines into a listing. */
#pragma once

#include "analysis/annotate/objdump.h"

/* Fills a listing that has only its binary and symbol, from the lines of its own range. */
void listing_build(struct listing *listing, const struct code_range *range,
		   const struct symbol_table *debug_symbols, const struct objdump_line *lines, size_t count,
		   const struct listing_options *options);

/* The index of the last instruction at or before the address, or NO_INSTRUCTION. */
uint32_t listing_find(const struct listing *listing, uint64_t address);
