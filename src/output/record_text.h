#pragma once

#include "base/buffer.h"
#include "perfdata/format.h"

/* Appends "PERF_RECORD_COMM: ls:12/12" and the like, with its newline. Not for samples. */
void record_text_print(const struct record *record, struct buffer *out);
