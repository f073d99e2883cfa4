/* Event names from libpfm4. The library is loaded at the first use, and need not be installed. */
#pragma once

#include "events/entries.h"

struct libpfm;

/* `is_known` stays false if the name is not libpfm4's; a wrong unit mask or attribute is an error. */
MUST_USE struct error *libpfm_encode(struct event_catalog *catalog, const char *name,
				     struct perf_event_attr *attribute, bool *is_known);

/* The events of the PMUs that libpfm4 finds in this machine. */
void libpfm_list(struct event_catalog *catalog, struct event_entries *out);

/* Takes NULL. */
void libpfm_destroy(struct libpfm *library);
