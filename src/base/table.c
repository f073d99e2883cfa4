#include "base/table.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>

#include "base/escape.h"
#include "base/text.h"

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): set once, for the life of the process
static pthread_once_t unicode_once = PTHREAD_ONCE_INIT;
static locale_t unicode;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

static void load_unicode(void)
{
	unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static size_t character_width(uint32_t code_point)
{
	if (code_point < 0x80)
		return 1;
	pthread_once(&unicode_once, load_unicode);
	locale_t former = uselocale(unicode);
	int width = wcwidth((wchar_t)code_point);

	uselocale(former);
	return width < 0 ? 1 : (size_t)width;
}

/* Returns the cells of as much as fits, and shortens `length` to that. */
static size_t fit(const char *text, size_t *length, size_t most)
{
	size_t width = 0;

	for (size_t at = 0, size; at < *length; at += size) {
		uint32_t code_point = 0;

		size = text[at] & 0x80 ? utf8_decode(text + at, *length - at, &code_point) ?: 1 : 1;
		size_t own = character_width(code_point);

		if (own > most - width)
			*length = at;
		else
			width += own;
	}
	return width;
}

size_t display_width(const char *text, size_t length)
{
	return fit(text, &length, SIZE_MAX);
}

size_t display_cut(struct buffer *out, size_t start, size_t width)
{
	size_t length = out->size - start;

	width = fit(buffer_string(out) + start, &length, width);
	out->size = start + length;
	return width;
}

void display_add_padded(struct buffer *out, const char *text, int width)
{
	AUTO_BUFFER escaped = { 0 };

	escape_terminal(&escaped, text, strlen(text));
	size_t own = display_width(escaped.data, escaped.size);
	size_t padding = MAXIMUM((size_t)abs(width), own) - own;

	buffer_add_repeated(out, ' ', width > 0 ? padding : 0);
	buffer_add(out, escaped.data, escaped.size);
	buffer_add_repeated(out, ' ', width > 0 ? 0 : padding);
}

void text_table_add(struct text_table *table, const char *format, ...)
{
	AUTO_BUFFER escaped = { 0 };
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = format_string_v(format, arguments);

	va_end(arguments);
	escape_terminal(&escaped, text, strlen(text));
	size_t width = display_width(escaped.data, escaped.size);

	VECTOR_PUSH(&table->cells, (struct text_cell){ copy_string(buffer_string(&escaped)), width });
}

void text_table_align_left(struct text_table *table)
{
	VECTOR_LAST(&table->cells).aligns_left = true;
}

void text_table_add_title(struct text_table *table, const char *title)
{
	text_table_add(table, "%s", title);
	table->columns++;
}

void text_table_add_titles(struct text_table *table, const char *separated_by_commas)
{
	AUTO_STRING_LIST titles = { 0 };

	string_list_split(&titles, separated_by_commas, ",");
	VECTOR_FOR_EACH (title, &titles)
		text_table_add_title(table, *title);
}

void text_table_finish(struct text_table *table, const char *margin, struct buffer *out)
{
	AUTO_FREE size_t *widths = NEW_ARRAY(size_t, table->columns);

	for (size_t i = 0; i < table->cells.count; i++)
		widths[i % table->columns] = MAXIMUM(widths[i % table->columns], table->cells.items[i].width);
	for (size_t i = 0; i < table->cells.count; i++) {
		const struct text_cell *cell = &table->cells.items[i];
		size_t column = i % table->columns, padding = widths[column] - cell->width;
		bool aligns_left = table->cells.items[column].aligns_left;

		buffer_add_string(out, i ? "  " : margin);
		buffer_add_repeated(out, ' ', aligns_left ? 0 : padding);
		buffer_add_string(out, cell->text);
		if (column + 1 == table->columns)
			buffer_add_char(out, '\n');
		else if (aligns_left)
			buffer_add_repeated(out, ' ', padding);
		free(cell->text);
	}
	VECTOR_DEINIT(&table->cells);
}
