#include <inttypes.h>

#include "output/sched/columns.h"
#include "output/sched/history_text.h"

enum { MOST_CAUSES_FOR_EACH_CPU = 20 };

struct summary {
	struct history *history;
	bool shows_waits;
	uint64_t task_count, switches, run_time;
	struct buffer *out;
};

static void add_heading(const struct summary *summary)
{
	const char *title = "Runtime", *count = "sched-in", *last_unit = "       %";
	const char *columns = "     run-time    min-run     avg-run     max-run  stddev  migrations";

	if (summary->history->options->idle_only) {
		title = "Idle-time";
		count = "sched-out";
		columns = "    idle-time   min-idle    avg-idle    max-idle  stddev  migrations";
	} else if (summary->shows_waits) {
		title = "Wait-time";
		columns = "     run-time      sleep      iowait     preempt       delay";
		last_unit = "       (msec)";
	}
	buffer_printf(summary->out, "\n%s summary\n%*s  parent%11s%s\n", title, HISTORY_NAME_WIDTH, "comm",
		      count, columns);
	buffer_printf(summary->out,
		      "%*s            (count)       (msec)     (msec)      (msec)      (msec)%s\n",
		      HISTORY_NAME_WIDTH, "", last_unit);
	buffer_add_repeated(summary->out, '-', 117);
	buffer_add_char(summary->out, '\n');
}

static void add_three_times(uint64_t first, uint64_t second, uint64_t third, struct buffer *out)
{
	add_milliseconds(out, first, 6);
	add_milliseconds(out, second, 7);
	add_milliseconds(out, third, 7);
}

static void add_task(struct summary *summary, struct sched_task *task)
{
	const struct task_history *kept = history_of(task);
	const struct spread *runs = &kept->runs;
	struct buffer *out = summary->out;
	AUTO_BUFFER name = { 0 };

	history_add_task_name(task, &name);
	display_add_padded(out, buffer_string(&name), HISTORY_NAME_WIDTH);
	buffer_printf(out, "   %5d  %9" PRIu64 " ", task->parent, runs->count);
	add_milliseconds(out, runs->total, 8);
	if (summary->shows_waits) {
		add_three_times(kept->waits[TASK_SLEEPING], kept->waits[TASK_BLOCKED],
				kept->waits[TASK_PREEMPTED] + kept->waits[TASK_YIELDED], out);
		add_milliseconds(out, kept->delay, 7);
	} else {
		add_three_times(runs->least, runs->total / runs->count, runs->most, out);
		buffer_printf(out, "  %5.2f   %5" PRIu64, spread_relative_error(runs), kept->migrations);
	}
	buffer_add_char(out, '\n');
	summary->task_count++;
	summary->switches += runs->count;
	summary->run_time += runs->total;
}

static int compare_tasks(const void *left, const void *right)
{
	const struct sched_task *a = *(struct sched_task *const *)left,
				*b = *(struct sched_task *const *)right;

	return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->number, b->number);
}

static void add_tasks(struct summary *summary, bool have_exited, const char *if_none)
{
	VECTOR(struct sched_task *) tasks = { 0 };

	VECTOR_FOR_EACH (task, &summary->history->tracker.tasks)
		if (!sched_task_is_idle(*task) && (*task)->has_exited == have_exited &&
		    history_of(*task)->runs.count)
			VECTOR_PUSH(&tasks, *task);
	VECTOR_SORT(&tasks, compare_tasks);
	VECTOR_FOR_EACH (task, &tasks)
		add_task(summary, *task);
	if (!tasks.count)
		buffer_add_string(summary->out, if_none);
	VECTOR_DEINIT(&tasks);
}

static void add_idle_times(struct summary *summary, uint64_t duration)
{
	const struct history *history = summary->history;
	const struct number_ranges *chosen = &history->options->cpus;

	buffer_add_string(summary->out, "\nIdle stats:\n");
	for (uint32_t cpu = 0; cpu < history->tracker.cpus.count; cpu++) {
		const struct sched_cpu *state = &history->tracker.cpus.items[cpu];
		struct spread runs = state->idle ? history_of(state->idle)->runs : (struct spread){ 0 };

		if (chosen->count && !number_ranges_contain(chosen, cpu))
			continue;
		if (!state->current && !state->idle) {
			buffer_printf(summary->out, "    CPU %2u had no context switch\n", cpu);
			continue;
		}
		summary->switches += runs.count;
		buffer_printf(summary->out, "    CPU %2u idle for ", cpu);
		add_milliseconds(summary->out, runs.total, 6);
		buffer_printf(summary->out, " msec  (%6.2f%%)\n",
			      duration ? 100.0 * (double)runs.total / (double)duration : 0);
	}
}

static int compare_causes(const void *left, const void *right)
{
	const struct idle_cause *a = *(struct idle_cause *const *)left,
				*b = *(struct idle_cause *const *)right;

	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	return a->time != b->time ? COMPARE(b->time, a->time) : strcmp(a->stack, b->stack);
}

static void add_idle_causes(struct history *history, struct buffer *out)
{
	uint32_t cpu = NO_CPU, shown = 0;

	VECTOR_SORT(&history->idle_causes, compare_causes);
	buffer_add_string(out, "\nIdle stats by callchain:\n");
	VECTOR_FOR_EACH (place, &history->idle_causes) {
		const struct idle_cause *cause = *place;

		if (!cause->count)
			continue;
		if (cause->cpu != cpu) {
			buffer_printf(out, "%s  CPU %2u:", shown ? "\n" : "", cpu = cause->cpu);
			add_milliseconds(out, history_of(history->tracker.cpus.items[cpu].idle)->runs.total,
					 6);
			buffer_add_string(
				out,
				" msec\n  Idle time (msec)     Count  Callchains\n  ----------------  --------  ");
			buffer_add_repeated(out, '-', 50);
			buffer_add_char(out, '\n');
			shown = 0;
		}
		if (shown++ >= MOST_CAUSES_FOR_EACH_CPU)
			continue;
		add_milliseconds(out, cause->time, 14);
		buffer_printf(out, "%9" PRIu64 "  %s\n", cause->count, cause->stack);
	}
	buffer_add_char(out, '\n');
}

void history_summary_print(struct history *history, bool shows_state, struct buffer *out)
{
	const struct history_options *options = history->options;
	struct summary summary = { history, shows_state && !options->idle_only, .out = out };
	uint64_t duration = time_between(history->first_time, history->last_time);

	add_heading(&summary);
	add_tasks(&summary, false, "<no still running tasks>\n");
	buffer_add_string(out, "\nTerminated tasks:\n");
	add_tasks(&summary, true, "<no terminated tasks>\n");
	/* With these, we have not seen or not counted the idle tasks. */
	if (!options->pids.count && !options->tids.count && !history->tracker.saw_half_switch)
		add_idle_times(&summary, duration);
	if (options->idle_only && options->wants_stacks)
		add_idle_causes(history, out);
	buffer_printf(out, "\n    Total number of unique tasks: %" PRIu64 "\n", summary.task_count);
	buffer_printf(out, "Total number of context switches: %" PRIu64 "\n", summary.switches);
	buffer_add_string(out, "           Total run time (msec): ");
	add_milliseconds(out, summary.run_time, 2);
	buffer_add_string(out, "\n    Total scheduling time (msec): ");
	add_milliseconds(out, duration, 2);
	buffer_printf(out, " (x %zu)\n", history->tracker.cpus.count);
}
