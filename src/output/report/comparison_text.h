/* A comparison as the table of `perf diff`. */
#pragma once

#include "analysis/comparison/comparison.h"
#include "output/report/table.h"

struct comparison_text_options {
	struct table_style style;
	bool shows_periods, shows_formulas, shows_noise;
};

/* `names` has one for each run. Appends to `out`, which it flushes to the sink as it fills. */
MUST_USE struct error *comparison_text_write(const struct comparison *comparison, const char *const *names,
					     const struct comparison_text_options *options,
					     struct buffer *out, struct sink *sink);
