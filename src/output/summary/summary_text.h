#pragma once

#include "analysis/summary/summary.h"

/* Tables for a person. "~" marks an estimate and "-" what the recording does not tell. */
void summary_text_write(const struct summary *summary, struct buffer *out);
