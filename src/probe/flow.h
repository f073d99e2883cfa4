/* What a function's own instructions say of how it is entered and left. For x86 and arm64 programs. */
#pragma once

#include "base/vector.h"
#include "probe/target.h"

enum branch_kind { BRANCH_NONE, BRANCH_JUMP, BRANCH_INDIRECT_JUMP, BRANCH_CALL, BRANCH_RETURN };

struct branch {
	enum branch_kind kind;
	uint64_t address, next;
	uint64_t destination; /* of BRANCH_JUMP, which may have a condition */
	bool leaves; /* a jump that is, or may be, a call in tail position */
};

struct branches {
	struct branch *items;
	size_t count, capacity;
};

static inline void branches_deinit(struct branches *branches)
{
	VECTOR_DEINIT(branches);
}
#define AUTO_BRANCHES CLEANUP(branches_deinit) struct branches

/* Adds those of the function that holds the address, and then those of its cold parts. Fails if it cannot be read. */
bool branches_find(struct branches *out, const struct probe_target *target, uint64_t address);
