/* Measures the totals of a recording: exact counts and times, for the run and for each thread. */
#pragma once

#include <sys/resource.h>

#include "capture/record/plan.h"

struct meter;

/* Rows of totals are appended to `rows`. `command` is the workload's pid if the events follow it, or 0. */
struct meter *meter_create(const struct plan *plan, pid_t command, struct buffer *rows);
void meter_destroy(struct meter *meter);

/* The rows that begin a file. At the first call, measuring begins too. */
void meter_begin_file(struct meter *meter);

/* Takes any record but a sample. */
void meter_take(struct meter *meter, const struct record *record);

/* Call at every tick. It measures at fewer of them if that would take a notable share of a CPU. */
void meter_tick(struct meter *meter, uint64_t tick_number);

/* Measures everything now. */
void meter_measure(struct meter *meter);

/* Time and counts while paused are left out. */
void meter_pause(struct meter *meter, bool is_paused);

/* After the last meter_measure and the last records: shares out the counts that no thread has sent. */
void meter_finish(struct meter *meter);

/* Adds the reaped command's resource usage, if that covers exactly what was measured. */
void meter_add_usage(struct meter *meter, const struct rusage *usage);
