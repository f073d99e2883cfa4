/* The `trace` field. */
#pragma once

#include "output/script/style.h"

/* For `work` only, and for events whose style has a format. */
void trace_text_print(const struct script_style *style, const struct item *item, struct buffer *out);
