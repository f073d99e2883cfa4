/*
 * Options are tables, which give the parser and --help. As in perf, a long option may be
 * abbreviated, short ones may be joined, and a flag has a --no- form.
 */
#pragma once

#include "base/text.h"

enum option_kind {
	OPTION_KIND_END,
	OPTION_KIND_FLAG, /* bool; one named "no-x" is cleared by --x */
	OPTION_KIND_COUNTER, /* int, raised by each use */
	OPTION_KIND_STRING, /* const char * */
	OPTION_KIND_INTEGER, /* int */
	OPTION_KIND_UNSIGNED, /* uint64_t */
	OPTION_KIND_REAL, /* double */
	OPTION_KIND_LIST, /* struct string_list: split at commas; repeats add */
	OPTION_KIND_REPEATED, /* struct string_list: one item for each use */
	OPTION_KIND_CALLBACK,
	OPTION_KIND_REFUSED, /* an option of perf that we lack; `help` says why */
};

/* Gets the option's field, and its value or NULL. A --no- form passes OPTION_NEGATED. */
typedef struct error *option_callback(void *field, const char *value);
#define OPTION_NEGATED "\x01no"

struct option {
	enum option_kind kind;
	char letter; /* or 0 */
	const char *name; /* or NULL */
	size_t offset; /* of the field, within its group's structure */
	/*
	 * NULL if it takes no value. "[X]" is optional, and must be joined (-xVALUE, --name=VALUE)
	 * unless `takes_next` accepts the next word.
	 */
	const char *value_name;
	const char *help; /* NULL hides another spelling from --help */
	option_callback *callback;
	bool (*takes_next)(const char *word);
	bool negatable; /* of a callback */
};

/* The field's offset, which compiles only if the field has the type. */
#define OPTION_FIELD(structure, field, type) \
	(offsetof(structure, field) + 0 * sizeof((type *)0 == &((structure *)0)->field))

#define OPTION_ROW(kind_, letter_, name_, offset_, value_, help_, ...)                                  \
	{                                                                                               \
		.kind = OPTION_KIND_##kind_, .letter = (letter_), .name = (name_), .offset = (offset_), \
		.value_name = (value_), .help = (help_), __VA_ARGS__                                    \
	}

#define OPTION_FLAG(letter, name, structure, field, help) \
	OPTION_ROW(FLAG, letter, name, OPTION_FIELD(structure, field, bool), NULL, help)
#define OPTION_COUNTER(letter, name, structure, field, help) \
	OPTION_ROW(COUNTER, letter, name, OPTION_FIELD(structure, field, int), NULL, help)
#define OPTION_STRING(letter, name, structure, field, value, help) \
	OPTION_ROW(STRING, letter, name, OPTION_FIELD(structure, field, const char *), value, help)
#define OPTION_INTEGER(letter, name, structure, field, value, help) \
	OPTION_ROW(INTEGER, letter, name, OPTION_FIELD(structure, field, int), value, help)
#define OPTION_UNSIGNED(letter, name, structure, field, value, help) \
	OPTION_ROW(UNSIGNED, letter, name, OPTION_FIELD(structure, field, uint64_t), value, help)
#define OPTION_REAL(letter, name, structure, field, value, help) \
	OPTION_ROW(REAL, letter, name, OPTION_FIELD(structure, field, double), value, help)
#define OPTION_LIST(letter, name, structure, field, value, help) \
	OPTION_ROW(LIST, letter, name, OPTION_FIELD(structure, field, struct string_list), value, help)
#define OPTION_REPEATED(letter, name, structure, field, value, help) \
	OPTION_ROW(REPEATED, letter, name, OPTION_FIELD(structure, field, struct string_list), value, help)
/* Further arguments set members, such as `.negatable = true`. */
#define OPTION_CALLBACK(letter, name, structure, field, value, help, function, ...)                         \
	OPTION_ROW(CALLBACK, letter, name, offsetof(structure, field), value, help, .callback = (function), \
		   __VA_ARGS__)
#define OPTION_REFUSED(letter, name, reason) OPTION_ROW(REFUSED, letter, name, 0, NULL, reason)
/* An option of perf that asks for what brisk always does. */
#define OPTION_ALREADY_SO(letter, name, help) \
	OPTION_ROW(CALLBACK, letter, name, 0, NULL, help, .callback = option_already_so)
/* One that only tunes how perf works inside. docs/compatibility.md must list it. */
#define OPTION_TUNING(letter, name, value) \
	OPTION_ROW(CALLBACK, letter, name, 0, value, NULL, .callback = option_already_so, .negatable = true)
struct error *option_already_so(void *field, const char *value);
#define NEEDS_HARDWARE_TRACE \
	"brisk does not decode hardware traces; `perf inject --itrace` turns one into samples"
#define NEEDS_DATA_TYPES "brisk does not profile data types; `brisk mem report` names the variables"
#define OPTION_END                      \
	{                               \
		.kind = OPTION_KIND_END \
	}

/* Where two groups have the same letter or name, the earlier one has it. */
struct option_group {
	const char *title;
	const struct option *options; /* NULL ends a list of groups */
	size_t offset; /* of the group's structure, within the settings */
};

struct arguments {
	char **words; /* ends with NULL */
	int count;
};

enum option_order {
	OPTIONS_ANYWHERE,
	OPTIONS_FIRST, /* the first other word ends them: a workload or a subcommand follows */
	OPTIONS_NONE, /* every word is an argument, except a lone --help or its like */
};

/* Words that every command takes, and that it answers instead of running. */
enum question {
	QUESTION_NONE,
	QUESTION_HELP, /* -h or --help */
	QUESTION_OPTIONS, /* --list-opts */
	QUESTION_REFUSED, /* --list-refused */
	QUESTION_COMMANDS, /* --list-cmds */
};

/* What the command line held, apart from the values. A zeroed one is empty. */
struct given_options {
	const struct option **items;
	size_t count, capacity;
	enum question question;
};

/* The first option of a table that was given, or NULL. */
const struct option *given_options_first_of(const struct given_options *given, const struct option *table);
bool given_options_have(const struct given_options *given, const char *name);

/* Fills the settings, adds to `given`, and leaves the other words in `arguments`. */
MUST_USE struct error *options_parse(const struct option_group *groups, enum option_order order,
				     void *settings, struct arguments *arguments,
				     struct given_options *given);

/* Frees the lists that parsing filled. */
void options_deinit(const struct option_group *groups, void *settings);

/* Return the first option with that letter or whole name, or NULL. */
const struct option *options_find_letter(const struct option_group *groups, char letter);
const struct option *options_find_name(const struct option_group *groups, const char *name);

#define OPTIONS_FOR_EACH(group, option, groups)                                                     \
	for (const struct option_group *(group) = (groups); (group) && (group)->options; (group)++) \
		for (const struct option *(option) = (group)->options; (option)->kind; (option)++)
