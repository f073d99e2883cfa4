#include "output/export/frame_memo.h"

struct frame_memo {
	size_t length;
	char text[];
};

void frame_memo_print(const struct item *item, struct frame *frame, frame_formatter *format,
		      struct buffer *out)
{
	struct frame_memo *memo = frame->memo;
	size_t start = out->size;

	if (LIKELY(memo)) {
		buffer_add(out, memo->text, memo->length);
		return;
	}
	format(frame, out);
	memo = frame->memo = arena_allocate(item->cache_arena, sizeof(*memo) + out->size - start);
	memo->length = out->size - start;
	memcpy(memo->text, buffer_string(out) + start, memo->length);
}
