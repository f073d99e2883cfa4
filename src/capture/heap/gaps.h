/* What a recording of the heap lacks, and why. */
#pragma once

#include "base/hash_table.h"
#include "base/notes.h"
#include "capture/agent/heap_protocol.h"

enum heap_gap { GAP_NO_AGENT, GAP_OWN_MALLOC, GAP_GO, GAP_CONFINED, HEAP_GAPS };

enum { PROGRAM_NAME_BYTES = 16 };

/* A zeroed one has none. */
struct heap_gaps {
	uint64_t allocations, lost_allocations, lost_frees;
	struct {
		uint64_t count;
		char first[PROGRAM_NAME_BYTES];
	} programs[HEAP_GAPS];
};

void heap_gaps_add_program(struct heap_gaps *gaps, enum heap_gap gap, const char *name);

/* For a process that has ended. */
void heap_gaps_add_status(struct heap_gaps *gaps, const struct heap_status *status, const char *name);

void heap_gaps_explain(const struct heap_gaps *gaps, struct notes *notes);
