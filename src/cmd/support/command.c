#include "cmd/support/command.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/escape.h"
#include "cmd/support/pager.h"
#include "cmd/support/question.h"

enum { EXIT_USAGE = 129 };

/* The linker marks the ends of the section that REGISTER_COMMAND fills. */
extern const struct command *const first_command[] __asm__("__start_brisk_commands");
extern const struct command *const end_of_commands[] __asm__("__stop_brisk_commands");

const struct command *const *commands_all(size_t *count)
{
	*count = (size_t)(end_of_commands - first_command);
	return first_command;
}

void commands_collect_names(struct string_list *names)
{
	for (const struct command *const *command = first_command; command < end_of_commands; command++)
		string_list_add(names, (*command)->name);
	string_list_sort(names);
}

const struct command *command_find(const char *name)
{
	size_t count;
	const struct command *const *commands = commands_all(&count);

	for (size_t i = 0; i < count; i++)
		if (text_equal(commands[i]->name, name))
			return commands[i];
	return NULL;
}

struct error *command_run_with(const struct command *command, void *settings, struct invocation *invocation,
			       struct arguments arguments)
{
	buffer_printf(&invocation->name, " %s", command->name);
	TRY(options_parse(command->groups, command->order, settings, &arguments, &invocation->given));
	if (invocation->given.question)
		return question_answer(invocation, command);
	if (arguments.count && !command->takes_arguments)
		return error_usage(
			"unexpected argument '%s'%s", arguments.words[0],
			options_find_name(command->groups, "input") ? "; name a recording with -i" : "");
	invocation->arguments = arguments;
	return command->run(settings, invocation);
}

struct error *command_run(const struct command *command, struct invocation *invocation,
			  struct arguments arguments)
{
	AUTO_FREE void *settings = allocate_zeroed(1, command->settings_size);

	if (command->set_defaults)
		command->set_defaults(settings, invocation->config);
	struct error *error = command_run_with(command, settings, invocation, arguments);

	if (command->deinit)
		command->deinit(settings);
	options_deinit(command->groups, settings);
	return error;
}

bool stands_in_for_perf(void)
{
	return text_equal(program_invocation_short_name, "perf");
}

struct sink *invocation_output(struct invocation *invocation)
{
	if (invocation->output.name)
		return &invocation->output;
	sink_init(&invocation->output, STDOUT_FILENO, "standard output");
	if (invocation->output.is_terminal && invocation->pager_allowed)
		invocation->pager_pid = pager_start(invocation->config);
	return &invocation->output;
}

struct error *invocation_refuse_options(const struct invocation *invocation, const struct option *table,
					const char *reason_format, ...)
{
	const struct option *option = given_options_first_of(&invocation->given, table);
	va_list arguments;

	if (!option)
		return NULL;
	va_start(arguments, reason_format);
	AUTO_FREE char *reason = format_string_v(reason_format, arguments);

	va_end(arguments);
	return option->name ? error_usage("--%s %s", option->name, reason) :
			      error_usage("-%c %s", option->letter, reason);
}

void print_message(const char *format, ...)
{
	AUTO_BUFFER escaped = { 0 };
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *message = format_string_v(format, arguments);

	va_end(arguments);
	escape_terminal_lines(&escaped, message, strlen(message));
	fprintf(stderr, "brisk: %s\n", buffer_string(&escaped));
}

void invocation_print_notes(struct invocation *invocation)
{
	for (const char *line; (line = notes_take(invocation->notes));)
		print_message("%s", line);
}

int invocation_finish(struct invocation *invocation, struct error *error)
{
	int status = invocation->exit_status;

	pager_finish(invocation->pager_pid);
	if (!error || error->kind != ERROR_STOP)
		invocation_print_notes(invocation);
	if (error && error->kind != ERROR_STOP) {
		print_message("%s", error->message);
		status = error->kind == ERROR_USAGE ? EXIT_USAGE : 1;
	}
	if (error && error->kind == ERROR_USAGE)
		fprintf(stderr, "See '%s --help'.\n", buffer_string(&invocation->name));
	error_discard(error);
	sink_deinit(&invocation->output);
	buffer_deinit(&invocation->name);
	VECTOR_DEINIT(&invocation->given);
	return status;
}
