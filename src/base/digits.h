/*
 * Numbers as text, for loops that have made room beforehand. Each function returns the end of its digits, and may write
 * up to 8 bytes beyond that. They store eight digits at once: a loop's end would be mispredicted for most numbers.
 */
#pragma once

#include <endian.h>

#include "base/bytes.h"
#include "base/memory.h"

enum { DIGITS_ROOM = 32 }; /* for any number, with its sign and what is written beyond it */

static inline size_t digits_count_decimal(uint64_t value)
{
	static const uint64_t powers[] = {
		0,    1e1,  1e2,  1e3,	1e4,  1e5,  1e6,  1e7,	1e8,  1e9,
		1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
	};
	/* 1233 / 4096 is log10(2). */
	size_t estimate = (size_t)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;

	return estimate + (value >= powers[estimate]);
}

static inline size_t digits_count_hex(uint64_t value)
{
	return (size_t)(67 - __builtin_clzll(value | 1)) / 4;
}

/* The last `length` of the value's eight digits, from 1 to 8. */
static inline char *digits_put_few(char *out, uint32_t value, size_t length)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t high = fours * 10486 >> 20 & 0x0000007f0000007f, pairs = high | (fours - 100 * high) << 16;
	uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000f;
	uint64_t digits = (tens | (pairs - 10 * tens) << 8) + '0' * 0x0101010101010101;

	store_u64(out, htole64(digits >> (64 - 8 * length)));
	return out + length;
}

/* Zeros lead if `length` is more than the value needs. It is at most 24. */
static inline char *digits_put_decimal(char *out, uint64_t value, size_t length)
{
	const uint64_t eight = 100000000;

	if (LIKELY(length <= 8))
		return digits_put_few(out, (uint32_t)value, length);
	if (length > 16)
		out = digits_put_few(out, (uint32_t)(value / eight / eight), length - 16);
	out = digits_put_few(out, (uint32_t)(value / eight % eight), MINIMUM(length - 8, (size_t)8));
	return digits_put_few(out, (uint32_t)(value % eight), 8);
}

static inline void digits_put_eight_hex(char *out, uint32_t value)
{
	const uint64_t ones = 0x0101010101010101;
	uint64_t digits = value;

	digits = (digits << 16 | digits) & 0x0000ffff0000ffff;
	digits = (digits << 8 | digits) & 0x00ff00ff00ff00ff;
	digits = (digits << 4 | digits) & 15 * ones;
	digits += '0' * ones + ((digits + 6 * ones) >> 4 & ones) * ('a' - '0' - 10);
	store_u64(out, htobe64(digits));
}

static inline char *digits_put_hex(char *out, uint64_t value, size_t length)
{
	value <<= 64 - 4 * length;
	digits_put_eight_hex(out, (uint32_t)(value >> 32));
	if (length > 8)
		digits_put_eight_hex(out + 8, (uint32_t)value);
	return out + length;
}
