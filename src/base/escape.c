#include "base/escape.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"
#define INVALID UINT32_MAX

size_t utf8_decode(const char *text, size_t length, uint32_t *code_point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned char lead = length ? (unsigned char)text[0] : 0xff;
	size_t size = lead < 0x80 ? 1 : lead < 0xc0 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;

	if (!size || size > length || lead >= 0xf8)
		return 0;
	uint32_t value = size == 1 ? lead : lead & (0xffU >> (size + 1));

	for (size_t i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (text[i] & 0x3f);
	}
	if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
		return 0;
	*code_point = value;
	return size;
}

/* Writes what stands for a character and returns true, or returns false to keep the character. */
typedef bool replace_function(struct buffer *out, uint32_t code_point, const char *bytes, size_t size);

/* How many bytes at the start no form of escaping touches. */
static inline size_t count_plain(const char *text, size_t length)
{
	const uint64_t special =
		1ULL << '"' | 1ULL << '&' | 1ULL << '\'' | 1ULL << '<' | 1ULL << '>' | UINT32_MAX;
	size_t count = 0;

	for (; count < length; count++) {
		unsigned char byte = (unsigned char)text[count];

		if (byte < 64 ? special >> byte & 1 : byte == '\\' || byte >= 0x7f)
			break;
	}
	return count;
}

static inline void escape(struct buffer *out, const char *text, size_t length, replace_function *replace)
{
	for (size_t at = 0, size; at < length; at += size) {
		uint32_t code_point = INVALID;

		size = count_plain(text + at, length - at);
		buffer_add(out, text + at, size);
		if (size)
			continue;
		size = utf8_decode(text + at, length - at, &code_point);
		size += !size;
		if (replace(out, code_point, text + at, size))
			continue;
		for (size_t i = 0; i < size; i++)
			buffer_add_char(out, text[at + i]);
	}
}

static bool is_control(uint32_t code_point)
{
	return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0);
}

static bool replace_for_terminal(struct buffer *out, uint32_t code_point, const char *bytes, size_t size)
{
	if (code_point != INVALID && !is_control(code_point))
		return false;
	for (size_t i = 0; i < size; i++)
		buffer_printf(out, "\\x%02x", (unsigned char)bytes[i]);
	return true;
}

static bool replace_in_lines(struct buffer *out, uint32_t code_point, const char *bytes, size_t size)
{
	return code_point != '\n' && code_point != '\t' && replace_for_terminal(out, code_point, bytes, size);
}

static bool replace_for_xml(struct buffer *out, uint32_t code_point, UNUSED const char *bytes,
			    UNUSED size_t size)
{
	if (code_point == '<')
		buffer_add_string(out, "&lt;");
	else if (code_point == '>')
		buffer_add_string(out, "&gt;");
	else if (code_point == '&')
		buffer_add_string(out, "&amp;");
	else if (code_point == '"')
		buffer_add_string(out, "&quot;");
	else if (code_point == '\'' || code_point == '\n' || code_point == '\t')
		buffer_printf(out, "&#%u;", code_point);
	else if (code_point == INVALID || is_control(code_point) || (code_point | 1) == 0xffff)
		buffer_add_string(out, REPLACEMENT_CHARACTER);
	else
		return false;
	return true;
}

static bool replace_for_json(struct buffer *out, uint32_t code_point, UNUSED const char *bytes,
			     UNUSED size_t size)
{
	if (code_point == '"' || code_point == '\\')
		buffer_printf(out, "\\%c", (char)code_point);
	else if (code_point == INVALID)
		buffer_add_string(out, REPLACEMENT_CHARACTER);
	else if (is_control(code_point) || code_point == '<' || code_point == '>' || code_point == '&' ||
		 (code_point | 1) == 0x2029 || (code_point | 1) == 0xffff)
		buffer_printf(out, "\\u%04x", code_point);
	else
		return false;
	return true;
}

static bool replace_in_document(struct buffer *out, uint32_t code_point, const char *bytes, size_t size)
{
	return code_point != '<' && code_point != '>' && code_point != '&' &&
	       replace_for_json(out, code_point, bytes, size);
}

void escape_json_document(struct buffer *out, const char *text, size_t length)
{
	escape(out, text, length, replace_in_document);
}

void escape_terminal(struct buffer *out, const char *text, size_t length)
{
	escape(out, text, length, replace_for_terminal);
}

void escape_terminal_lines(struct buffer *out, const char *text, size_t length)
{
	escape(out, text, length, replace_in_lines);
}

void escape_xml(struct buffer *out, const char *text, size_t length)
{
	escape(out, text, length, replace_for_xml);
}

void escape_json(struct buffer *out, const char *text, size_t length)
{
	escape(out, text, length, replace_for_json);
}
