/* What `brisk probe` prints. */
#pragma once

#include "probe/registry.h"
#include "probe/sites.h"

/* The events that were added, with a command that records one. */
void probe_text_add_added(struct buffer *out, const struct probe_plan *plan, bool is_dry_run);

/* The lines that the kernel is given. */
void probe_text_add_commands(struct buffer *out, const struct probe_plan *plan);

/* The same as lines of a boot configuration. Fails for a probe in a program. */
MUST_USE struct error *probe_text_add_boot_lines(struct buffer *out, const struct probe_plan *plan);

/* The probes that the filter accepts by GROUP:NAME or NAME, with their places in the source if known. */
void probe_text_add_installed(struct buffer *out, const struct installed_probes *probes, const char *filter,
			      const struct probe_options *options);

/* Source text, with numbers on the lines that take a probe. */
MUST_USE struct error *probe_text_add_lines(struct buffer *out, struct probe_target *target,
					    const struct line_listing *listing);

/* The variables that a probe at the site can fetch and the filter accepts. */
void probe_text_add_variables(struct buffer *out, struct probe_target *target, struct probe_site *site,
			      const char *filter, bool with_globals, bool with_ranges);
