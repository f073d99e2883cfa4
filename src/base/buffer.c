#include "base/buffer.h"

#include <stdio.h>

/* Numbers are built at the end of a field of this size, and copied with one fixed-size move. */
enum { FIELD = 32 };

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

static void add_aligned(struct buffer *buffer, const char *text, size_t length, int width, char fill)
{
	size_t field = (size_t)abs(width);
	size_t padding = field > length ? field - length : 0;

	if (width > 0)
		buffer_add_repeated(buffer, fill, padding);
	buffer_add(buffer, text, length);
	if (width < 0)
		buffer_add_repeated(buffer, fill, padding);
}

void buffer_add_padded(struct buffer *buffer, const char *text, int width)
{
	add_aligned(buffer, text, strlen(text), width, ' ');
}

struct digits {
	char bytes[2 * FIELD]; /* the number ends at FIELD */
	char *first;
};

static inline void digits_init(struct digits *digits, char fill)
{
	memset(digits->bytes, fill, sizeof(digits->bytes));
	digits->first = digits->bytes + FIELD;
}

static inline void digits_decimal(struct digits *digits, uint64_t value)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";
	char *first = digits->first;

	for (; value >= 100; value /= 100) {
		first -= 2;
		memcpy(first, pairs + value % 100 * 2, 2);
	}
	*--first = pairs[value * 2 + 1];
	if (value >= 10)
		*--first = pairs[value * 2];
	digits->first = first;
}

static inline void digits_hex(struct digits *digits, uint64_t value)
{
	char *first = digits->first;

	do
		*--first = "0123456789abcdef"[value & 15];
	while (value >>= 4);
	digits->first = first;
}

static inline void add_digits(struct buffer *buffer, const struct digits *digits, int width, char fill)
{
	size_t length = (size_t)(digits->bytes + FIELD - digits->first);

	if (UNLIKELY(width < 0 || width > FIELD)) {
		add_aligned(buffer, digits->first, length, width, fill);
		return;
	}
	length = MAXIMUM(length, (size_t)width);
	memcpy(buffer_reserve(buffer, FIELD), digits->bytes + FIELD - length, FIELD);
	buffer->size += length;
}

static inline void add_number(struct buffer *buffer, uint64_t value, bool hex, int width, char fill)
{
	struct digits digits;

	digits_init(&digits, fill);
	if (hex)
		digits_hex(&digits, value);
	else
		digits_decimal(&digits, value);
	add_digits(buffer, &digits, width, fill);
}

void buffer_add_unsigned(struct buffer *buffer, uint64_t value, int width)
{
	add_number(buffer, value, false, width, ' ');
}

void buffer_add_zero_padded(struct buffer *buffer, uint64_t value, int digits)
{
	add_number(buffer, value, false, digits, '0');
}

void buffer_add_hex(struct buffer *buffer, uint64_t value, int width)
{
	add_number(buffer, value, true, width, ' ');
}

void buffer_add_hex_zero_padded(struct buffer *buffer, uint64_t value, int digits)
{
	add_number(buffer, value, true, digits, '0');
}

void buffer_add_signed(struct buffer *buffer, int64_t value, int width)
{
	struct digits digits;

	digits_init(&digits, ' ');
	digits_decimal(&digits, value < 0 ? -(uint64_t)value : (uint64_t)value);
	if (value < 0)
		*--digits.first = '-';
	add_digits(buffer, &digits, width, ' ');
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
