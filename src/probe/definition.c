#include "probe/definition.h"

#include <ctype.h>
#include <limits.h>

#define SPACES " \t\r\n"
#define SDT_PREFIX "sdt_"

enum { MOST_NAME_LENGTH = 63, MOST_LINE = INT_MAX / 2 };

size_t identifier_length(const char *text)
{
	size_t length = 0;

	while (isalpha((uint8_t)text[length]) || text[length] == '_' ||
	       (length && isdigit((uint8_t)text[length])))
		length++;
	return length;
}

/* Takes text up to one of the stops. A backslash protects a character, and "::" is no stop. */
static char *take_word(const char **text, const char *stops)
{
	AUTO_BUFFER word = { 0 };
	const char *next = *text;

	for (; *next; next++) {
		if (next[0] == '\\' && next[1])
			next++;
		else if (text_starts_with(next, "::"))
			buffer_add_char(&word, *next++);
		else if (strchr(stops, *next))
			break;
		buffer_add_char(&word, *next);
	}
	*text = next;
	return buffer_take_string(&word);
}

static struct error *take_line(const char **text, const char *stops, unsigned *line)
{
	AUTO_FREE char *digits = take_word(text, stops);
	uint64_t value;

	if (!text_to_unsigned(digits, 10, &value) || value > MOST_LINE)
		return error_usage("'%s' is not a line number", digits);
	*line = (unsigned)value;
	return NULL;
}

/* Takes FUNCTION, FUNCTION@FILE or FILE. A name with a dot is a file if one of `file_ends` follows. */
static struct error *take_subject(const char **text, const char *file_ends, bool file_may_end_text,
				  struct probe_point *point)
{
	point->function = take_word(text, "@:+%;");
	if (!*point->function)
		return error_usage("a function or a source file must come first");
	if (**text == '@') {
		++*text;
		point->file = take_word(text, ":+%;");
		return *point->file ? NULL : error_usage("a source file must follow '@'");
	}
	if (strchr(point->function, '.') && (**text ? !!strchr(file_ends, **text) : file_may_end_text))
		point->file = TAKE(point->function);
	return NULL;
}

static struct error *parse_point(struct probe_point *point, const char *text)
{
	TRY(take_subject(&text, ":;", false, point));
	char sign = *text ? *text++ : '\0';

	if (sign == ':') {
		point->has_line = true;
		/* As in perf, no number is line 0. */
		return *text ? take_line(&text, "", &point->line) : NULL;
	}
	if (sign == '+' && !text_to_unsigned(text, 0, &point->offset))
		return error_usage("'%s' is not an offset in bytes", text);
	if (sign == ';' && !*text)
		return error_usage("a pattern for source lines must follow ';'");
	if (sign == ';')
		point->pattern = copy_string(text);
	if (sign != '%')
		return NULL;
	point->is_return = true;
	if (text_starts_with(text, "return@") && !point->file)
		point->file = copy_string(text + strlen("return@"));
	else if (!text_equal(text, "return"))
		return error_usage("only 'return' may follow '%%'");
	return NULL;
}

static struct error *check_name(const char *name)
{
	if (*name && identifier_length(name) == strlen(name) && strlen(name) <= MOST_NAME_LENGTH)
		return NULL;
	return error_usage("'%s' cannot name an event or a group: use up to %d letters, digits and "
			   "underscores, and no digit first",
			   name, MOST_NAME_LENGTH);
}

/* Takes [GROUP:]EVENT= if the text starts with that. */
static struct error *take_name(struct probe_definition *definition, const char **text)
{
	const char *rest = *text;
	AUTO_FREE char *name = take_word(&rest, "=;@+%");
	const char *colon = strchr(name, ':');

	if (*rest != '=')
		return NULL;
	*text = rest + 1;
	definition->event = copy_string(colon ? colon + 1 : name);
	definition->group = colon ? copy_string_part(name, colon - name) : NULL;
	TRY(check_name(definition->event));
	return colon ? check_name(definition->group) : NULL;
}

/* A function may be called sdt_x too, but then a number follows its colon. */
static bool is_marker(const char *text)
{
	const char *colon = strchr(text, ':');

	return *text == '%' || (text_starts_with(text, SDT_PREFIX) && colon && colon[1] != ':' &&
				!isdigit((uint8_t)colon[1]));
}

static struct error *parse_marker(struct probe_definition *definition, const char *text)
{
	text += *text == '%';
	AUTO_FREE char *first = take_word(&text, ":@");

	if (*text == ':') {
		text++;
		definition->provider =
			copy_string(first + (text_starts_with(first, SDT_PREFIX) ? strlen(SDT_PREFIX) : 0));
		definition->marker = take_word(&text, "@");
	} else {
		definition->provider = copy_string("*");
		definition->marker = TAKE(first);
	}
	if (*text)
		definition->marker_file = copy_string(text + 1);
	return *definition->marker ? NULL : error_usage("an SDT is written sdt_PROVIDER:NAME");
}

/* Manuals that went through a word processor quote with these, and a shell leaves them in. */
static char *without_typographic_quotes(const char *text)
{
	AUTO_BUFFER plain = { 0 };

	while (*text)
		if (text_starts_with(text, "\u2018") || text_starts_with(text, "\u2019"))
			text += strlen("\u2019");
		else
			buffer_add_char(&plain, *text++);
	return buffer_take_string(&plain);
}

static struct error *parse_definition(struct probe_definition *definition, const char *text)
{
	text += strspn(text, SPACES);
	size_t length = 0;

	/* "$vars" may be joined to the point, but a dollar sign may also be part of a mangled name. */
	for (; text[length] && !strchr(SPACES, text[length]); length++) {
		if (text_starts_with(text + length, "$vars") || text_starts_with(text + length, "$params") ||
		    text_starts_with(text + length, "$retval"))
			break;
		length += text[length] == '\\' && text[length + 1];
	}
	AUTO_FREE char *head = copy_string_part(text, length);
	const char *place = head;

	string_list_split(&definition->arguments, text + length, SPACES);
	TRY(take_name(definition, &place));
	definition->spelling = copy_string(place);
	return is_marker(place) ? parse_marker(definition, place) : parse_point(&definition->point, place);
}

struct error *probe_definition_parse(struct probe_definition *definition, const char *text)
{
	AUTO_FREE char *plain = without_typographic_quotes(text);

	return error_prefix(parse_definition(definition, plain), "'%s'", text);
}

static struct error *parse_range(struct line_range *range, const char *text)
{
	struct probe_point *point = &range->point;

	range->last_line = UINT_MAX;
	TRY(take_subject(&text, ":", true, point));
	if (!*text)
		return NULL;
	if (*text++ != ':')
		return error_usage(
			"write FUNCTION[@FILE] or FILE, and then :LINE, :LINE-LAST or :LINE+COUNT");
	TRY(take_line(&text, "+-", &point->line));
	if (!*text)
		return NULL;
	bool is_count = *text++ == '+';

	TRY(take_line(&text, "", &range->last_line));
	if (is_count ? !range->last_line : range->last_line < point->line)
		return error_usage("the range holds no line");
	if (is_count)
		range->last_line += point->line - 1;
	return NULL;
}

struct error *line_range_parse(struct line_range *range, const char *text)
{
	return error_prefix(parse_range(range, text), "'%s'", text);
}

static void point_deinit(struct probe_point *point)
{
	free(point->function);
	free(point->file);
	free(point->pattern);
}

void line_range_deinit(struct line_range *range)
{
	point_deinit(&range->point);
}

void probe_definition_deinit(struct probe_definition *definition)
{
	free(definition->group);
	free(definition->event);
	free(definition->spelling);
	free(definition->provider);
	free(definition->marker);
	free(definition->marker_file);
	point_deinit(&definition->point);
	string_list_deinit(&definition->arguments);
}
