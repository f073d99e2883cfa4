/* Records for what was there before the recording began, made from /proc and /sys. Their time is 0. */
#pragma once

#include "capture/record/plan.h"
#include "perfdata/write/records.h"

/* What ends each of these records. */
struct trailer running_state_trailer(const struct plan *plan);

/* ID_INDEX, THREAD_MAP and CPU_MAP. `command` is the workload's pid if the events follow it, or 0. */
void running_state_put_maps(struct buffer *out, const struct plan *plan, pid_t command);

/* FORK and COMM for each thread of the process, and MMAP2 for its mappings. Nothing if it has ended. */
void running_state_put_process(struct buffer *out, const struct plan *plan, pid_t pid);

/* CGROUP for every cgroup. */
void running_state_put_cgroups(struct buffer *out, const struct plan *plan);
