#include "cmd/completion/candidates.h"

#include "capture/counting/defaults.h"
#include "cmd/support/help.h"
#include "cmd/support/subcommand.h"
#include "events/entries.h"

/* Where the finished words have led. */
struct position {
	const struct command *command;
	const struct subcommand *subcommands; /* that may come next, or NULL */
	const struct option *awaits_value;
	bool expects_command; /* one of brisk's */
	bool options_ended;
	int argument_count;
};

struct offer {
	const char *word; /* as typed so far */
	const char *stem; /* its end, which candidates replace */
	const char *otherwise;
	struct buffer lines;
};

static void add(struct offer *offer, const char *candidate, const char *description)
{
	if (!text_starts_with(candidate, offer->stem) || strpbrk(candidate, "\t\n"))
		return;
	buffer_add(&offer->lines, offer->word, (size_t)(offer->stem - offer->word));
	buffer_printf(&offer->lines, "%s\t%.*s\n", candidate, (int)strcspn(description, "\t\n"), description);
}

/* The option that takes the next word as its value, or NULL. */
static const struct option *option_awaiting(const struct option_group *groups, const char *word)
{
	const struct option *option = NULL;

	if (word[1] == '-')
		option = options_find_name(groups, word + 2);
	for (const char *letter = word + 1; word[1] != '-' && *letter; letter++) {
		option = options_find_letter(groups, *letter);
		if (!option || (option->value_name && letter[1]))
			return NULL;
	}
	return option && option->value_name && option->value_name[0] != '[' ? option : NULL;
}

static void enter(struct position *position, const struct command *command)
{
	*position = (struct position){ command, command ? command->subcommands : NULL };
}

static void pass_argument(struct position *position, const char *word)
{
	const struct subcommand *chosen =
		position->subcommands ? subcommand_find(position->subcommands, word) : NULL;

	if (position->expects_command) {
		if (!text_equal(word, "help"))
			enter(position, command_find(word));
	} else if (chosen && subcommand_options_owner(chosen)) {
		enter(position, subcommand_options_owner(chosen));
		position->subcommands = chosen->inner;
	} else {
		position->subcommands = NULL;
		position->argument_count++;
		position->options_ended |= position->command->order != OPTIONS_ANYWHERE;
	}
}

static void pass_word(struct position *position, const char *word)
{
	if (position->awaits_value)
		position->awaits_value = NULL;
	else if (position->options_ended || word[0] != '-' || !word[1])
		pass_argument(position, word);
	else if (text_equal(word, "--"))
		*position = (struct position){ position->command, .options_ended = true };
	else
		position->awaits_value = option_awaiting(position->command->groups, word);
}

static void offer_events(struct offer *offer)
{
	AUTO_EVENT_LIST events = { 0 };
	CLEANUP(event_entries_deinit) struct event_entries entries = { 0 };

	for (const char *at = offer->stem; *at; at++)
		if (*at == ',' || *at == '{')
			offer->stem = at + 1;
	/* With nothing typed, thousands of tracepoints and model-specific events would hide the rest. */
	enum event_kind end = *offer->stem ? EVENT_KIND_COUNT : EVENT_KIND_TABLE;

	for (enum event_kind kind = 0; kind < end; kind++)
		if (kind != EVENT_KIND_SYNTAX)
			error_discard(event_entries_add(&entries, event_list_catalog(&events), kind,
							event_can_be_counted));
	VECTOR_FOR_EACH (entry, &entries) {
		add(offer, entry->name, event_kind_label(entry->kind));
		if (entry->alias)
			add(offer, entry->alias, event_kind_label(entry->kind));
	}
}

/* A value's name in --help says what it is: FILE, EVENTS, or choices such as host|guest|both. */
static void offer_values(struct offer *offer, const struct option *option)
{
	AUTO_STRING_LIST forms = { 0 };

	string_list_split(&forms, option->value_name, "|[]");
	VECTOR_FOR_EACH (form, &forms) {
		if (text_starts_with(*form, "EVENT"))
			offer_events(offer);
		else if (text_starts_with(*form, "FILE") || text_equal(*form, "PATH") ||
			 text_equal(*form, "RECORDING"))
			offer->otherwise = "files";
		else if (text_starts_with(*form, "DIR") || text_equal(*form, "FOLDER"))
			offer->otherwise = "folders";
		else if (text_equal(*form, "COMMAND"))
			offer->otherwise = "commands";
		else if (!(*form)[strspn(*form, "abcdefghijklmnopqrstuvwxyz-")])
			add(offer, *form, "");
	}
}

static void offer_joined_value(struct offer *offer, const struct option_group *groups, const char *equals)
{
	AUTO_FREE char *name = copy_string_part(offer->word + 2, (size_t)(equals - offer->word - 2));
	const struct option *option = options_find_name(groups, name);

	offer->stem = equals + 1;
	if (option && option->value_name)
		offer_values(offer, option);
}

static void offer_options(struct offer *offer, const struct option_group *groups)
{
	OPTIONS_FOR_EACH (group, option, groups) {
		if (!help_shows_option(groups, option))
			continue;
		AUTO_FREE char *spelling = option->name ? format_string("--%s", option->name) :
							  format_string("-%c", option->letter);

		add(offer, spelling, option->help);
	}
	add(offer, "--help", "describe the command and its options");
}

static void offer_commands(struct offer *offer)
{
	size_t count;
	const struct command *const *commands = commands_all(&count);

	for (size_t i = 0; i < count; i++)
		add(offer, commands[i]->name, commands[i]->summary);
	add(offer, "help", "describe a command and its options");
}

/* Whether a form of its usage has a COMMAND, and no subcommand before that. */
static bool takes_workload(const struct command *command)
{
	AUTO_STRING_LIST forms = { 0 };

	string_list_split(&forms, command->usage ?: "", "\n");
	VECTOR_FOR_EACH (form, &forms) {
		const struct subcommand *row = command->subcommands;

		while (row && row->name && !strstr(*form, row->name))
			row++;
		if (strstr(*form, "COMMAND") && !(row && row->name))
			return true;
	}
	return false;
}

static void offer_arguments(struct offer *offer, const struct position *position)
{
	const struct command *command = position->command;
	bool runs_workload =
		takes_workload(command) && (command->order == OPTIONS_FIRST || position->options_ended);
	bool needs_subcommand = !runs_workload && position->subcommands;

	for (const struct subcommand *row = position->subcommands; row && row->name; row++) {
		const struct command *owner = subcommand_options_owner(row);

		add(offer, row->name, owner ? owner->summary : "");
	}
	if (strstr(command->usage ?: "", "EVENTS"))
		offer_events(offer);
	else if (runs_workload && !position->argument_count)
		offer->otherwise = "commands";
	else if (command->takes_arguments && !needs_subcommand)
		offer->otherwise = "files";
}

static void make_offer(struct offer *offer, const struct position *position)
{
	const char *equals = text_starts_with(offer->word, "--") ? strchr(offer->word, '=') : NULL;
	bool is_option = offer->word[0] == '-' && !position->options_ended;

	if (position->awaits_value)
		offer_values(offer, position->awaits_value);
	else if (is_option && equals)
		offer_joined_value(offer, position->command->groups, equals);
	else if (is_option)
		offer_options(offer, position->command->groups);
	else if (position->expects_command)
		offer_commands(offer);
	else
		offer_arguments(offer, position);
}

void candidates_describe(struct buffer *out, const struct command *program, struct arguments words)
{
	struct position position = { program, .expects_command = true };
	const char *last = words.count ? words.words[words.count - 1] : "";
	struct offer offer = { last, last, "nothing" };

	for (int i = 0; i < words.count - 1 && position.command; i++)
		pass_word(&position, words.words[i]);
	if (position.command)
		make_offer(&offer, &position);
	buffer_printf(out, "%s\n%s", offer.otherwise, buffer_string(&offer.lines));
	buffer_deinit(&offer.lines);
}
