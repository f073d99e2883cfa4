/*
 * --stitch-lbr. The processor keeps a call stack in a ring of 32 branches or fewer, so a deeper stack loses its outer
 * end. If the thread's last sample had the same calls in the same places of the ring, it supplies that end. This is a
 * guess: the thread may have returned in between, and have come to the same calls by another way.
 */
#pragma once

#include "perfdata/recording.h"

struct stitcher;

MUST_USE struct error *stitcher_create(const struct recording *recording, struct stitcher **out);
void stitcher_destroy(struct stitcher *stitcher);

/* Must see the samples in order. Returns a copy with more branches, which the caller frees, or NULL. */
MUST_USE struct record *stitcher_extend(struct stitcher *stitcher, const struct event *event,
					const struct record *record);
