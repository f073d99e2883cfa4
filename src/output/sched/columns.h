/* Times as the scheduling reports print them. Digits beyond the last are cut off, as in perf. */
#pragma once

#include "base/clock.h"
#include "base/table.h"

static inline void store_three_digits(char *out, uint32_t value)
{
	out[0] = (char)('0' + value / 100);
	out[1] = (char)('0' + value / 10 % 10);
	out[2] = (char)('0' + value % 10);
}

/* Seconds with six decimals, in at least `width` characters. */
static inline void add_timestamp(struct buffer *out, uint64_t time, int width)
{
	uint32_t microseconds = (uint32_t)(time % NANOSECONDS_PER_SECOND) / 1000;

	buffer_add_unsigned(out, time / NANOSECONDS_PER_SECOND, width - 7);

	char *fraction = buffer_reserve(out, 7);

	out->size += 7;
	fraction[0] = '.';
	store_three_digits(fraction + 1, microseconds / 1000);
	store_three_digits(fraction + 4, microseconds % 1000);
}

/* Milliseconds with three decimals and a space, with `digits` before the point. */
static inline void add_milliseconds(struct buffer *out, uint64_t duration, int digits)
{
	uint64_t whole = duration / NANOSECONDS_PER_MILLISECOND;
	char *field;

	if (LIKELY(whole < 10 && digits <= 8)) {
		field = (char *)memset(buffer_reserve(out, 16), ' ', 16) + digits;
		out->size += (size_t)digits + 5;
		field[-1] = (char)('0' + whole);
	} else {
		buffer_add_unsigned(out, whole, digits);
		field = memset(buffer_reserve(out, 5), ' ', 5);
		out->size += 5;
	}
	field[0] = '.';
	store_three_digits(field + 1, (uint32_t)(duration % NANOSECONDS_PER_MILLISECOND) / 1000);
}

/* Adds spaces until what was added since `start` fills the width. */
static inline void pad_since(struct buffer *out, size_t start, size_t width)
{
	size_t own = display_width(out->data + start, out->size - start);

	buffer_add_repeated(out, ' ', MAXIMUM(width, own) - own);
}

static inline double to_milliseconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / NANOSECONDS_PER_MILLISECOND;
}
