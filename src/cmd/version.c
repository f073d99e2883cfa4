#include "cmd/support/command.h"

static struct error *run(UNUSED void *settings, struct invocation *invocation)
{
	static const char line[] = "brisk version " BRISK_VERSION "\n";

	return sink_write(invocation_output(invocation), line, strlen(line));
}

static const struct command version = {
	.name = "version",
	.summary = "print the version",
	.run = run,
};
REGISTER_COMMAND(version);
