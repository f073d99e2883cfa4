/* The merge command, which brisk runs alone and brisk-mpi on a team. */
#pragma once

#include "analysis/cluster/merge/team.h"
#include "cmd/support/reader.h"
#include "profile/summary/reduction.h"

struct merge_settings {
	struct reader_settings reader;
	const char *output;
	bool skips_bad;
};

extern const struct option_group merge_groups[];

void merge_set_defaults(void *context, const struct config *config);
void merge_settings_deinit(void *settings);

/* Every member calls it, and all get the same error. Its first step is team_agree. */
MUST_USE struct error *merge_run(struct team *team, const struct merge_settings *settings,
				 struct invocation *invocation);

/* Fills a zeroed reduction from one word of the kind that merge takes. */
MUST_USE struct error *merge_in_memory(const char *path, const struct reader_settings *settings,
				       struct invocation *invocation, struct reduction *out);

/* The members of its struct command, but for `run`. */
#define MERGE_COMMAND_MEMBERS                                                                            \
	.name = "merge", .summary = "add up the summaries or recordings of many ranks into one summary", \
	.usage = "[OPTIONS] INPUT... [-o FILE.brisk]",                                                   \
	.description =                                                                                   \
		"An input is a summary, a recording, or a folder of them. Their order does not matter.", \
	.groups = merge_groups, .takes_arguments = true, .settings_size = sizeof(struct merge_settings), \
	.set_defaults = merge_set_defaults, .deinit = merge_settings_deinit
