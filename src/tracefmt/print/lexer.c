#include "tracefmt/print/lexer.h"

#include <ctype.h>

struct lexer lexer_over(const char *text)
{
	struct lexer lexer = { .text = text };

	lexer_advance(&lexer);
	return lexer;
}

void lexer_fail(struct lexer *lexer)
{
	*lexer = (struct lexer){ TOKEN_END, "", .failed = true };
}

/* Returns 0 if the closing quote is missing. */
static size_t quoted_length(const char *text)
{
	for (size_t i = 1; text[i]; i++) {
		if (text[i] == text[0])
			return i + 1;
		if (text[i] == '\\' && text[i + 1])
			i++;
	}
	return 0;
}

static size_t punctuation_length(const char *text)
{
	static const char pairs[][3] = { "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||" };

	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		if (text[0] == pairs[i][0] && text[1] == pairs[i][1])
			return 2;
	return 1;
}

void lexer_advance(struct lexer *lexer)
{
	const char *text = lexer->text + lexer->length;
	size_t length = 0;

	while (isspace((unsigned char)*text))
		text++;
	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	if (length) {
		lexer->kind = isdigit((unsigned char)*text) ? TOKEN_NUMBER : TOKEN_NAME;
	} else if (*text == '"' || *text == '\'') {
		lexer->kind = *text == '"' ? TOKEN_STRING : TOKEN_CHARACTER;
		length = quoted_length(text);
	} else {
		lexer->kind = *text ? TOKEN_PUNCTUATION : TOKEN_END;
		length = *text ? punctuation_length(text) : 0;
	}
	lexer->text = text;
	lexer->length = length;
	if (!length && *text)
		lexer_fail(lexer);
}

bool lexer_accept(struct lexer *lexer, const char *text)
{
	if (!lexer_is(lexer, text))
		return false;
	lexer_advance(lexer);
	return true;
}

void lexer_expect(struct lexer *lexer, const char *text)
{
	if (!lexer_accept(lexer, text))
		lexer_fail(lexer);
}

/* `text` follows a backslash, and is moved past the escape. */
static char read_escape(const char **text)
{
	static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
	const char *letter = strchr(letters, **text);
	bool is_hex = **text == 'x';
	char digits[4] = { 0 }, *end;

	strncpy(digits, *text + is_hex, is_hex ? 2 : 3);

	unsigned long code = isxdigit((unsigned char)digits[0]) ? strtoul(digits, &end, is_hex ? 16 : 8) :
								  (end = digits, 0);

	if (end != digits) {
		*text += is_hex + (end - digits);
		return (char)code;
	}
	++*text;
	return (char)(letter ? meanings[letter - letters] : (*text)[-1]);
}

void lexer_unquote(const struct lexer *lexer, struct buffer *out)
{
	for (const char *at = lexer->text + 1, *end = lexer->text + lexer->length - 1; at < end;) {
		char character = *at++;

		buffer_add_char(out, (char)(character == '\\' ? read_escape(&at) : character));
	}
}
