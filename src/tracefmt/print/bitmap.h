/* The kernel's bitmaps, which are arrays of long. At most `bit_count` bits are printed. */
#pragma once

#include "base/buffer.h"
#include "tracefmt/format.h"

/* "00000001,0000000f" */
void bitmap_print_words(struct span bytes, size_t bit_count, struct trace_machine machine,
			struct buffer *out);

/* "0-3,32" */
void bitmap_print_ranges(struct span bytes, size_t bit_count, struct trace_machine machine,
			 struct buffer *out);
