/*
 * Whether the threads that fight over a line need the same data.
 *
 * A thread loses the line whenever another writes to it. That is false sharing if the write went to an offset that
 * the first thread never uses. So each thread's contended loads are divided as the others' writes are.
 */
#pragma once

#include "analysis/c2c/sharing.h"

enum sharing_kind { SHARING_FALSE, SHARING_TRUE, SHARING_MIXED, SHARING_UNCLEAR, SHARING_KIND_LIMIT };

/* "false sharing" and so on. */
const char *sharing_kind_name(enum sharing_kind kind);

/* All accesses to one offset. */
struct line_field {
	uint32_t offset;
	const char *variable; /* or NULL */
	uint64_t distance; /* from the variable's start */
	uint64_t accesses, writes, contended;
	struct numbers threads; /* of the profile, in order of tid */
	const struct profile_frame *code; /* with the most writes and contended loads */
};

struct line_verdict {
	enum sharing_kind kind;
	double false_loads, true_loads, unclear_loads; /* they add up to the line's contended loads */
	VECTOR(struct line_field) fields; /* by offset */
};

void line_verdict_init(struct line_verdict *verdict, const struct cache_line *line,
		       const struct profile *profile);
void line_verdict_deinit(struct line_verdict *verdict);
#define AUTO_LINE_VERDICT CLEANUP(line_verdict_deinit) struct line_verdict
