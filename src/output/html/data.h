/* Writing the page's data. Every value ends with a comma, and closing a bracket takes the last one back. */
#pragma once

#include "base/escape.h"

static inline void data_key(struct buffer *out, const char *key)
{
	if (key)
		buffer_printf(out, "\"%s\":", key);
}

/* In all of these, `key` is NULL inside an array. */
static inline void data_open(struct buffer *out, const char *key, char bracket)
{
	data_key(out, key);
	buffer_add_char(out, bracket);
}

static inline void data_close(struct buffer *out, char bracket)
{
	out->size -= out->data[out->size - 1] == ',';
	buffer_add_char(out, bracket);
	buffer_add_char(out, ',');
}

static inline void data_number(struct buffer *out, const char *key, uint64_t value)
{
	data_key(out, key);
	buffer_add_unsigned(out, value, 0);
	buffer_add_char(out, ',');
}

/* NULL becomes the empty string. */
static inline void data_text(struct buffer *out, const char *key, const char *text)
{
	data_open(out, key, '"');
	if (text)
		escape_json_document(out, text, strlen(text));
	buffer_add_string(out, "\",");
}
