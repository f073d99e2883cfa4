#include "cmd/support/help.h"

enum { HELP_COLUMN = 30, LINE_WIDTH = 100 };

static void add_wrapped(struct buffer *out, const char *text, size_t column)
{
	AUTO_STRING_LIST words = { 0 };

	string_list_split(&words, text, " ");
	VECTOR_FOR_EACH (word, &words) {
		if (column + 1 + strlen(*word) > LINE_WIDTH) {
			buffer_add_char(out, '\n');
			column = 0;
		}
		size_t gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;

		buffer_add_repeated(out, ' ', gap);
		buffer_add_string(out, *word);
		column += gap + strlen(*word);
	}
	buffer_add_char(out, '\n');
}

bool help_shows_option(const struct option_group *groups, const struct option *option)
{
	return option->help && option->kind != OPTION_KIND_REFUSED &&
	       option == (option->name ? options_find_name(groups, option->name) :
					 options_find_letter(groups, option->letter));
}

static bool describe_option(struct buffer *out, const struct option_group *groups,
			    const struct option *option)
{
	bool has_letter = option->letter && options_find_letter(groups, option->letter) == option;
	size_t start = out->size;

	if (!help_shows_option(groups, option))
		return false;
	if (has_letter)
		buffer_printf(out, "  -%c%s", option->letter, option->name ? ", " : "");
	else
		buffer_add_string(out, "      ");
	if (option->name)
		buffer_printf(out, "--%s", option->name);
	if (option->value_name && option->value_name[0] == '[')
		buffer_printf(out, "[%s%s", option->name ? "=" : "", option->value_name + 1);
	else if (option->value_name)
		buffer_printf(out, " %s", option->value_name);
	add_wrapped(out, option->help, out->size - start + 2 > HELP_COLUMN ? LINE_WIDTH : out->size - start);
	return true;
}

static void describe_group(struct buffer *out, const struct option_group *groups,
			   const struct option_group *group)
{
	size_t start = out->size;
	bool any = false;

	buffer_printf(out, "\n%s:\n", group->title ? group->title : "Options");
	for (const struct option *option = group->options; option->kind; option++)
		any |= describe_option(out, groups, option);
	if (!any)
		out->size = start;
}

void help_describe_command(struct buffer *out, const char *full_name, const struct command *command)
{
	AUTO_STRING_LIST forms = { 0 };

	buffer_printf(out, "%s: %s\n\n", full_name, command->summary);
	string_list_split(&forms, command->usage ? command->usage : "[OPTIONS]", "\n");
	for (size_t i = 0; i < forms.count; i++)
		buffer_printf(out, "%s %s %s\n", i ? "   or:" : "Usage:", full_name, forms.items[i]);
	if (command->description)
		buffer_printf(out, "\n%s\n", command->description);
	for (const struct option_group *group = command->groups; group && group->options; group++)
		describe_group(out, command->groups, group);
}

void help_list_commands(struct buffer *out)
{
	AUTO_STRING_LIST lines = { 0 };
	size_t count;
	const struct command *const *commands = commands_all(&count);

	for (size_t i = 0; i < count; i++)
		VECTOR_PUSH(&lines, format_string("  %-15s %s\n", commands[i]->name, commands[i]->summary));
	string_list_sort(&lines);
	buffer_add_string(out, "\nCommands:\n");
	string_list_join(&lines, "", out);
	buffer_add_string(out, "\nSee 'brisk COMMAND --help' for a command's options.\n");
}
