#include "tui/line.h"

#include <stdio.h>
#include <wchar.h>

#include "base/escape.h"

enum { WIDEST_LINE = 1 << 14 };

/* Our own drawing, for locales that lack it. */
static const struct {
	uint32_t character;
	char plain;
} stand_ins[] = {
	{ L'│', '|' }, { L'─', '-' }, { L'┌', ',' }, { L'└', '`' }, { L'↑', '^' },
	{ L'↓', 'v' }, { L'→', '>' }, { L'←', '<' }, { L'…', '~' },
};

static void add_ascii(struct line *line, uint32_t look, const char *text)
{
	for (; *text; text++)
		VECTOR_PUSH(line, (struct glyph){ (uint32_t)*text, 0, look });
}

/* These take no room, and some reorder what follows. */
static bool is_invisible(uint32_t character)
{
	return (character >= 0x200b && character <= 0x200f) || (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2060 && character <= 0x206f) || character == 0x61c || character == 0xfeff;
}

static void add_unshowable(struct line *line, uint32_t look, uint32_t character)
{
	char text[16];

	for (size_t i = 0; i < COUNT_OF(stand_ins); i++) {
		if (stand_ins[i].character == character) {
			add_ascii(line, look, (char[]){ stand_ins[i].plain, 0 });
			return;
		}
	}
	snprintf(text, sizeof(text), "<U+%04X>", character);
	add_ascii(line, look, text);
}

static void add_beyond_ascii(struct line *line, uint32_t look, uint32_t character)
{
	int width = is_invisible(character) ? -1 : wcwidth((wchar_t)character);
	struct glyph *last = line->count ? &VECTOR_LAST(line) - !VECTOR_LAST(line).character : NULL;

	if (!width && last && !last->mark) {
		last->mark = character;
	} else if (width <= 0) {
		add_unshowable(line, look, character);
	} else {
		VECTOR_PUSH(line, (struct glyph){ character, 0, look });
		if (width > 1)
			VECTOR_PUSH(line, (struct glyph){ 0, 0, look });
	}
}

void line_add(struct line *line, uint32_t look, const char *text)
{
	AUTO_BUFFER escaped = { 0 };

	escape_terminal(&escaped, text, strlen(text));
	for (size_t at = 0; at < escaped.size && line->count < WIDEST_LINE;) {
		uint32_t character = 0;

		at += utf8_decode(escaped.data + at, escaped.size - at, &character);
		if (character < 0x80)
			VECTOR_PUSH(line, (struct glyph){ character, 0, look });
		else
			add_beyond_ascii(line, look, character);
	}
}

void line_printf(struct line *line, uint32_t look, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = format_string_v(format, arguments);

	va_end(arguments);
	line_add(line, look, text);
}

void line_take(struct line *line, uint32_t look, struct buffer *text)
{
	line_add(line, look, buffer_string(text));
	text->size = 0;
}

void line_add_line(struct line *line, const struct line *other, size_t first)
{
	for (size_t i = first; i < other->count; i++) {
		struct glyph glyph = other->items[i];

		if (i == first && !glyph.character)
			glyph.character = ' ';
		VECTOR_PUSH(line, glyph);
	}
}

void line_fit(struct line *line, size_t width, uint32_t look)
{
	if (line->count > width) {
		if (!line->items[width].character)
			line->items[width - 1] = (struct glyph){ ' ', 0, line->items[width].look };
		line->count = width;
	}
	while (line->count < width)
		VECTOR_PUSH(line, (struct glyph){ ' ', 0, look });
}

void line_mark(struct line *line, size_t first, uint32_t look)
{
	for (size_t i = first; i < line->count; i++)
		line->items[i].look |= look;
}

void add_character(struct buffer *out, uint32_t character)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	buffer_add_char(out, (char)(leads[more] | character >> 6 * more));
	while (more--)
		buffer_add_char(out, (char)(0x80 | (character >> 6 * more & 0x3f)));
}

void line_text(const struct line *line, struct buffer *out)
{
	size_t start = out->size;

	VECTOR_FOR_EACH (glyph, line) {
		if (glyph->character)
			add_character(out, glyph->character);
		if (glyph->mark)
			add_character(out, glyph->mark);
	}
	while (out->size > start && out->data[out->size - 1] == ' ')
		out->size--;
}

void line_deinit(struct line *line)
{
	VECTOR_DEINIT(line);
}

size_t line_measure(const char *text)
{
	size_t plain = 0;
	AUTO_LINE line = { 0 };

	while (text[plain] >= ' ' && text[plain] <= '~')
		plain++;
	if (!text[plain])
		return plain;
	line_add(&line, LOOK_PLAIN, text);
	return line.count;
}

uint32_t look_of_share(double percent)
{
	return percent >= 5 ? LOOK_HOT : percent > 0.5 ? LOOK_WARM : LOOK_PLAIN;
}
