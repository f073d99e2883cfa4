#include "cmd/completion/tables.h"

#include "base/escape.h"
#include "cmd/support/help.h"
#include "cmd/support/subcommand.h"

enum { FORMAT_VERSION = 1 };

static void separate(struct buffer *out)
{
	if (!strchr("[{", out->data[out->size - 1]))
		buffer_add_char(out, ',');
}

static void add_member(struct buffer *out, const char *name, const char *value)
{
	if (!value)
		return;
	separate(out);
	buffer_printf(out, "\"%s\":\"", name);
	escape_json_document(out, value, strlen(value));
	buffer_add_char(out, '"');
}

static void open_object(struct buffer *out)
{
	separate(out);
	buffer_add_string(out, "\n{");
}

static void add_options(struct buffer *out, const struct option_group *groups)
{
	buffer_add_string(out, ",\"options\":[");
	OPTIONS_FOR_EACH (group, option, groups) {
		if (!help_shows_option(groups, option))
			continue;
		open_object(out);
		add_member(out, "group", group->title ?: "Options");
		if (option->letter && options_find_letter(groups, option->letter) == option)
			add_member(out, "letter", (char[]){ option->letter, '\0' });
		add_member(out, "name", option->name);
		add_member(out, "value", option->value_name);
		add_member(out, "help", option->help);
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
}

static void add_text_and_options(struct buffer *out, const struct command *command)
{
	add_member(out, "summary", command->summary);
	add_member(out, "usage", command->usage ?: "[OPTIONS]");
	add_member(out, "description", command->description);
	add_options(out, command->groups);
}

static void add_subcommands(struct buffer *out, const struct subcommand *table)
{
	buffer_add_string(out, ",\"subcommands\":[");
	for (; table && table->name; table++) {
		if (!subcommand_options_owner(table))
			continue;
		open_object(out);
		add_member(out, "name", table->name);
		if (table->command)
			add_text_and_options(out, table->command);
		else
			add_member(out, "options_of", subcommand_options_owner(table)->name);
		add_subcommands(out, table->inner);
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
}

void command_tables_describe(struct buffer *out, const struct command *program)
{
	size_t count;
	const struct command *const *commands = commands_all(&count);

	buffer_printf(out, "{\"format\":%d", FORMAT_VERSION);
	add_member(out, "name", program->name);
	add_member(out, "version", BRISK_VERSION);
	add_text_and_options(out, program);
	buffer_add_string(out, ",\"subcommands\":[");
	for (size_t i = 0; i < count; i++) {
		open_object(out);
		add_member(out, "name", commands[i]->name);
		add_member(out, "link", commands[i]->answers_to_link ? commands[i]->name : NULL);
		add_text_and_options(out, commands[i]);
		add_subcommands(out, commands[i]->subcommands);
		buffer_add_char(out, '}');
	}
	buffer_add_string(out, "]}\n");
}
