/* The text of `sched stats`. */
#pragma once

#include "perfdata/schedstat.h"

/* The mean of all CPUs, and then each. `explains` puts a counter's meaning in place of its name. */
void schedstat_add_report(struct buffer *out, const struct schedstat *stats, bool explains);

/* The means of two runs, side by side. They must be of one version. */
void schedstat_add_comparison(struct buffer *out, const struct schedstat *first,
			      const struct schedstat *second, bool explains);
