#include "base/json.h"

#include <math.h>

#include "base/escape.h"

static void start_line(struct json *json)
{
	buffer_add_char(json->out, '\n');
	buffer_add_repeated(json->out, '\t', json->depth);
}

void json_add_spacing(struct json *json)
{
	if (json->line_break)
		buffer_add_string(json->out, TAKE(json->line_break));
	else if (json->spacing == JSON_INDENTED && json->place != JSON_AT_VALUE)
		start_line(json);
	else if (json->place == JSON_AFTER_VALUE)
		buffer_add_char(json->out, ' ');
}

void json_open(struct json *json, const char *key, char bracket)
{
	buffer_add_char(json_value(json, key), bracket);
	json->place = JSON_AFTER_BRACKET;
	json->depth++;
}

void json_close(struct json *json, char bracket)
{
	json->depth--;
	if (json->spacing == JSON_INDENTED)
		start_line(json);
	buffer_add_char(json->out, bracket);
	json->place = JSON_AFTER_VALUE;
}

void json_key(struct json *json, const char *key)
{
	json_text(json, NULL, key);
	buffer_add_string(json->out, json->spacing == JSON_WIDE ? " : " : json->spacing ? ": " : ":");
	json->place = JSON_AT_VALUE;
}

void json_text_part(struct json *json, const char *key, const char *text, size_t length)
{
	buffer_add_char(json_value(json, key), '"');
	(json->escapes_markup ? escape_json : escape_json_document)(json->out, text, length);
	buffer_add_char(json->out, '"');
}

void json_text(struct json *json, const char *key, const char *text)
{
	if (text)
		json_text_part(json, key, text, strlen(text));
	else
		buffer_add_string(json_value(json, key), "null");
}

void json_fixed(struct json *json, const char *key, double value, int decimals)
{
	if (isfinite(value))
		buffer_printf(json_value(json, key), "%.*f", decimals, value);
	else
		json_text(json, key, NULL);
}

void json_double(struct json *json, const char *key, double value, int digits)
{
	if (isfinite(value))
		buffer_printf(json_value(json, key), "%.*g", digits, value);
	else
		json_text(json, key, NULL);
}
