#include "base/build_id.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct build_id build_id_from_bytes(const void *bytes, size_t size)
{
	struct build_id id = { .size = (uint8_t)MINIMUM(size, (size_t)BUILD_ID_MOST_BYTES) };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

bool build_id_parse(const char *text, struct build_id *out)
{
	*out = (struct build_id){ 0 };
	for (; *text; text += 2) {
		if (out->size == BUILD_ID_MOST_BYTES || !isxdigit((unsigned char)text[0]) ||
		    !isxdigit((unsigned char)text[1]))
			return false;
		out->bytes[out->size++] = (uint8_t)strtoul((char[]){ text[0], text[1], 0 }, NULL, 16);
	}
	return out->size > 0;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	if (a->size == b->size)
		return !memcmp(a->bytes, b->bytes, a->size);
	if (!a->size || !b->size)
		return false;
	for (size_t i = 0; i < BUILD_ID_MOST_BYTES; i++)
		if ((i < a->size ? a->bytes[i] : 0) != (i < b->size ? b->bytes[i] : 0))
			return false;
	return true;
}

const char *build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
	text[0] = '\0';
	for (size_t i = 0; i < id->size; i++)
		snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}
