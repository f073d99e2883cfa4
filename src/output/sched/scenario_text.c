#include "output/sched/scenario_text.h"

#include <inttypes.h>

#include "output/sched/columns.h"

void scenario_describe(const struct scenario *scenario, struct buffer *out)
{
	const uint64_t *counts = scenario->counts;

	buffer_printf(out, "nr_run_events:        %" PRIu64 "\n", counts[ACTION_RUN]);
	buffer_printf(out, "nr_sleep_events:      %" PRIu64 "\n", counts[ACTION_PAUSE] + counts[ACTION_WAIT]);
	buffer_printf(out, "nr_wakeup_events:     %" PRIu64 "\n", counts[ACTION_WAKE]);
	VECTOR_FOR_EACH (role, &scenario->roles)
		buffer_printf(out, "task %6td (%20s:%10d), nr_events: %zu\n", role - scenario->roles.items,
			      role->task->comm, role->task->tid, role->actions.count);
	buffer_add_repeated(out, '-', 60);
	buffer_add_char(out, '\n');
}

void performance_describe(uint64_t number, struct performance latest, struct performance sum,
			  struct buffer *out)
{
	buffer_printf(out, "#%-3" PRIu64 ": %0.3f, ravg: %0.2f, cpu: %0.2f / %0.2f\n", number,
		      to_milliseconds(latest.elapsed), to_milliseconds(sum.elapsed / number),
		      to_milliseconds(latest.cpu_time), to_milliseconds(sum.cpu_time / number));
}
