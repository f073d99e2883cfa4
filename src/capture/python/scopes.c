#include "capture/python/scopes.h"

#include <ctype.h>

#include "base/text.h"

/* Python itself allows no more levels of indentation. */
enum { MOST_DEPTH = 100 };

struct scanner {
	const uint8_t *next, *end;
	uint32_t line;
};

static bool take(struct scanner *scanner, const void *text, size_t length)
{
	if ((size_t)(scanner->end - scanner->next) < length || memcmp(scanner->next, text, length) != 0)
		return false;
	scanner->next += length;
	return true;
}

static uint8_t take_byte(struct scanner *scanner)
{
	uint8_t byte = scanner->next < scanner->end ? *scanner->next++ : '\n';

	scanner->line += byte == '\n';
	return byte;
}

static uint32_t skip_blanks(struct scanner *scanner)
{
	uint32_t count = 0;

	while (take(scanner, " ", 1) || take(scanner, "\t", 1) || take(scanner, "\r", 1) ||
	       take(scanner, "\f", 1))
		count++;
	return count;
}

static void skip_escaped(struct scanner *scanner)
{
	take(scanner, "\r", 1);
	take_byte(scanner);
}

static void skip_string(struct scanner *scanner, uint8_t quote)
{
	const uint8_t quotes[] = { quote, quote, quote };
	size_t length = take(scanner, quotes, 2) ? 3 : 1;

	while (scanner->next < scanner->end && !take(scanner, quotes, length))
		if (take_byte(scanner) == '\\')
			skip_escaped(scanner);
}

/* To the end of a line that no string, bracket or backslash continues. */
static void skip_statement(struct scanner *scanner)
{
	for (size_t depth = 0; scanner->next < scanner->end;) {
		uint8_t byte = take_byte(scanner);

		if (byte == '#')
			while (byte != '\n')
				byte = take_byte(scanner);
		if (byte == '\n' && !depth)
			return;
		if (byte == '\\')
			skip_escaped(scanner);
		else if (byte == '"' || byte == '\'')
			skip_string(scanner, byte);
		else if (byte == '(' || byte == '[' || byte == '{')
			depth++;
		else if (depth && (byte == ')' || byte == ']' || byte == '}'))
			depth--;
	}
}

static struct span take_word(struct scanner *scanner)
{
	skip_blanks(scanner);
	const uint8_t *start = scanner->next;

	while (scanner->next < scanner->end &&
	       (isalnum(*scanner->next) || *scanner->next == '_' || !isascii(*scanner->next)))
		scanner->next++;
	return (struct span){ start, (size_t)(scanner->next - start) };
}

static bool word_is(struct span word, const char *text)
{
	return word.size == strlen(text) && !memcmp(word.data, text, word.size);
}

/* Sets the name if the statement starts a function or class. */
static void read_statement(struct scanner *scanner, struct python_scope *scope)
{
	struct span word = take_word(scanner);

	if (word_is(word, "async"))
		word = take_word(scanner);
	scope->is_class = word_is(word, "class");
	if (scope->is_class || word_is(word, "def")) {
		word = take_word(scanner);
		scope->name = copy_string_part((const char *)word.data, word.size);
	}
	skip_statement(scanner);
	scope->body_line = scanner->line;
}

void python_scopes_read(struct python_scopes *scopes, struct span source)
{
	struct scanner scanner = { source.data, source.data + source.size, 1 };
	uint32_t decorated_from = 0, depth = 0;
	size_t open = 0;

	while (scanner.next < scanner.end) {
		struct python_scope scope = { .indent = skip_blanks(&scanner), .end_line = UINT32_MAX };

		if (scanner.next == scanner.end || *scanner.next == '#' || *scanner.next == '\n') {
			skip_statement(&scanner);
			continue;
		}
		for (; open && scopes->items[open - 1].indent >= scope.indent; depth--) {
			scopes->items[open - 1].end_line = scanner.line;
			open = scopes->items[open - 1].outer;
		}
		scope.outer = open;
		scope.first_line = decorated_from ?: scanner.line;
		decorated_from = *scanner.next == '@' ? scope.first_line : 0;
		read_statement(&scanner, &scope);
		if (scope.name && depth < MOST_DEPTH) {
			VECTOR_PUSH(scopes, scope);
			open = scopes->count;
			depth++;
		} else {
			free(scope.name);
		}
	}
}

void python_scopes_deinit(struct python_scopes *scopes)
{
	VECTOR_FOR_EACH (scope, scopes)
		free(scope->name);
	VECTOR_DEINIT(scopes);
}

/* Of the scope whose body holds that code, or 0. */
static size_t find_outer(const struct python_scopes *scopes, const char *name, uint32_t line)
{
	size_t found = 0;

	VECTOR_FOR_EACH (scope, scopes) {
		if (*name != '<' && scope->first_line == line && text_equal(scope->name, name))
			return scope->outer;
		if (*name == '<' && scope->body_line <= line && line < scope->end_line)
			found = (size_t)(scope - scopes->items) + 1;
	}
	return found;
}

void python_scopes_qualify(const struct python_scopes *scopes, const char *name, uint32_t first_line,
			   struct buffer *out)
{
	const struct python_scope *chain[MOST_DEPTH];
	size_t count = 0;

	for (size_t outer = find_outer(scopes, name, first_line); outer; outer = chain[count++]->outer)
		chain[count] = &scopes->items[outer - 1];
	while (count--)
		buffer_printf(out, "%s.%s", chain[count]->name, chain[count]->is_class ? "" : "<locals>.");
	buffer_add_string(out, name);
}
