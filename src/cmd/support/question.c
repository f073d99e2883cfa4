#include "cmd/support/question.h"

#include "cmd/support/help.h"
#include "cmd/support/subcommand.h"

/* As perf's own completion script reads them. */
static void add_words(struct buffer *out, const struct string_list *words)
{
	string_list_join(words, " ", out);
	buffer_add_char(out, '\n');
}

static bool owns_name(const struct option_group *groups, const struct option *option)
{
	return option->name && options_find_name(groups, option->name) == option;
}

static void list_options(struct buffer *out, const struct option_group *groups)
{
	AUTO_STRING_LIST words = { 0 };

	OPTIONS_FOR_EACH (group, option, groups)
		if (option->kind != OPTION_KIND_REFUSED && owns_name(groups, option))
			VECTOR_PUSH(&words, format_string("--%s", option->name));
	add_words(out, &words);
}

static void list_refused(struct buffer *out, const struct option_group *groups)
{
	OPTIONS_FOR_EACH (group, option, groups)
		if (option->kind == OPTION_KIND_REFUSED && owns_name(groups, option))
			buffer_printf(out, "--%-24s %s\n", option->name, option->help);
}

static void list_subcommands(struct buffer *out, const struct subcommand *table)
{
	AUTO_STRING_LIST names = { 0 };

	for (; table && table->name; table++)
		string_list_add(&names, table->name);
	add_words(out, &names);
}

static void add_answer(struct buffer *out, struct invocation *invocation, const struct command *command)
{
	switch (invocation->given.question) {
	case QUESTION_OPTIONS:
		list_options(out, command->groups);
		break;
	case QUESTION_REFUSED:
		list_refused(out, command->groups);
		break;
	case QUESTION_COMMANDS:
		list_subcommands(out, command->subcommands);
		break;
	default:
		help_describe_command(out, buffer_string(&invocation->name), command);
	}
}

struct error *question_answer(struct invocation *invocation, const struct command *command)
{
	AUTO_BUFFER text = { 0 };

	add_answer(&text, invocation, command);
	return sink_flush(invocation_output(invocation), &text);
}

struct error *question_answer_for_program(struct invocation *invocation, const struct command *program)
{
	AUTO_BUFFER text = { 0 };
	AUTO_STRING_LIST names = { 0 };

	if (invocation->given.question == QUESTION_COMMANDS) {
		commands_collect_names(&names);
		add_words(&text, &names);
	} else {
		add_answer(&text, invocation, program);
	}
	if (invocation->given.question == QUESTION_HELP)
		help_list_commands(&text);
	return sink_flush(invocation_output(invocation), &text);
}
