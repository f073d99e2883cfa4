/*
 * Probes that last only as long as this process.
 *
 * The kernel's uprobe PMU would remove them by itself, but its events cannot be inherited: the kernel
 * looks for the file's name in the memory of the thread that forks, and fails that fork. They have no
 * arguments either. So these are ordinary events in tracefs, and a small detached process, the janitor,
 * removes them when this one ends, however it ends. If the janitor is killed too, the next use sweeps up.
 */
#pragma once

#include "probe/plan.h"

struct temporary_probes;

/* Adds a probe in a program, and gives its tracepoint's id. `*probes` starts as NULL. */
MUST_USE struct error *temporary_probes_add(struct temporary_probes **probes, const struct probe_event *event,
					    uint64_t *id);

/* Removes them. Those that are still open are left to the janitor. Takes NULL. */
void temporary_probes_destroy(struct temporary_probes *probes);
