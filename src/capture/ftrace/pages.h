/* The pages of the tracer's ring buffer, as the running kernel lays them out. */
#pragma once

#include "tracefmt/format.h"

/* The record that function_graph writes when a call returns. */
struct return_format {
	uint64_t id;
	const struct trace_field *type, *function, *call_time, *return_time;
	struct arena arena;
};

/* Deinitialise the arena also on error. */
MUST_USE struct error *return_format_read(struct return_format *format, const char *root);

/* Gives each such record of the page to `add_call`. */
void page_add_calls(struct span page, const struct return_format *format,
		    void (*add_call)(void *context, uint64_t function, uint64_t nanoseconds), void *context);
