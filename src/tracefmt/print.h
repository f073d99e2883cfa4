/* The text of a tracepoint's sample, as its print format describes it. */
#pragma once

#include "base/buffer.h"
#include "tracefmt/catalog.h"

struct trace_printer {
	const struct trace_catalog *catalog;
	/* For %pS and its kin: the kernel function at an address and the offset in it, or NULL. Optional. */
	const char *(*find_symbol)(void *context, uint64_t address, uint64_t *offset);
	void *context;
	bool prefers_short_forms; /* "sh:6371 [120] S ==> cc1:6372 [120]" */
};

/* Appends the text. If the print format could not be compiled, that is a mark and the raw fields. */
void trace_print(const struct trace_printer *printer, const struct trace_format *format, struct span raw,
		 struct buffer *out);

/* Appends a field's value without the print format's help. */
void trace_print_raw_field(const struct trace_field *field, struct span raw, struct buffer *out);

/*
 * Appends the words that the print format makes of a field, such as a task's state or the reason for
 * a guest's exit. Returns false if it makes none.
 */
bool trace_print_field_name(const struct trace_printer *printer, const struct trace_format *format,
			    const struct trace_field *field, struct span raw, struct buffer *out);
