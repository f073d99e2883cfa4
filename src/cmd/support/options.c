#include "cmd/support/options.h"

#include <ctype.h>
#include <limits.h>

struct parser {
	const struct option_group *groups;
	void *settings;
	char **next;
	struct given_options *given;
};

struct match {
	const struct option *option;
	bool negated;
};

const struct option *options_find_letter(const struct option_group *groups, char letter)
{
	OPTIONS_FOR_EACH (group, option, groups)
		if (option->letter == letter)
			return option;
	return NULL;
}

const struct option *options_find_name(const struct option_group *groups, const char *name)
{
	OPTIONS_FOR_EACH (group, option, groups)
		if (option->name && text_equal(option->name, name))
			return option;
	return NULL;
}

const struct option *given_options_first_of(const struct given_options *given, const struct option *table)
{
	VECTOR_FOR_EACH (option, given)
		for (const struct option *row = table; row->kind; row++)
			if (row == *option)
				return row;
	return NULL;
}

bool given_options_have(const struct given_options *given, const char *name)
{
	VECTOR_FOR_EACH (option, given)
		if ((*option)->name && text_equal((*option)->name, name))
			return true;
	return false;
}

struct error *option_already_so(UNUSED void *field, UNUSED const char *value)
{
	return NULL;
}

static void *field_of(const struct parser *parser, const struct option *wanted)
{
	OPTIONS_FOR_EACH (group, option, parser->groups)
		if (option == wanted)
			return (char *)parser->settings + group->offset + option->offset;
	return parser->settings;
}

static struct error *store_number(const struct option *option, void *field, const char *value)
{
	int64_t integer;

	if (option->kind == OPTION_KIND_REAL)
		return text_to_double(value, field) ? NULL : error_usage("'%s' is not a number", value);
	if (option->kind == OPTION_KIND_UNSIGNED)
		return text_to_unsigned(value, 0, field) ?
			       NULL :
			       error_usage("'%s' is not a whole number of 0 or more", value);
	if (!text_to_signed(value, &integer) || integer < INT_MIN || integer > INT_MAX)
		return error_usage("'%s' is not a whole number", value);
	*(int *)field = (int)integer;
	return NULL;
}

/* perf reads numbers with strtol, which skips blanks, and tools rely on that: 0x passes "-F 1000" as one word. */
static const char *skip_blanks_before_number(const char *value)
{
	const char *rest = value ? value + strspn(value, " \t") : NULL;

	return rest && isdigit((unsigned char)rest[*rest == '-']) ? rest : value;
}

static struct error *store(struct match match, void *field, const char *value)
{
	const char *text = value ? value : "";

	switch (match.option->kind) {
	case OPTION_KIND_FLAG:
		*(bool *)field = !match.negated;
		return NULL;
	case OPTION_KIND_COUNTER:
		*(int *)field = match.negated ? 0 : *(int *)field + 1;
		return NULL;
	case OPTION_KIND_STRING:
		*(const char **)field = text;
		return NULL;
	case OPTION_KIND_LIST:
		string_list_split(field, text, ",");
		return NULL;
	case OPTION_KIND_REPEATED:
		string_list_add(field, text);
		return NULL;
	case OPTION_KIND_CALLBACK:
		return match.option->callback(field, match.negated ? OPTION_NEGATED :
								     skip_blanks_before_number(value));
	default:
		return store_number(match.option, field, skip_blanks_before_number(text));
	}
}

/* `joined` is the value that was written in the option's own word, or NULL. */
static struct error *apply(struct parser *parser, struct match match, const char *spelling,
			   const char *joined)
{
	const struct option *option = match.option;
	const char *value = joined;

	if (option->kind == OPTION_KIND_REFUSED)
		return error_usage("%s is not supported: %s", spelling, option->help);
	if (!option->value_name || match.negated) {
		if (joined)
			return error_usage("%s takes no value", spelling);
	} else if (!joined && option->value_name[0] != '[') {
		if (!*parser->next)
			return error_usage("%s needs a value: %s", spelling, option->value_name);
		value = *parser->next++;
	} else if (!joined && option->takes_next && *parser->next && option->takes_next(*parser->next)) {
		value = *parser->next++;
	}
	VECTOR_PUSH(parser->given, option);
	return error_prefix(store(match, field_of(parser, option), value), "%s", spelling);
}

/* The name of the option's opposite, or NULL. The caller frees it. */
static char *negated_name(const struct option *option)
{
	if (option->kind != OPTION_KIND_FLAG && option->kind != OPTION_KIND_COUNTER && !option->negatable)
		return NULL;
	return text_starts_with(option->name, "no-") ? copy_string(option->name + 3) :
						       format_string("no-%s", option->name);
}

static struct error *unknown_long_option(const struct parser *parser, const char *typed)
{
	AUTO_STRING_LIST names = { 0 };
	AUTO_FREE char *spelling = format_string("--%s", typed);

	OPTIONS_FOR_EACH (group, option, parser->groups)
		if (option->name && option->kind != OPTION_KIND_REFUSED)
			VECTOR_PUSH(&names, format_string("--%s", option->name));
	return error_suggest(error_usage("unknown option %s", spelling), spelling, &names);
}

/* Two spellings of one setting do not make an abbreviation ambiguous. */
static bool same_effect(const struct parser *parser, struct match a, struct match b)
{
	return a.negated == b.negated && a.option->kind == b.option->kind &&
	       a.option->callback == b.option->callback &&
	       field_of(parser, a.option) == field_of(parser, b.option);
}

static struct error *find_long(const struct parser *parser, const char *typed, struct match *out)
{
	struct match rival = { 0 };

	*out = (struct match){ options_find_name(parser->groups, typed), false };
	if (out->option)
		return NULL;
	OPTIONS_FOR_EACH (group, option, parser->groups) {
		if (!option->name || options_find_name(parser->groups, option->name) != option)
			continue;
		AUTO_FREE char *opposite = negated_name(option);
		struct match match = { option, !text_starts_with(option->name, typed) };

		if (opposite && text_equal(opposite, typed)) {
			*out = (struct match){ option, true };
			return NULL;
		}
		if (match.negated && !(opposite && text_starts_with(opposite, typed)))
			continue;
		if (!out->option)
			*out = match;
		else if (!same_effect(parser, *out, match))
			rival = match;
	}
	if (!out->option)
		return unknown_long_option(parser, typed);
	if (rival.option)
		return error_usage("--%s is ambiguous: it could be --%s%s or --%s%s", typed,
				   out->negated ? "no-" : "", out->option->name, rival.negated ? "no-" : "",
				   rival.option->name);
	return NULL;
}

static struct error *parse_long(struct parser *parser, const char *word)
{
	size_t length = strcspn(word, "=");
	AUTO_FREE char *spelling = copy_string_part(word, length);
	struct match match;

	TRY(find_long(parser, spelling + 2, &match));
	return apply(parser, match, spelling, word[length] ? word + length + 1 : NULL);
}

/* What follows the letter in its word, or NULL. perf's manual writes an optional value as -z=3 too. */
static const char *joined_value(const struct option *option, const char *rest)
{
	if (!option->value_name || !*rest)
		return NULL;
	return rest + (option->value_name[0] == '[' && *rest == '=');
}

static struct error *parse_short(struct parser *parser, const char *word)
{
	for (const char *letter = word + 1; *letter; letter++) {
		const struct option *option = options_find_letter(parser->groups, *letter);
		char spelling[] = { '-', *letter, '\0' };

		if (!option && options_find_name(parser->groups, word + 1))
			return error_usage("unknown option %s; did you mean -%s?", word, word);
		if (!option)
			return error_usage("unknown option %s", spelling);
		TRY(apply(parser, (struct match){ option, false }, spelling,
			  joined_value(option, letter + 1)));
		if (option->value_name)
			break;
	}
	return NULL;
}

/* Web pages and word processors turn hyphens into U+2010 to U+2015, or a minus sign. */
static struct error *check_dash(const char *word)
{
	bool is_dash = text_starts_with(word, "\xe2\x80") && (unsigned char)word[2] >= 0x90 &&
		       (unsigned char)word[2] <= 0x95;

	if (!is_dash && !text_starts_with(word, "\xe2\x88\x92"))
		return NULL;
	const char *rest = word + 3 + strspn(word + 3, "-");

	return error_usage("'%s' starts with a typographic dash, probably from pasting; type %s%s", word,
			   strlen(rest) == 1 ? "-" : "--", rest);
}

static enum question question_in(const struct option_group *groups, const char *word)
{
	static const char *const words[] = {
		[QUESTION_HELP] = "--help",
		[QUESTION_OPTIONS] = "--list-opts",
		[QUESTION_REFUSED] = "--list-refused",
		[QUESTION_COMMANDS] = "--list-cmds",
	};

	for (enum question question = QUESTION_HELP; question < COUNT_OF(words); question++)
		if (text_equal(word, words[question]))
			return question;
	return text_equal(word, "-h") && !options_find_letter(groups, 'h') ? QUESTION_HELP : QUESTION_NONE;
}

struct error *options_parse(const struct option_group *groups, enum option_order order, void *settings,
			    struct arguments *arguments, struct given_options *given)
{
	struct parser parser = { groups, settings, arguments->words, given };
	int kept = 0;

	if (order == OPTIONS_NONE && arguments->count == 1)
		given->question = question_in(groups, *parser.next);
	while (*parser.next && order != OPTIONS_NONE) {
		char *word = *parser.next++;

		TRY(check_dash(word));
		if (text_equal(word, "--"))
			break;
		enum question question = question_in(groups, word);

		if (question) {
			given->question = question;
			return NULL;
		}
		if (word[0] == '-' && word[1]) {
			TRY(word[1] == '-' ? parse_long(&parser, word) : parse_short(&parser, word));
			continue;
		}
		arguments->words[kept++] = word;
		if (order == OPTIONS_FIRST)
			break;
	}
	while (*parser.next)
		arguments->words[kept++] = *parser.next++;
	arguments->words[kept] = NULL;
	arguments->count = kept;
	return NULL;
}

void options_deinit(const struct option_group *groups, void *settings)
{
	OPTIONS_FOR_EACH (group, option, groups)
		if (option->kind == OPTION_KIND_LIST || option->kind == OPTION_KIND_REPEATED)
			string_list_deinit((void *)((char *)settings + group->offset + option->offset));
}
