#pragma once

#include <jansson.h>

#include "base/memory.h"

MUST_USE struct error *json_file_read(const char *path, json_t **out);

/* The same for one of the installed files, whose version it checks. */
MUST_USE struct error *json_file_read_installed(const char *path, json_t **out);

/* NULL if the object has no such member, or if that is no string. */
static inline const char *json_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}
