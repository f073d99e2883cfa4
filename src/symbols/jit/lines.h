/* The source lines and inlined functions of a jitdump's code. Strings live as long as the dump. */
#pragma once

#include "symbols/jit/dump.h"
#include "symbols/source.h"

/*
 * V8, LLVM and others add this to each line's address, because perf once put the code that far into the
 * files that it makes. A dump in which no function has a line nearer its start is taken to do so.
 */
enum { JIT_LINE_ADDRESS_BIAS = 0x40 };

/* It reaches to the next line. */
struct jit_line {
	uint64_t offset; /* from the code's start */
	uint32_t line;
	const char *file;
};

struct jit_lines {
	struct jit_line *items;
	size_t count, capacity;
};

/* Fills an empty list, in order of offset. A record that makes no sense gives no lines. */
void jit_dump_lines(struct jit_dump *dump, struct jit_code *code, struct jit_lines *out);

/* As binary_supplier's find_source. */
size_t jit_dump_find_source(struct jit_dump *dump, uint64_t offset,
			    struct source_frame frames[SOURCE_MOST_FRAMES]);
