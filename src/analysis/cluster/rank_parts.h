/* Where each rank's time went: into computing, into MPI call by call, or into other waiting. */
#pragma once

#include "profile/summary/reduction.h"

enum part_kind { PART_COMPUTING, PART_MPI, PART_BARRIER, PART_RUNNABLE, PART_BLOCKED, PART_KIND_LIMIT };

/* Sets the parts of a reduction's one source, by wall time or else by a clock. Without MPI or OpenMP there are none. */
void rank_parts_count(struct reduction *reduction);

/* By kind. Returns whether the source has parts. */
bool rank_parts_add_up(const struct reduced_source *source, uint64_t times[PART_KIND_LIMIT]);

/* The rank that spends the least time in MPI, if the others spend clearly more there. */
struct rank_verdict {
	const struct reduced_source *awaited; /* or NULL */
	uint64_t own_mpi, others_mpi; /* the second is a mean */
	enum part_kind reason; /* of which it has the most beyond the others */
	uint64_t own_time, others_time; /* of that kind */
	const struct reduced_function *function; /* where it has the most beyond the mean, or NULL */
	const char *call; /* in which the others spend the most */
};

struct rank_verdict rank_verdict_of(const struct reduction *reduction);

/* Appends it as sentences, or nothing. Names are as they are. */
void rank_verdict_describe(const struct rank_verdict *verdict, struct buffer *out);
