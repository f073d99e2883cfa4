#pragma once

#include "analysis/summary/summary.h"

/* One JSON object, as docs/summary.md specifies. */
void summary_json_write(const struct summary *summary, bool with_intervals, struct buffer *out);
