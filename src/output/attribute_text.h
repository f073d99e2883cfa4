#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"

/* Appends ", NAME", the `link` (such as " = ") and the value, for each field that is not zero. */
void attribute_text_print(const struct perf_event_attr *attribute, const char *link, struct buffer *out);
