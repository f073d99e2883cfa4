/* What the sequencer has let go of, but batches in flight may still read. Sequencer only. */
#pragma once

#include "base/vector.h"

struct grave {
	uint64_t batch;
	void (*release)(void *object);
	void *object;
};

struct graveyard {
	uint64_t current_batch; /* the one being filled */
	VECTOR(struct grave) graves;
};

static inline void graveyard_add(struct graveyard *graveyard, void (*release)(void *object), void *object)
{
	VECTOR_PUSH(&graveyard->graves, (struct grave){ graveyard->current_batch, release, object });
}

/* Releases what only batches with a lower number could read. */
void graveyard_release_before(struct graveyard *graveyard, uint64_t batch);
void graveyard_deinit(struct graveyard *graveyard);
