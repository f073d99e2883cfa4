#pragma once

#include "base/escape.h"

/* Appends ` name="value"`. */
static inline void xml_add_attribute(struct buffer *out, const char *name, const char *value)
{
	buffer_printf(out, " %s=\"", name);
	escape_xml(out, value, strlen(value));
	buffer_add_char(out, '"');
}
