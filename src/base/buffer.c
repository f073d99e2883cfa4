#include "base/buffer.h"

#include <math.h>
#include <stdio.h>

#include "base/digits.h"

/* Padding up to this size is one store. */
enum { USUAL_FIELD = 16 };

void buffer_grow(struct buffer *buffer, size_t more)
{
	size_t needed = buffer->size + more + 1;
	size_t doubled = buffer->capacity ? buffer->capacity * 2 : 128;

	buffer->capacity = MAXIMUM(needed, doubled);
	buffer->data = reallocate(buffer->data, buffer->capacity, 1);
}

void buffer_add_repeated(struct buffer *buffer, char character, size_t count)
{
	memset(buffer_reserve(buffer, count), character, count);
	buffer->size += count;
}

static __attribute__((noinline)) char *add_unusual_field(struct buffer *buffer, size_t length, int width,
							 char fill)
{
	size_t size = MAXIMUM(length, (size_t)abs(width));
	char *field = memset(buffer_reserve(buffer, size + USUAL_FIELD), fill, size);

	buffer->size += size;
	return field + (width < 0 ? length : size);
}

/* Adds a field for `length` characters, with its padding, and returns where they end. */
static inline char *add_field(struct buffer *buffer, size_t length, int width, char fill)
{
	if (LIKELY((unsigned)width <= USUAL_FIELD && length <= USUAL_FIELD &&
		   buffer->capacity - buffer->size > 2 * USUAL_FIELD)) {
		char *field = buffer->data + buffer->size;
		size_t size = MAXIMUM(length, (size_t)width);

		buffer->size += size;
		return (char *)memset(field, fill, USUAL_FIELD) + size;
	}
	return add_unusual_field(buffer, length, width, fill);
}

void buffer_add_padded(struct buffer *buffer, const char *text, int width)
{
	size_t length = strlen(text);

	mempcpy(add_field(buffer, length, width, ' ') - length, text, length);
}

static ALWAYS_INLINE void add_decimal(struct buffer *buffer, uint64_t value, bool is_negative, int width,
				      char fill)
{
	size_t length = digits_count_decimal(value);
	char *start = add_field(buffer, length + is_negative, width, fill) - length;

	if (is_negative)
		start[-1] = '-';
	digits_put_decimal(start, value, length);
	if (UNLIKELY(width < 0))
		memset(start + length, fill, 8);
}

static inline void add_hex(struct buffer *buffer, uint64_t value, int width, char fill)
{
	size_t length = digits_count_hex(value);
	char *start = add_field(buffer, length, width, fill) - length;

	digits_put_hex(start, value, length);
	if (UNLIKELY(width < 0))
		memset(start + length, fill, 8);
}

void buffer_add_unsigned(struct buffer *buffer, uint64_t value, int width)
{
	add_decimal(buffer, value, false, width, ' ');
}

void buffer_add_zero_padded(struct buffer *buffer, uint64_t value, int digits)
{
	add_decimal(buffer, value, false, digits, '0');
}

void buffer_add_hex(struct buffer *buffer, uint64_t value, int width)
{
	add_hex(buffer, value, width, ' ');
}

void buffer_add_hex_zero_padded(struct buffer *buffer, uint64_t value, int digits)
{
	add_hex(buffer, value, digits, '0');
}

void buffer_add_signed(struct buffer *buffer, int64_t value, int width)
{
	add_decimal(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0, width, ' ');
}

void buffer_add_fixed(struct buffer *buffer, double value, int width, int decimals)
{
	uint32_t unit = decimals == 1 ? 10 : 100;
	double scaled = value * unit + 0.5;
	bool is_usual = (decimals == 1 || decimals == 2) && width >= 0 && !signbit(value) && scaled < 1e9;
	uint32_t whole = is_usual ? (uint32_t)scaled : 0;

	/* So close to a tie, only exact arithmetic can tell which way it goes. */
	if (!is_usual || scaled - whole < 1e-5 || scaled - whole > 1 - 1e-5) {
		buffer_printf(buffer, "%*.*f", width, decimals, value);
		return;
	}
	buffer_add_unsigned(buffer, whole / unit, MAXIMUM(width - 1 - decimals, 0));
	buffer_add_char(buffer, '.');
	buffer_add_zero_padded(buffer, whole % unit, decimals);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	size_t room = 128;

	for (;;) {
		va_list arguments;

		va_start(arguments, format);
		int length = vsnprintf(buffer_reserve(buffer, room), room, format, arguments);

		va_end(arguments);
		if (length < 0)
			return;
		if ((size_t)length < room) {
			buffer->size += (size_t)length;
			return;
		}
		room = (size_t)length + 1;
	}
}

const char *buffer_string(struct buffer *buffer)
{
	*buffer_reserve(buffer, 1) = '\0';
	return buffer->data;
}

char *buffer_take_string(struct buffer *buffer)
{
	buffer_string(buffer);
	char *text = buffer->data;

	*buffer = (struct buffer){ 0 };
	return text;
}

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
