#include "cmd/completion/candidates.h"
#include "cmd/completion/tables.h"
#include "cmd/program.h"
#include "cmd/support/subcommand.h"

extern const char asset_brisk_bash[], asset_brisk_zsh[], asset_brisk_fish[];

static struct error *print(struct invocation *invocation, const char *text)
{
	return sink_write(invocation_output(invocation), text, strlen(text));
}

static struct error *print_bash(UNUSED void *settings, struct invocation *invocation)
{
	return print(invocation, asset_brisk_bash);
}

static struct error *print_zsh(UNUSED void *settings, struct invocation *invocation)
{
	return print(invocation, asset_brisk_zsh);
}

static struct error *print_fish(UNUSED void *settings, struct invocation *invocation)
{
	return print(invocation, asset_brisk_fish);
}

static struct error *print_words(UNUSED void *settings, struct invocation *invocation)
{
	AUTO_BUFFER text = { 0 };

	candidates_describe(&text, &brisk_program, invocation->arguments);
	return print(invocation, buffer_string(&text));
}

static struct error *print_tables(UNUSED void *settings, struct invocation *invocation)
{
	AUTO_BUFFER text = { 0 };

	command_tables_describe(&text, &brisk_program);
	return print(invocation, buffer_string(&text));
}

#define SUBCOMMAND(name_, summary_, ...)                                    \
	{                                                                   \
		(name_), &(const struct command)                            \
		{                                                           \
			.name = (name_), .summary = (summary_), __VA_ARGS__ \
		}                                                           \
	}

static const struct subcommand subcommands[] = {
	SUBCOMMAND("bash", "print the script for bash", .run = print_bash),
	SUBCOMMAND("zsh", "print the script for zsh", .run = print_zsh),
	SUBCOMMAND("fish", "print the script for fish", .run = print_fish),
	SUBCOMMAND("words", "print what can complete the last of these words; the scripts call this",
		   .usage = "WORD...", .order = OPTIONS_NONE, .takes_arguments = true, .run = print_words),
	SUBCOMMAND("json", "print every command and option as JSON", .run = print_tables),
	{ NULL },
};

static struct error *run(void *settings, struct invocation *invocation)
{
	return subcommand_run(subcommands, settings, invocation);
}

static const struct command completion = {
	.name = "completion",
	.summary = "print a script with which a shell completes brisk's commands, options and events",
	.usage = "bash|zsh|fish\nwords WORD...\njson",
	.description = "An installed brisk needs none of this. For one that is not:\n"
		       "  source <(brisk completion bash)",
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.run = run,
};
REGISTER_COMMAND(completion);
