#include "cmd/support/merging.h"

static struct error *run(void *settings, struct invocation *invocation)
{
	struct team team = team_of_one();

	return merge_run(&team, settings, invocation);
}

static const struct command merge = { MERGE_COMMAND_MEMBERS, .run = run };
REGISTER_COMMAND(merge);
