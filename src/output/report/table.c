#include "output/report/table.h"

#include "base/escape.h"
#include "base/table.h"

enum { LEVEL_WIDTH = 4, UNNAMED_SYMBOL_WIDTH = 18 };

void table_add_gap(struct buffer *out, bool is_first, const struct table_style *style)
{
	if (!style->separator)
		buffer_add_string(out, "  ");
	else if (!is_first)
		buffer_add_string(out, style->separator);
}

void table_add_header(struct buffer *out, const struct table_columns *columns,
		      const struct table_style *style)
{
	buffer_add_string(out, "# ");
	VECTOR_FOR_EACH (column, columns) {
		int width = (int)column->width;

		if (column != columns->items)
			table_add_gap(out, false, style);
		buffer_printf(out, "%*.*s", column->aligns_right ? width : -width, width, column->title);
	}
	buffer_add_char(out, '\n');
	if (style->separator)
		return;
	buffer_add_char(out, '#');
	VECTOR_FOR_EACH (column, columns) {
		buffer_add_string(out, column == columns->items ? " " : "  ");
		buffer_add_repeated(out, '.', column->width);
	}
	buffer_add_string(out, "\n#\n");
}

/* Whether all bytes are printable ASCII. */
static bool is_plain(const char *text, size_t length)
{
	const uint64_t ones = 0x0101010101010101;
	uint64_t others = 0;
	size_t done = 0;

	/* A byte below the space borrows, and one above the tilde carries, into its highest bit. */
	for (; done + sizeof(others) <= length; done += sizeof(others)) {
		uint64_t bytes = load_u64(text + done);

		others |= bytes | (bytes - ' ' * ones) | (bytes + ones);
	}
	for (; done < length; done++)
		others |= (unsigned char)(text[done] - ' ') > '~' - ' ' ? 0x80 : 0;
	return !(others & 0x80 * ones);
}

static bool begins_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

size_t table_key_width(const struct sort_key *key)
{
	return MAXIMUM(display_width(key->title, strlen(key->title)), key->least_width);
}

size_t table_cell_width(const struct sort_key *key, const struct cell *cell)
{
	size_t length = strlen(cell->text), width = cell->width;

	if (!is_plain(cell->text, length)) {
		AUTO_BUFFER escaped = { 0 };

		escape_terminal(&escaped, cell->text, length);
		width = display_width(escaped.data, escaped.size);
	}
	if (!(key->flags & KEY_HAS_LEVEL))
		return width;
	return LEVEL_WIDTH + (text_equal(cell->text, "0000000000000000") ? UNNAMED_SYMBOL_WIDTH : width);
}

void table_add_cell(struct buffer *out, const struct sort_key *key, const struct cell *cell, size_t width,
		    bool is_last, const struct table_style *style)
{
	size_t start = out->size, length = strlen(cell->text);
	bool is_as_wide_as_long = is_plain(cell->text, length);

	if (key->flags & KEY_HAS_LEVEL)
		buffer_add(out, (char[]){ '[', cell->level, ']', ' ' }, LEVEL_WIDTH);
	if (is_as_wide_as_long)
		buffer_add(out, cell->text, length);
	else
		escape_terminal(out, cell->text, length);
	for (size_t i = start; style->separator && i < out->size; i++)
		if (out->data[i] == style->separator[0] && begins_character(out->data[i]))
			out->data[i] = '.';

	size_t size = out->size - start;
	size_t padding =
		width - (is_as_wide_as_long && size <= width ? size : display_cut(out, start, width));

	if (is_last && key->flags & KEY_IS_RAGGED)
		return;
	buffer_add_repeated(out, ' ', padding);
	if (padding && key->flags & KEY_ALIGNS_RIGHT) {
		memmove(out->data + start + padding, out->data + start, out->size - start - padding);
		memset(out->data + start, ' ', padding);
	}
}

bool table_begin_colour(struct buffer *out, double percent, const struct table_style *style)
{
	if (!style->has_colour || !(percent > 0.5))
		return false;
	buffer_add_string(out, percent >= 5 ? "\033[31m" : "\033[32m");
	return true;
}

void table_end_colour(struct buffer *out, bool has_begun)
{
	if (has_begun)
		buffer_add_string(out, "\033[m");
}

struct error *table_flush(struct sink *sink, struct buffer *out, bool only_if_full)
{
	struct sink unescaped = *sink;

	unescaped.is_terminal = false;
	return only_if_full ? sink_flush_if_full(&unescaped, out) : sink_flush(&unescaped, out);
}
