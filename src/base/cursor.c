#include "base/cursor.h"

#include <inttypes.h>

struct error *cursor_overrun(const struct cursor *cursor, uint64_t wanted)
{
	return error_create("%" PRIu64 " bytes are needed at offset %#" PRIx64 " but %zu remain", wanted,
			    cursor_offset(cursor), cursor_remaining(cursor));
}

struct error *cursor_unsigned(struct cursor *cursor, size_t size, uint64_t *out)
{
	const uint8_t *bytes;
	bool big_endian = HOST_IS_BIG_ENDIAN != cursor->swap;

	*out = 0;
	TRY(cursor_bytes(cursor, size, &bytes));
	for (size_t i = 0; i < size; i++)
		*out = *out << 8 | bytes[big_endian ? i : size - 1 - i];
	return NULL;
}

struct error *cursor_string(struct cursor *cursor, const char **out)
{
	size_t remaining = cursor_remaining(cursor);
	const uint8_t *end = remaining ? memchr(cursor->position, 0, remaining) : NULL;

	*out = "";
	if (!end)
		return error_create("the string at offset %#" PRIx64 " has no end", cursor_offset(cursor));
	*out = (const char *)cursor->position;
	cursor->position = end + 1;
	return NULL;
}

struct error *cursor_section(struct cursor *cursor, uint64_t size, struct cursor *out)
{
	uint64_t origin = cursor_offset(cursor);
	const uint8_t *bytes = cursor->position;

	*out = (struct cursor){ 0 };
	/* An empty cursor may hold a null pointer, to which C does not let even 0 be added. */
	if (size)
		TRY(cursor_skip(cursor, size));
	*out = cursor_over(bytes, size, cursor->swap);
	out->origin = origin;
	return NULL;
}

struct error *cursor_seek(struct cursor *cursor, uint64_t offset)
{
	cursor->position = cursor->start;
	return offset ? cursor_skip(cursor, offset) : NULL;
}
