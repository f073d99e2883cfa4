/* Splits a print format, which is C after preprocessing, into tokens. */
#pragma once

#include "base/buffer.h"

enum token_kind { TOKEN_END, TOKEN_NAME, TOKEN_NUMBER, TOKEN_STRING, TOKEN_CHARACTER, TOKEN_PUNCTUATION };

/* A copy of a lexer is a bookmark. After a failure, every token is TOKEN_END. */
struct lexer {
	enum token_kind kind; /* of the current token */
	const char *text; /* with its quotes, if it has any */
	size_t length;
	bool failed;
};

struct lexer lexer_over(const char *text);
void lexer_advance(struct lexer *lexer);
void lexer_fail(struct lexer *lexer);

static inline bool lexer_is(const struct lexer *lexer, const char *text)
{
	return lexer->text[0] == text[0] && strncmp(lexer->text, text, lexer->length) == 0 &&
	       !text[lexer->length];
}

/* Moves past the current token if it is `text`. */
bool lexer_accept(struct lexer *lexer, const char *text);
/* The same, but any other token is a failure. */
void lexer_expect(struct lexer *lexer, const char *text);

/* Appends what the current string or character stands for. */
void lexer_unquote(const struct lexer *lexer, struct buffer *out);
