/* The text of addresses. A frame is formatted once, and copied afterwards. */
#pragma once

#include "base/last_list.h"
#include "output/script/style.h"

/* "main+0x1a" or "[unknown]" */
void frame_print_symbol(const struct frame *frame, bool with_offset, struct buffer *out);

/* "(/usr/bin/ls)" or "([unknown])" */
void frame_print_binary(const struct script_style *style, const struct frame *frame, uint64_t fields,
			struct buffer *out);

enum { RECENT_STACKS = 8 };

/* The stacks that threads had last in a batch's text. The next mostly ends with the same lines. */
struct recent_stacks {
	struct recent_stack {
		uint64_t form; /* 0 if there is none */
		size_t end; /* of its text in the buffer */
		struct last_list frames;
		/* Of the lines of its outermost frame, its outermost two, and so on. */
		VECTOR(size_t) lengths;
	} slots[RECENT_STACKS];
};

/* Call it whenever the buffer starts over. */
void recent_stacks_forget(struct recent_stacks *recent);
void recent_stacks_deinit(struct recent_stacks *recent);

/* The sample's address on the same line, or its stack on lines of its own. For `work` only. */
void frames_print(const struct script_style *style, struct recent_stacks *recent, const struct item *item,
		  struct buffer *out);
