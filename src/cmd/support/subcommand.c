#include "cmd/support/subcommand.h"

#include "tracefmt/tracefs.h"

enum { SHORTEST_ABBREVIATION = 3 };

const struct subcommand *subcommand_find(const struct subcommand *table, const char *word)
{
	for (; table->name; table++)
		if (strlen(word) >= SHORTEST_ABBREVIATION && text_starts_with(table->name, word))
			return table;
	return NULL;
}

const struct command *subcommand_options_owner(const struct subcommand *subcommand)
{
	return subcommand->run ? command_find(subcommand->name) : subcommand->command;
}

static struct error *explain_choices(const struct subcommand *table, const char *word)
{
	AUTO_STRING_LIST names = { 0 };
	AUTO_BUFFER list = { 0 };

	for (; table->name; table++)
		string_list_add(&names, table->name);
	string_list_join(&names, ", ", &list);
	if (!word)
		return error_usage("choose one of %s", buffer_string(&list));
	return error_suggest(error_usage("'%s' is none of %s", word, buffer_string(&list)), word, &names);
}

struct error *subcommand_run(const struct subcommand *table, void *settings, struct invocation *invocation)
{
	const char *word = invocation->arguments.count ? invocation->arguments.words[0] : NULL;
	const struct subcommand *chosen = word ? subcommand_find(table, word) : NULL;

	if (!chosen)
		return explain_choices(table, word);
	invocation->arguments.words++;
	invocation->arguments.count--;
	if (chosen->run)
		return chosen->run(settings, invocation);

	struct error *error = command_run_with(chosen->command, settings, invocation, invocation->arguments);

	options_deinit(chosen->command->groups, settings);
	return error;
}

struct error *command_hand_over(const char *name, const struct string_list *first,
				struct invocation *invocation)
{
	const struct command *command = command_find(name);
	struct arguments rest = invocation->arguments;
	AUTO_FREE char **words = NEW_ARRAY(char *, first->count + (size_t)rest.count + 1);
	int count = 0;

	if (!command)
		return error_create("this build has no '%s' command", name);
	VECTOR_FOR_EACH (word, first)
		words[count++] = *word;
	for (int i = 0; i < rest.count; i++)
		words[count++] = rest.words[i];

	struct error *error = command_run(command, invocation, (struct arguments){ words, count });

	invocation->arguments = rest;
	return error;
}

void words_add_option(struct string_list *words, const char *option, const char *value)
{
	if (!value)
		return;
	string_list_add(words, option);
	string_list_add(words, value);
}

void words_add_input_options(struct string_list *words, const struct reader_settings *settings)
{
	words_add_option(words, "--input", settings->input);
	if (settings->symbols.force)
		string_list_add(words, "--force");
	if (settings->is_verbose)
		string_list_add(words, "--verbose");
	if (settings->jobs)
		VECTOR_PUSH(words, format_string("--jobs=%d", settings->jobs));
}

struct error *dump_records(const struct reader_settings *settings, struct invocation *invocation)
{
	struct arguments arguments = invocation->arguments;
	AUTO_STRING_LIST words = { 0 };

	string_list_add(&words, "--dump-raw-trace");
	if (settings->keeps_file_order)
		string_list_add(&words, "--disable-order");
	words_add_input_options(&words, settings);
	invocation->arguments.count = 0;
	struct error *error = command_hand_over("report", &words, invocation);

	invocation->arguments = arguments;
	return error;
}

struct error *words_add_tracepoints(struct string_list *words, const struct wanted_tracepoint *table)
{
	AUTO_FREE char *root = NULL;
	AUTO_STRING_LIST unused = { 0 };

	TRY(tracefs_find(&root));
	TRY(tracefs_list(root, "", "", &unused)); /* so that a missing permission is not taken for absence */
	for (; table->name; table++) {
		if (tracefs_has(root, table->name))
			words_add_option(words, "-e", table->name);
		else if (table->stand_in && tracefs_has(root, table->stand_in))
			words_add_option(words, "-e", table->stand_in);
		else if (table->required_option)
			return error_create("this kernel has no tracepoint %s; it needs %s", table->name,
					    table->required_option);
	}
	return NULL;
}
