/* The probes that the running kernel has, in tracefs's kprobe_events and uprobe_events. */
#pragma once

#include "probe/plan.h"

/* One line of those files. An event with several places has several. */
struct installed_probe {
	const char *tracepoint; /* GROUP:NAME */
	const char *place; /* as the kernel shows it */
	const char *argument_names; /* each after a space */
	bool is_kernel, is_return;
};

/* A zeroed list is empty. */
struct installed_probes {
	struct installed_probe *items;
	size_t count, capacity;
	struct arena arena;
};

/* `root` is from tracefs_find. The probes are sorted by name. */
MUST_USE struct error *installed_probes_read(struct installed_probes *probes, const char *root);
void installed_probes_deinit(struct installed_probes *probes);

#define AUTO_INSTALLED_PROBES CLEANUP(installed_probes_deinit) struct installed_probes

/* Whether a filter (filter.h) accepts its GROUP:NAME or its NAME. */
bool installed_probe_matches(const struct installed_probe *probe, const char *filter);

/* Opens the file that takes commands for probes in the kernel, or in programs. */
MUST_USE struct error *probe_registry_open(const char *root, bool is_kernel, int *descriptor);

/* Adds the event at all its places, or at none. Its name must be free: the kernel would join the two. */
MUST_USE struct error *probe_registry_add(const char *root, const struct probe_event *event);

MUST_USE struct error *probe_registry_remove(const char *root, bool is_kernel, const char *tracepoint);

/*
 * Adds all the plan's events, or none. Where a name is taken, the event gets a suffix if `renames`, and
 * otherwise that is an error. A wildcard's match that the kernel refuses is noted, and loses its places.
 */
MUST_USE struct error *probe_registry_add_plan(const char *root, struct probe_plan *plan, bool renames,
					       bool is_dry_run);
