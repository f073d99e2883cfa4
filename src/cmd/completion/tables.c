#include "cmd/completion/tables.h"

#include "base/json.h"
#include "cmd/support/help.h"
#include "cmd/support/subcommand.h"

enum { FORMAT_VERSION = 1 };

static void add_member(struct json *json, const char *name, const char *value)
{
	if (value)
		json_text(json, name, value);
}

static void open_object(struct json *json)
{
	json->line_break = "\n";
	json_open(json, NULL, '{');
}

static void add_options(struct json *json, const struct option_group *groups)
{
	json_open(json, "options", '[');
	OPTIONS_FOR_EACH (group, option, groups) {
		if (!help_shows_option(groups, option))
			continue;
		open_object(json);
		add_member(json, "group", group->title ?: "Options");
		if (option->letter && options_find_letter(groups, option->letter) == option)
			add_member(json, "letter", (char[]){ option->letter, '\0' });
		add_member(json, "name", option->name);
		add_member(json, "value", option->value_name);
		add_member(json, "help", option->help);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void add_text_and_options(struct json *json, const struct command *command)
{
	add_member(json, "summary", command->summary);
	add_member(json, "usage", command->usage ?: "[OPTIONS]");
	add_member(json, "description", command->description);
	add_options(json, command->groups);
}

static void add_subcommands(struct json *json, const struct subcommand *table)
{
	json_open(json, "subcommands", '[');
	for (; table && table->name; table++) {
		if (!subcommand_options_owner(table))
			continue;
		open_object(json);
		add_member(json, "name", table->name);
		if (table->command)
			add_text_and_options(json, table->command);
		else
			add_member(json, "options_of", subcommand_options_owner(table)->name);
		add_subcommands(json, table->inner);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void command_tables_describe(struct buffer *out, const struct command *program)
{
	struct json json = { out };
	size_t count;
	const struct command *const *commands = commands_all(&count);

	json_open(&json, NULL, '{');
	json_unsigned(&json, "format", FORMAT_VERSION);
	add_member(&json, "name", program->name);
	add_member(&json, "version", BRISK_VERSION);
	add_text_and_options(&json, program);
	json_open(&json, "subcommands", '[');
	for (size_t i = 0; i < count; i++) {
		open_object(&json);
		add_member(&json, "name", commands[i]->name);
		add_member(&json, "link", commands[i]->answers_to_link ? commands[i]->name : NULL);
		add_text_and_options(&json, commands[i]);
		add_subcommands(&json, commands[i]->subcommands);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
	buffer_add_char(out, '\n');
}
