/*
 * The section of a recording that describes its tracepoints, in trace-cmd's layout (version 0.6):
 *
 *   magic, "tracing", version, byte order, size of long, page size
 *   "header_page", text; "header_event", text
 *   count of ftrace's own formats, texts
 *   count of systems; for each its name, count of formats, texts
 *   kallsyms (empty), printk_formats, saved_cmdlines
 */
#pragma once

#include "base/buffer.h"

#define TRACING_DATA_MAGIC "\027\010\104tracing"

struct tracepoint_reference {
	uint64_t id; /* the attribute's `config` */
	/* "SYSTEM:NAME" if it is known. If it is NULL or wrong, all of tracefs is searched for the id. */
	const char *name;
};

/*
 * Appends the section for some of the running kernel's tracepoints, which may repeat. It is not
 * padded. Call it while the tracepoints exist: a probe's format goes with the probe.
 */
MUST_USE struct error *tracing_data_build(const struct tracepoint_reference *tracepoints, size_t count,
					  struct buffer *out);
