#pragma once

#include "replay/resolver.h"

/* The kernel function at an address and the offset in it, or NULL: a trace_printer's find_symbol. */
static inline const char *item_find_kernel_symbol(void *working_item, uint64_t address, uint64_t *offset)
{
	const struct item *item = working_item;
	const struct frame *frame =
		resolver_frame(item->resolver, item->thread, address, PERF_RECORD_MISC_KERNEL);

	if (frame->symbol)
		*offset = frame->offset - frame->symbol->start;
	return frame->name;
}
