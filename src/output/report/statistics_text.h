/* The tables of counts that `report` can add: --stats and -T. */
#pragma once

#include "analysis/event_statistics.h"
#include "analysis/thread_counters.h"
#include "replay/replay.h"

void statistics_add_records(struct buffer *out, const struct recording *recording,
			    const struct replay_totals *totals, const struct event_statistics *by_event,
			    bool skips_empty);

/* One line for each thread, or with `is_raw` one for each thread and event. */
void statistics_add_threads(struct buffer *out, const struct thread_counters *counters, bool is_raw);
