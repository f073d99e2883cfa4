/* Times as the scheduling reports print them. Digits beyond the last are cut off, as in perf. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

/* Seconds with six decimals, in at least `width` characters. */
static inline void add_timestamp(struct buffer *out, uint64_t time, int width)
{
	buffer_add_unsigned(out, time / NANOSECONDS_PER_SECOND, width - 7);
	buffer_add_char(out, '.');
	buffer_add_zero_padded(out, time % NANOSECONDS_PER_SECOND / NANOSECONDS_PER_MICROSECOND, 6);
}

/* Milliseconds with three decimals and a space, with `digits` before the point. */
static inline void add_milliseconds(struct buffer *out, uint64_t duration, int digits)
{
	uint32_t fraction = (uint32_t)(duration / NANOSECONDS_PER_MICROSECOND % 1000);
	char tail[] = { '.', (char)('0' + fraction / 100), (char)('0' + fraction / 10 % 10),
			(char)('0' + fraction % 10), ' ' };

	buffer_add_unsigned(out, duration / NANOSECONDS_PER_MILLISECOND, digits);
	buffer_add(out, tail, sizeof(tail));
}

/* Adds spaces until what was added since `start` fills the width. */
static inline void pad_since(struct buffer *out, size_t start, size_t width)
{
	if (out->size - start < width)
		buffer_add_repeated(out, ' ', width - (out->size - start));
}

static inline double to_milliseconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / NANOSECONDS_PER_MILLISECOND;
}
