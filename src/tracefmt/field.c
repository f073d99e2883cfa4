#include "tracefmt/field.h"

struct span trace_field_bytes(const struct trace_field *field, struct span raw)
{
	const struct span nothing = { (const uint8_t *)"", 0 };

	if (!raw.size || !trace_field_is_within(field, raw))
		return nothing;
	if (field->place == TRACE_FIELD_FIXED)
		return (struct span){ raw.data + field->offset, field->size };
	if (field->place == TRACE_FIELD_TAIL)
		return (struct span){ raw.data + field->offset, raw.size - field->offset };

	uint64_t location = trace_field_unsigned(field, raw);
	size_t start = location & 0xffff, length = location >> 16 & 0xffff;

	if (field->place == TRACE_FIELD_REL_LOC)
		start += field->offset + field->size;
	if (start > raw.size)
		return nothing;
	/* The first kernels with dynamic fields stored no length. */
	if (field->size < 4 || length > raw.size - start)
		length = raw.size - start;
	return (struct span){ raw.data + start, length };
}

struct span trace_field_text(const struct trace_field *field, struct span raw)
{
	struct span bytes = trace_field_bytes(field, raw);

	bytes.size = strnlen((const char *)bytes.data, bytes.size);
	return bytes;
}

int64_t trace_field_element(const struct trace_field *field, struct span bytes, uint64_t index)
{
	if (!field || index >= bytes.size / field->element_size)
		return 0;

	uint64_t value =
		trace_load(bytes.data + index * field->element_size, field->element_size, field->swap);

	return field->is_signed ? trace_extend_sign(value, field->element_size) : (int64_t)value;
}
