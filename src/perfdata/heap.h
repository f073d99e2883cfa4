/*
 * The events of `record --heap`. A sample is a block of memory, with the thread and the stack that allocated it.
 * Its address is the block's, its weight the block's size, and its period the bytes that it stands for.
 */
#pragma once

#include "base/text.h"

#define HEAP_ALLOCATED_EVENT_NAME "heap-allocated"
#define HEAP_PEAK_EVENT_NAME \
	"heap-peak" /* live when its process had the most; stored at that process's end */
#define HEAP_LEAKED_EVENT_NAME "heap-leaked" /* live at its process's end */
#define HEAP_FREED_EVENT_NAME "heap-freed"

enum heap_kind { HEAP_ALLOCATED, HEAP_PEAK, HEAP_LEAKED, HEAP_FREED, HEAP_KINDS, NO_HEAP_KIND = HEAP_KINDS };

static inline const char *heap_event_name(enum heap_kind kind)
{
	static const char *const names[] = { HEAP_ALLOCATED_EVENT_NAME, HEAP_PEAK_EVENT_NAME,
					     HEAP_LEAKED_EVENT_NAME, HEAP_FREED_EVENT_NAME };

	return names[kind];
}

static inline enum heap_kind heap_kind_of(const char *event_name)
{
	for (enum heap_kind kind = 0; event_name && kind < HEAP_KINDS; kind++)
		if (text_equal(event_name, heap_event_name(kind)))
			return kind;
	return NO_HEAP_KIND;
}

static inline bool event_name_is_bytes(const char *name)
{
	return heap_kind_of(name) != NO_HEAP_KIND;
}
