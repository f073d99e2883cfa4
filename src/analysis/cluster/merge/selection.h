/*
 * Which inputs go into a merge. Each member of a team describes those that it has read, and from
 * the descriptions of all, each comes to the same verdict, whatever their order.
 */
#pragma once

#include "profile/summary/reduction.h"

struct source_key {
	uint64_t id;
	struct rank rank;
};

struct candidate {
	unsigned member;
	size_t index; /* among that member's */
	const char *name;
	const char *notes; /* lines that reading it gave */
	const char *events; /* their names */
	const struct source_key *sources;
	size_t source_count;
	const char *problem; /* a whole message; NULL if it is accepted */
};

/* A zeroed selection is empty. */
struct selection {
	VECTOR(struct candidate) candidates; /* those with the most sources first, then by name */
	size_t accepted_count;
	struct arena arena;
};

/* Each appends the description of one input. */
void describe_readable_input(const char *name, const struct reduction *reduction, const char *notes,
			     struct buffer *out);
void describe_bad_input(const char *problem, struct buffer *out);

/*
 * `descriptions` has, for each member in turn, the number of its inputs and their descriptions. The
 * selection points into it. Where inputs do not fit together, the majority is right.
 */
void selection_make(struct selection *selection, const struct buffer *descriptions, unsigned members);
void selection_deinit(struct selection *selection);
