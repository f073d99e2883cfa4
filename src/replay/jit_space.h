/*
 * Which JIT code lay where, at one moment. A JIT may load code between any two samples, and a tree would
 * copy a path for each. So the versions share a journal that only grows, and each ignores what is newer
 * than itself. Only the sequencer makes, shares and releases versions; workers read theirs without locks.
 */
#pragma once

#include "replay/address_space.h"

/* Zeroed, it is empty. */
struct jit_space {
	struct jit_journal *journal;
	uint64_t last_id; /* of the mappings that it sees */
};

const struct mapping *jit_space_find(struct jit_space space, uint64_t address);

/*
 * Lays the mapping over what is there; one without a binary leaves nothing there. Its id must be larger
 * than all before. `owner` stands for the process, since a fork's child must not write in its parent's journal.
 */
void jit_space_map(struct jit_space *space, const void *owner, struct mapping mapping);

struct jit_space jit_space_retain(struct jit_space space);
void jit_space_release(struct jit_space *space);
