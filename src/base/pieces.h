/* Text that is made piece by piece on several threads, and written in order, in bounded memory. */
#pragma once

#include "base/sink.h"

struct piece {
	size_t index;
	unsigned thread; /* below the number of jobs, for the maker's private state */
	struct buffer text;
	struct piece_queue *queue; /* private */
};

typedef struct error *piece_maker(void *context, struct piece *piece);

/* Calls `make` for each index below `count`, and writes the texts as they are. Stops at the first error. */
MUST_USE struct error *pieces_write(unsigned jobs, size_t count, piece_maker *make, void *context,
				    struct sink *sink);

/* A maker calls this now and then if its text may be long. It waits for its turn once there is much. */
MUST_USE struct error *piece_flush_if_full(struct piece *piece);
