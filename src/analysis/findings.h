/* What a recording lacks, each with its fix: for the closing note, `brisk doctor` and reports. */
#pragma once

#include "replay/replay.h"

enum finding_kind {
	FINDING_LOST_SAMPLES,
	FINDING_STACKS_CUT_SHORT,
	FINDING_STACKS_END_EARLY,
	FINDING_NO_FRAME_POINTERS,
	FINDING_UNMAPPED,
	FINDING_NO_SYMBOLS, /* one for each binary */
	FINDING_KEPT, /* any of those, from a summary */
};

struct finding {
	enum finding_kind kind;
	struct binary *binary; /* of FINDING_NO_SYMBOLS; otherwise NULL */
	uint64_t samples;
	double share; /* of all samples, from 0 to 1 */
	char *text; /* "12.5% of samples ...; FIX". It holds names from the recording, so escape it. */
	char *predicate; /* what follows "12.5% of samples ", without any second figure */
};

/* By kind, and within a kind the largest first. A zeroed list is empty. */
struct findings {
	struct finding *items;
	size_t count, capacity;
};

/* After the replay has run. It can speak only of what the consumer needed: stacks, symbols or neither. */
void findings_collect(struct findings *findings, const struct recording *recording,
		      const struct replay *replay);
void findings_deinit(struct findings *findings);

#define AUTO_FINDINGS CLEANUP(findings_deinit) struct findings

/* The predicate is the text after "12.5% of samples ". */
void findings_add(struct findings *findings, enum finding_kind kind, uint64_t samples, uint64_t total,
		  const char *predicate);

#define LEAST_SHARE_THAT_MATTERS 0.01

static inline bool finding_matters(const struct finding *finding)
{
	return finding->share > LEAST_SHARE_THAT_MATTERS;
}

/* Adds those that matter, in a few lines. */
void findings_add_notes(const struct findings *findings, struct notes *notes);
