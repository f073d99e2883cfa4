/* One function of a jitdump as an ELF file, for tools that read no jitdump. */
#pragma once

#include "base/build_id.h"
#include "symbols/jit/dump.h"

enum { JIT_OBJECT_CODE_OFFSET = 0x100 }; /* in the file, and also its address there */

struct jit_object {
	struct build_id build_id;
	uint64_t mapped_size; /* the code, and the unwind tables if the runtime keeps them after it */
};

/* Writes the code with its symbol, lines and unwind tables. The dump must be in the host's byte order. */
MUST_USE struct error *jit_object_write(struct jit_dump *dump, struct jit_code *code, int descriptor,
					const char *name, struct jit_object *out);
