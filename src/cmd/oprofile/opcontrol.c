#include "cmd/support/command.h"

#define REPLACEMENTS                                                                                         \
	"opcontrol and its daemon were retired in OProfile 1.0; operf does their job:\n"                     \
	"  --start, --stop, --shutdown   operf --system-wide, ended with Ctrl-C; or operf COMMAND\n"         \
	"  --event, --callgraph          operf --events, operf --callgraph\n"                                \
	"  --separate, --vmlinux         operf --separate-thread, --separate-cpu, --vmlinux\n"               \
	"  --reset, --dump               not needed: each run makes a new session, unless it has --append\n" \
	"  --save=NAME                   mv oprofile_data/samples/current oprofile_data/samples/NAME\n"      \
	"  --list-events                 ophelp"

static struct error *run(UNUSED void *settings, UNUSED struct invocation *invocation)
{
	return error_create(REPLACEMENTS);
}

static const struct command opcontrol = {
	.name = "opcontrol",
	.summary = "say what replaced OProfile's daemon",
	.usage = "[ANYTHING]",
	.description = REPLACEMENTS,
	.groups = (const struct option_group[]){ { 0 } },
	.order = OPTIONS_NONE,
	.takes_arguments = true,
	.answers_to_link = true,
	.run = run,
};
REGISTER_COMMAND(opcontrol);
