/* For formats that write each sample's stack in full: a frame's text is made once, and copied. */
#pragma once

#include "replay/consumer.h"

typedef void frame_formatter(const struct frame *frame, struct buffer *out);

/* For `work` only. A consumer keeps to one formatter, since the text is the frame's memo. */
void frame_memo_print(const struct item *item, struct frame *frame, frame_formatter *format,
		      struct buffer *out);
