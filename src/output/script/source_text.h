/* The fields srcline and srccode. */
#pragma once

#include "base/hash_table.h"
#include "replay/frame.h"

/* "\n  FILE:LINE", or the binary and the address for a place that has neither a line nor a name. */
void source_line_print(const struct frame *frame, bool with_full_path, struct buffer *out);

/*
 * "|LINE     TEXT\n", unless the thread's last line was the same. `last_lines` starts zeroed, and
 * is for one caller, who takes the samples in order.
 */
void source_code_print(const struct frame *frame, uint32_t thread_number, struct hash_table *last_lines,
		       struct buffer *out);
