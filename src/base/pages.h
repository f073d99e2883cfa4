/* Memory for tables that are searched before they are filled. */
#pragma once

#include <string.h>

#include "base/memory.h"

/*
 * Zeroed, and written to at once. A page from calloc that is read first faults twice, and the second
 * fault interrupts every other thread to withdraw the kernel's shared page of zeros.
 */
static inline void *allocate_touched(size_t size)
{
	return memset(allocate_to_fill(size), 0, size);
}
