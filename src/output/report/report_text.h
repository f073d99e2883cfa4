/* The lines that `report` prints around its tables. */
#pragma once

#include "analysis/histogram/histogram.h"

/* What precedes all tables: each key that a filter leaves one value, and the lost samples. */
void report_add_preamble(struct buffer *out, const struct layout *layout, const struct filter *filter,
			 uint64_t lost_samples);

/* The name of a histogram's event or group, escaped. */
void report_add_event_name(struct buffer *out, const struct histogram *histogram);

/* "# Samples: ..." and the total. `times` is the text of --time, or NULL. */
void report_add_summary(struct buffer *out, const struct histogram *histogram, enum ledger_mode mode,
			const char *times);
