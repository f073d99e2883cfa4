/*
 * Writes JSON into a buffer, value by value, and places the commas. It never looks back, so the buffer
 * may be flushed at any point. Start with `struct json json = { out };`.
 *
 * `key` is a literal that needs no escaping. It is NULL inside an array, and after json_key.
 * The names here must differ from those of Jansson, such as json_string, or they would replace its own.
 */
#pragma once

#include "base/buffer.h"

enum json_spacing {
	JSON_COMPACT, /* {"a":1,"b":2} */
	JSON_SPACED, /* {"a": 1, "b": 2} */
	JSON_WIDE, /* {"a" : 1, "b" : 2} */
	JSON_INDENTED, /* a line for each value, with a tab for each level */
};

enum json_place { JSON_AT_VALUE, JSON_AFTER_BRACKET, JSON_AFTER_VALUE };

struct json {
	struct buffer *out;
	enum json_spacing spacing;
	bool escapes_markup; /* <, > and &, so that the text may stand within <script> */
	/* Set these two to write a piece of a document apart from the rest. */
	enum json_place place;
	unsigned depth;
	/* White space for before the next value, after its comma. It is used once. */
	const char *line_break;
};

void json_add_spacing(struct json *json);

/* Writes what goes before a value, and returns the buffer, to which the caller adds that value. */
static inline struct buffer *json_value(struct json *json, const char *key)
{
	struct buffer *out = json->out;

	if (json->place == JSON_AFTER_VALUE)
		buffer_add_char(out, ',');
	if (json->spacing || json->line_break)
		json_add_spacing(json);
	json->place = JSON_AFTER_VALUE;
	if (key) {
		buffer_add_char(out, '"');
		buffer_add_string(out, key);
		if (json->spacing)
			buffer_add_string(out, json->spacing == JSON_WIDE ? "\" : " : "\": ");
		else
			buffer_add_string(out, "\":");
	}
	return out;
}

/* `bracket` is { or [, and then } or ]. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* A key that is any text. */
void json_key(struct json *json, const char *key);

void json_text(struct json *json, const char *key, const char *text); /* NULL becomes null */
void json_text_part(struct json *json, const char *key, const char *text, size_t length);

/* What is not finite becomes null. */
void json_fixed(struct json *json, const char *key, double value, int decimals); /* %.*f */
void json_double(struct json *json, const char *key, double value, int digits); /* %.*g */

static inline void json_unsigned(struct json *json, const char *key, uint64_t value)
{
	buffer_add_unsigned(json_value(json, key), value, 0);
}

static inline void json_signed(struct json *json, const char *key, int64_t value)
{
	buffer_add_signed(json_value(json, key), value, 0);
}

static inline void json_bool(struct json *json, const char *key, bool value)
{
	buffer_add_string(json_value(json, key), value ? "true" : "false");
}

static inline void json_unsigned_or_null(struct json *json, const char *key, bool is_known, uint64_t value)
{
	if (is_known)
		json_unsigned(json, key, value);
	else
		json_text(json, key, NULL);
}
