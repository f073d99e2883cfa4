/* Pieces of a line of text, which need not end in a NUL. */
#pragma once

#include <string.h>

#include "base/memory.h"

/* A piece that is absent has a NULL start. */
struct slice {
	const char *start, *end;
};

static inline size_t slice_length(struct slice text)
{
	return (size_t)(text.end - text.start);
}

static inline bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

static inline bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static inline struct slice slice_trim_end(struct slice text)
{
	while (text.start < text.end && is_blank(text.end[-1]))
		text.end--;
	return text;
}

static inline struct slice slice_trim(struct slice text)
{
	while (text.start < text.end && is_blank(*text.start))
		text.start++;
	return slice_trim_end(text);
}

static inline bool slice_starts_with(struct slice text, const char *prefix)
{
	return slice_length(text) >= strlen(prefix) && !memcmp(text.start, prefix, strlen(prefix));
}

static inline bool slice_ends_with(struct slice text, const char *suffix)
{
	return slice_length(text) >= strlen(suffix) &&
	       !memcmp(text.end - strlen(suffix), suffix, strlen(suffix));
}

static inline bool slice_equals(struct slice text, const char *other)
{
	return slice_length(text) == strlen(other) && slice_starts_with(text, other);
}

/* These two return an empty word if there is none. */
static inline struct slice slice_first_word(struct slice text)
{
	while (text.start < text.end && is_blank(*text.start))
		text.start++;
	struct slice word = { text.start, text.start };

	while (word.end < text.end && !is_blank(*word.end))
		word.end++;
	return word;
}

static inline struct slice slice_last_word(struct slice text)
{
	text = slice_trim_end(text);
	struct slice word = { text.end, text.end };

	while (word.start > text.start && !is_blank(word.start[-1]))
		word.start--;
	return word;
}

/* Takes the whole text or fails. `base` is 10 or 16. */
static inline bool slice_to_number(struct slice text, unsigned base, uint64_t *out)
{
	uint64_t value = 0;

	for (const char *at = text.start; at < text.end; at++) {
		unsigned digit = is_digit(*at) ? *at - '0' : *at >= 'a' && *at <= 'f' ? *at - 'a' + 10 : 16;

		if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	*out = value;
	return text.start < text.end;
}
