/*
 * One field of a tracepoint, and reading it from a sample's raw data, in the recording's byte order.
 * A field that is NULL, or lies beyond the data, reads as 0 or as empty.
 */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

enum trace_field_place {
	TRACE_FIELD_FIXED,
	TRACE_FIELD_TAIL, /* an array without a length, which takes the rest of the data */
	TRACE_FIELD_DATA_LOC, /* the field holds a length, and an offset from the data's start */
	TRACE_FIELD_REL_LOC, /* the same, with an offset from the field's end */
};

struct trace_field {
	const char *name;
	const char *type; /* "pid_t", "char[16]", "__data_loc char[]" */
	uint32_t offset, size;
	enum trace_field_place place;
	uint8_t element_size; /* of an array: 1, 2, 4 or 8 */
	bool is_array; /* also every field that is not FIXED */
	bool is_string; /* an array of char, u8 or s8, which may or may not hold text */
	bool is_signed, is_pointer, is_long;
	bool is_common; /* every tracepoint starts with these: common_pid and so on */
	bool swap;
};

static inline bool trace_is_integer_size(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* An integer of 1, 2, 4 or 8 bytes; 0 for any other size. */
static inline uint64_t trace_load(const uint8_t *bytes, size_t size, bool swap)
{
	if (size == 8)
		return swap ? __builtin_bswap64(load_u64(bytes)) : load_u64(bytes);
	if (size == 4)
		return swap ? __builtin_bswap32(load_u32(bytes)) : load_u32(bytes);
	if (size == 2)
		return swap ? __builtin_bswap16(load_u16(bytes)) : load_u16(bytes);
	return size == 1 ? *bytes : 0;
}

static inline int64_t trace_extend_sign(uint64_t value, size_t size)
{
	unsigned unused_bits = size && size < 8 ? 64 - 8 * (unsigned)size : 0;

	return (int64_t)(value << unused_bits) >> unused_bits;
}

static inline bool trace_field_is_within(const struct trace_field *field, struct span raw)
{
	return field && (uint64_t)field->offset + field->size <= raw.size;
}

/* The field's bits, whatever its sign. */
static inline uint64_t trace_field_unsigned(const struct trace_field *field, struct span raw)
{
	if (UNLIKELY(!trace_field_is_within(field, raw)))
		return 0;
	return trace_load(raw.data + field->offset, field->size, field->swap);
}

/* The same, with the sign extended if the field has one. */
static inline int64_t trace_field_integer(const struct trace_field *field, struct span raw)
{
	uint64_t value = trace_field_unsigned(field, raw);

	return field && field->is_signed ? trace_extend_sign(value, field->size) : (int64_t)value;
}

/* The field's contents, wherever they lie. `data` is never NULL. */
struct span trace_field_bytes(const struct trace_field *field, struct span raw);

/* The same, up to the first NUL if there is one. */
struct span trace_field_text(const struct trace_field *field, struct span raw);

/* An element of an array's `bytes`, with the sign extended if the field has one. */
int64_t trace_field_element(const struct trace_field *field, struct span bytes, uint64_t index);
