#pragma once

#include "analysis/kernel/usage.h"

/* `records` is the count of all the recording's records, against which skipped events are measured. */
void works_print(const struct works *works, bool with_summary, uint64_t records, struct buffer *out);

void work_runs_begin(struct buffer *out);
void work_run_print(const struct work_run *run, struct buffer *out);

void usage_print(const struct usage *usage, struct buffer *out);
