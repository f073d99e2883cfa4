/* Unsigned LEB128 numbers and NUL-terminated strings, as summaries and a merge's messages hold them. */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"

static inline void put_number(struct buffer *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_add_char(out, (char)(value | 0x80));
	buffer_add_char(out, (char)value);
}

static inline void put_text(struct buffer *out, const char *text)
{
	buffer_add(out, text, strlen(text) + 1);
}

/* After a failure everything reads as zero or empty, so one test at the end is enough. */
struct number_reader {
	const uint8_t *position, *end;
	bool has_failed;
};

static inline struct number_reader number_reader_over(const void *bytes, size_t size)
{
	return (struct number_reader){ bytes, size ? (const uint8_t *)bytes + size : bytes };
}

static inline uint64_t number_reader_fail(struct number_reader *reader)
{
	reader->position = reader->end;
	reader->has_failed = true;
	return 0;
}

static inline uint64_t take_number(struct number_reader *reader)
{
	uint64_t value = 0;

	if (LIKELY(reader->position != reader->end && *reader->position < 0x80))
		return *reader->position++;
	for (unsigned shift = 0; reader->position != reader->end; shift += 7) {
		uint8_t byte = *reader->position++;

		if (UNLIKELY(shift == 63 && byte > 1))
			break;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	return number_reader_fail(reader);
}

/* The limit is at most 2^32. */
static inline uint32_t take_below(struct number_reader *reader, uint64_t limit)
{
	uint64_t value = take_number(reader);

	return (uint32_t)(LIKELY(value < limit) ? value : number_reader_fail(reader));
}

/* The length of a list whose items take at least `item_bytes` each. */
static inline uint32_t take_count(struct number_reader *reader, uint64_t item_bytes)
{
	return take_below(reader, (uint64_t)(reader->end - reader->position) / item_bytes + 1);
}

static inline const char *take_text(struct number_reader *reader)
{
	const uint8_t *start = reader->position;
	const uint8_t *end = start != reader->end ? memchr(start, 0, (size_t)(reader->end - start)) : NULL;

	if (!end) {
		number_reader_fail(reader);
		return "";
	}
	reader->position = end + 1;
	return (const char *)start;
}
