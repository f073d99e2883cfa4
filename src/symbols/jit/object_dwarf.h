/* The least DWARF that gives one function its lines, in the host's byte order. */
#pragma once

#include "base/buffer.h"
#include "symbols/jit/lines.h"

struct object_dwarf {
	struct buffer abbreviations, info, lines;
};

struct dwarf_function {
	const char *name;
	uint64_t address, size;
	uint8_t address_size;
};

/* Fills a zeroed structure. There must be a line. */
void object_dwarf_build(struct object_dwarf *out, const struct dwarf_function *function,
			const struct jit_lines *lines);
void object_dwarf_deinit(struct object_dwarf *dwarf);
