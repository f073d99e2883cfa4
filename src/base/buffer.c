#include "base/buffer.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>

#include "base/bytes.h"

/* Padding up to this size is one store. */
enum { USUAL_FIELD = 16 };
enum { EIGHT_DIGITS = 100000000 };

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

static __attribute__((noinline)) char *add_unusual_field(struct buffer *buffer, size_t length, int width, char fill)
{
	size_t size = MAXIMUM(length, (size_t)abs(width));
	char *field = memset(buffer_reserve(buffer, size + USUAL_FIELD), fill, size);

	buffer->size += size;
	return field + (width < 0 ? length : size);
}

/* Adds a field for `length` characters, with its padding, and returns where they end. */
static inline char *add_field(struct buffer *buffer, size_t length, int width, char fill)
{
	if (LIKELY((unsigned)width <= USUAL_FIELD && length <= USUAL_FIELD && buffer->capacity - buffer->size > 2 * USUAL_FIELD)) {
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

/* The value's eight digits as they lie in a text, with leading zeros. No loop means no end to mispredict. */
static inline uint64_t eight_digits(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t high = fours * 10486 >> 20 & 0x0000007f0000007f, pairs = high | (fours - 100 * high) << 16;
	uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000f;

	return (tens | (pairs - 10 * tens) << 8) + '0' * 0x0101010101010101;
}

/* Writes up to 7 bytes beyond the digits. */
static inline void store_few_digits(char *out, uint32_t value, size_t length)
{
	store_u64(out, htole64(eight_digits(value) >> (64 - 8 * length)));
}

static __attribute__((noinline)) void store_many_digits(char *out, uint64_t value, size_t length)
{
	if (length > 16)
		store_few_digits(out, (uint32_t)(value / EIGHT_DIGITS / EIGHT_DIGITS), length - 16);
	size_t middle = MINIMUM(length - 8, (size_t)8);

	store_few_digits(out + length - 8 - middle, (uint32_t)(value / EIGHT_DIGITS % EIGHT_DIGITS), middle);
	store_few_digits(out + length - 8, (uint32_t)(value % EIGHT_DIGITS), 8);
}

static inline __attribute__((always_inline)) void add_decimal(struct buffer *buffer, uint64_t value, bool is_negative, int width, char fill)
{
	size_t length = count_decimal_digits(value);
	char *start = add_field(buffer, length + is_negative, width, fill) - length;

	if (is_negative)
		start[-1] = '-';
	if (LIKELY(length <= 8))
		store_few_digits(start, (uint32_t)value, length);
	else
		store_many_digits(start, value, length);
	if (UNLIKELY(width < 0))
		memset(start + length, fill, 8);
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
