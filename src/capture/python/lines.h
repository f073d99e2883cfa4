/* From a place in a code object's bytecode to its line. */
#pragma once

#include "base/bytes.h"
#include "base/vector.h"

/* It reaches to the next. */
struct python_line {
	uint32_t offset, line;
};

struct python_lines {
	struct python_line *items;
	size_t count, capacity;
};

/* Decodes co_lnotab or co_linetable of Python 3.`minor` into an empty list. Any bytes are safe. */
void python_lines_decode(struct python_lines *lines, unsigned minor, struct span table, int32_t first_line);

/* An instruction that has no line of its own gets that of the one before it. */
uint32_t python_lines_find(const struct python_lines *lines, int32_t offset);
