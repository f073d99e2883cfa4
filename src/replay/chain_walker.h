/* From a chain's addresses and markers to its frames. Private to the resolver. */
#pragma once

#include "base/last_list.h"
#include "replay/chain_builder.h"
#include "replay/frame_cache.h"

/* The outer end of the chain that a thread had last, as far as each entry gave one frame. The next mostly shares it. */
struct chain_tail {
	uint64_t spaces_id;
	uint8_t cpu_mode, origin;
	struct last_list addresses, frames;
};

enum { TAIL_SLOTS = 8 };

/* Set the first two, and leave the rest zero. */
struct chain_walker {
	struct frame_cache *cache;
	uint32_t most_frames;
	VECTOR(struct frame *) frames; /* of the last chain, the innermost first */
	struct chain_tail tails[TAIL_SLOTS];
};

/* Returns the stack's origin and end. */
struct stack_tally chain_walker_walk(struct chain_walker *walker, const struct thread_view *thread,
				     struct chain chain);

/* Call it whenever the cache is emptied. It frees all, and the walker stays usable. */
void chain_walker_empty(struct chain_walker *walker);
