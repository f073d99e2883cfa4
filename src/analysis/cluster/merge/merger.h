/*
 * Merges summaries and recordings, on the threads of every member of a team.
 *
 * Each member adds up its inputs as it reads them. If the selection then turns down one that is
 * already in a sum, that member reads its others again. A binomial tree joins the members' sums.
 */
#pragma once

#include "analysis/cluster/merge/team.h"
#include "profile/summary/reduction.h"

struct merge_request {
	const struct string_list *words; /* files and folders */
	const char *output; /* or NULL; left out of folders */
	unsigned jobs;
	bool skips_bad;

	/* Fills a zeroed reduction from a recording. Called from several threads at once. */
	struct error *(*reduce)(void *context, const char *path, unsigned jobs, struct notes *notes,
				struct reduction *out);
	void *context;

	/* Called on the leader with the message for each bad input. They may be more than notes hold. */
	void (*name_bad_input)(const char *problem, bool is_left_out);

	/* Optional. Counts this member's inputs, from one thread at a time. */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void (*end_progress)(void *context);
	void *progress_context;
};

/*
 * Every member calls it, and all get the same error. The leader's zeroed reduction gets the result.
 */
MUST_USE struct error *merge_inputs(struct team *team, const struct merge_request *request,
				    struct notes *notes, struct reduction *out);
