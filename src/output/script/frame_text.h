/* The text of addresses. A frame is formatted once, and copied afterwards. */
#pragma once

#include "output/script/style.h"

/* "main+0x1a" or "[unknown]" */
void frame_print_symbol(const struct frame *frame, bool with_offset, struct buffer *out);

/* "(/usr/bin/ls)" or "([unknown])" */
void frame_print_binary(const struct script_style *style, const struct frame *frame, uint64_t fields,
			struct buffer *out);

/* The sample's address on the same line, or its stack on lines of its own. For `work` only. */
void frames_print(const struct script_style *style, const struct item *item, struct buffer *out);
