/* Before 3.11 a code object has only its bare name. This finds the classes and functions round it in the source. */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/vector.h"

struct python_scope {
	char *name;
	bool is_class;
	size_t outer; /* its index plus one, or 0 */
	uint32_t indent;
	uint32_t first_line, body_line, end_line; /* with its decorators; after its header; beyond its last */
};

/* In the order of the file. */
struct python_scopes {
	struct python_scope *items;
	size_t count, capacity;
};

/* Fills an empty list. Any bytes are safe. */
void python_scopes_read(struct python_scopes *scopes, struct span source);
void python_scopes_deinit(struct python_scopes *scopes);

/* Appends the name as __qualname__ has it, or bare if the source has no such code at that line. */
void python_scopes_qualify(const struct python_scopes *scopes, const char *name, uint32_t first_line,
			   struct buffer *out);
