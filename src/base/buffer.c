#include "base/buffer.h"

#include <endian.h>
#include <stdio.h>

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

static inline size_t count_decimal_digits(uint64_t value)
{
	static const uint64_t powers[] = {
		0,    1e1,  1e2,  1e3,	1e4,  1e5,  1e6,  1e7,	1e8,  1e9,
		1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
	};
	/* 1233 / 4096 is log10(2). */
	size_t estimate = (size_t)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;

	return estimate + (value >= powers[estimate]);
}

/* Adds a field for `length` characters, with its padding, and returns where they end. */
static inline char *add_field(struct buffer *buffer, size_t length, int width, char fill)
{
	size_t size = MAXIMUM(length, (size_t)abs(width));
	char *field = buffer_reserve(buffer, size + USUAL_FIELD);

	if (LIKELY(size <= USUAL_FIELD))
		memset(field, fill, USUAL_FIELD);
	else
		memset(field, fill, size);
	buffer->size += size;
	return field + (width < 0 ? length : size);
}

void buffer_add_padded(struct buffer *buffer, const char *text, int width)
{
	size_t length = strlen(text);

	mempcpy(add_field(buffer, length, width, ' ') - length, text, length);
}

static inline void write_decimal(char *end, uint64_t value)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";

	for (; value >= 100; value /= 100) {
		end -= 2;
		memcpy(end, pairs + value % 100 * 2, 2);
	}
	end[-1] = pairs[value * 2 + 1];
	if (value >= 10)
		end[-2] = pairs[value * 2];
}

/* Stores eight digits at once: a loop's end would be mispredicted for most numbers. */
static inline void store_hex_digits(char *out, uint32_t value)
{
	const uint64_t ones = 0x0101010101010101;
	uint64_t digits = value;

	digits = (digits << 16 | digits) & 0x0000ffff0000ffff;
	digits = (digits << 8 | digits) & 0x00ff00ff00ff00ff;
	digits = (digits << 4 | digits) & 15 * ones;
	digits += '0' * ones + ((digits + 6 * ones) >> 4 & ones) * ('a' - '0' - 10);
	digits = htobe64(digits);
	memcpy(out, &digits, sizeof(digits));
}

static inline void add_hex(struct buffer *buffer, uint64_t value, int width, char fill)
{
	size_t length = (size_t)(67 - __builtin_clzll(value | 1)) / 4;
	char *start = add_field(buffer, length, width, fill) - length;

	value <<= 64 - 4 * length;
	store_hex_digits(start, (uint32_t)(value >> 32));
	if (length > 8)
		store_hex_digits(start + 8, (uint32_t)value);
	if (UNLIKELY(width < 0))
		memset(start + length, fill, 16 - length);
}

void buffer_add_unsigned(struct buffer *buffer, uint64_t value, int width)
{
	write_decimal(add_field(buffer, count_decimal_digits(value), width, ' '), value);
}

void buffer_add_zero_padded(struct buffer *buffer, uint64_t value, int digits)
{
	write_decimal(add_field(buffer, count_decimal_digits(value), digits, '0'), value);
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
	uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
	size_t length = count_decimal_digits(magnitude) + (value < 0);
	char *end = add_field(buffer, length, width, ' ');

	*(end - length) = '-'; /* the first digit overwrites it if there is no sign */
	write_decimal(end, magnitude);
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
