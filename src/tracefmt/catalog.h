/* The tracepoint formats of one recording. It never changes once it is read, so any thread may use it. */
#pragma once

#include "perfdata/recording.h"
#include "tracefmt/format.h"

struct trace_catalog {
	VECTOR(const struct trace_format *) formats; /* in the section's order */
	uint32_t page_size; /* of the recorded machine */

	/* The rest is private to src/tracefmt. */
	struct hash_table formats_by_id, strings_by_address;
	struct arena arena;
};

/*
 * Parses a tracing-data section into a zeroed catalog. An empty section gives an empty catalog. A
 * single format that is malformed is left out, with a note. Deinitialise the catalog also on error.
 */
MUST_USE struct error *trace_catalog_parse(struct trace_catalog *catalog, struct span section,
					   struct notes *notes);

/* The same for a recording's section, if it has one. */
MUST_USE struct error *trace_catalog_read(struct trace_catalog *catalog, const struct recording *recording,
					  struct notes *notes);

void trace_catalog_deinit(struct trace_catalog *catalog);

#define AUTO_TRACE_CATALOG CLEANUP(trace_catalog_deinit) struct trace_catalog

/* NULL if the event is no tracepoint, or its format was not recorded. */
static inline const struct trace_format *trace_catalog_format_of(const struct trace_catalog *catalog,
								 const struct event *event)
{
	if (event->attribute.type != PERF_TYPE_TRACEPOINT)
		return NULL;
	return hash_table_get(&catalog->formats_by_id, event->attribute.config);
}

/* The constant string that the kernel has at an address, or NULL. */
const char *trace_catalog_string_at(const struct trace_catalog *catalog, uint64_t address);

/* Gives tracepoints that the recording leaves unnamed the names of their formats. */
void recording_name_tracepoints(struct recording *recording);
