/*
 * Rules for Go code, from the program's own table. That is there after stripping, and unlike .debug_frame
 * it says where a stack starts and where the runtime has switched stacks.
 */
#pragma once

#include "symbols/binary.h"
#include "unwind/architecture.h"

/* Fails unless Go code lies at the offset. */
bool go_rule(const struct architecture *architecture, struct binary *binary, uint64_t offset,
	     struct unwind_rule *out);

/* Whether a goroutine's or the scheduler's stack starts in the function with that symbol. */
bool go_is_root(const char *name);
