#include "output/kernel/work_text.h"

#include <inttypes.h>

#include "base/escape.h"
#include "output/kernel/decimals.h"

enum { LABEL_WIDTH = 30, RULE_WIDTH = 128, BAR_WIDTH = 30 };

static void add_label(struct buffer *out, const char *label)
{
	size_t start = out->size;

	escape_terminal(out, label, pooled_length(label));
	buffer_add_repeated(out, ' ', LABEL_WIDTH - display_cut(out, start, LABEL_WIDTH - 1));
}

static void add_rule(struct buffer *out)
{
	buffer_add_char(out, ' ');
	buffer_add_repeated(out, '-', RULE_WIDTH);
	buffer_add_char(out, '\n');
}

static void add_work(const struct work *work, bool is_delay, struct buffer *out)
{
	const uint64_t *figures = work->figures;
	double first = to_milliseconds(figures[WORK_TOTAL]) / (is_delay ? (double)figures[WORK_COUNT] : 1);

	buffer_add_string(out, "  ");
	add_label(out, work->label);
	buffer_printf(out, " | %04" PRIu64 " | %10.3f ms | %9" PRIu64 " | %10.3f ms | ", figures[WORK_CPU],
		      first, figures[WORK_COUNT], to_milliseconds(figures[WORK_LONGEST]));
	add_timestamp(out, work->longest_start, 17);
	buffer_add_string(out, " s | ");
	add_timestamp(out, work->longest_start + figures[WORK_LONGEST], 17);
	buffer_add_string(out, " s |\n");
}

static void add_summary(const struct works *works, struct buffer *out)
{
	uint64_t count = 0, runtime = 0, span = works_span(works);

	VECTOR_FOR_EACH (work, &works->rows) {
		count += (*work)->figures[WORK_COUNT];
		runtime += (*work)->figures[WORK_TOTAL];
	}
	buffer_printf(out, "  Total count            : %9" PRIu64 "\n", count);
	buffer_printf(out, "  Total runtime   (msec) : %9.3f (%.3f%% load average)\n",
		      to_milliseconds(runtime), span ? 100.0 * (double)runtime / (double)span : 0);
	buffer_printf(out, "  Total time span (msec) : %9.3f\n", to_milliseconds(span));
	add_rule(out);
}

void works_print(const struct works *works, bool with_summary, uint64_t records, struct buffer *out)
{
	const uint64_t *skipped = works->skipped;
	uint64_t all_skipped = skipped[WORK_RAISED] + skipped[WORK_ENTERS] + skipped[WORK_EXITS];
	bool is_delay = works->options->measures_delays;

	buffer_printf(
		out, "\n  %-*s | Cpu  | %s\n", LABEL_WIDTH, "Kwork Name",
		is_delay ?
			"Avg delay     | Count     | Max delay     | Max delay start     | Max delay end       |" :
			"Total Runtime | Count     | Max runtime   | Max runtime start   | Max runtime end     |");
	add_rule(out);
	VECTOR_FOR_EACH (work, &works->rows)
		add_work(*work, is_delay, out);
	add_rule(out);
	if (with_summary)
		add_summary(works, out);
	if (all_skipped)
		buffer_printf(out,
			      "  INFO: %.3f%% skipped events (%" PRIu64 " including %" PRIu64
			      " raise, %" PRIu64 " entry, %" PRIu64 " exit)\n",
			      100.0 * (double)all_skipped / (double)records, all_skipped,
			      skipped[WORK_RAISED], skipped[WORK_ENTERS], skipped[WORK_EXITS]);
	buffer_add_char(out, '\n');
}

void work_runs_begin(struct buffer *out)
{
	buffer_add_string(
		out,
		" Runtime start      Runtime end        Cpu     Kwork name                      Runtime     Delaytime \n"
		"                                               (TYPE)NAME:NUM                  (msec)      (msec)    \n"
		" -----------------  -----------------  ------  ------------------------------  ----------  ----------\n");
}

void work_run_print(const struct work_run *run, struct buffer *out)
{
	struct buffer *middle = &run->work->text;

	if (UNLIKELY(!middle->size)) {
		buffer_printf(middle, "  [%04" PRIu64 "]  ", run->work->figures[WORK_CPU]);
		add_label(middle, run->work->label);
	}
	add_timestamp(out, run->start, 18);
	add_timestamp(out, run->end, 19);
	buffer_add(out, middle->data, middle->size);
	add_three_decimals(out, to_milliseconds(run->end - run->start), 12);
	if (run->has_delay)
		add_three_decimals(out, to_milliseconds(run->delay), 12);
	else
		buffer_add_string(out, "            ");
	if (run->stack.size) {
		buffer_add_string(out, "   ");
		escape_terminal(out, run->stack.data, run->stack.size);
		buffer_add_char(out, '\n');
	} else {
		buffer_add_string(out, " \n");
	}
}

static double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void add_cpus(const struct usage *usage, struct buffer *out)
{
	struct usage_cpu all = { 0 };
	size_t count = 0;

	VECTOR_FOR_EACH (cpu, &usage->cpus) {
		count += cpu->total != 0;
		all.total += cpu->total;
		all.idle += cpu->idle;
		for (size_t i = 0; i < COUNT_OF(all.in_interrupts); i++)
			all.in_interrupts[i] += cpu->in_interrupts[i];
	}
	buffer_printf(out, "\nTotal  : %10.3f ms, %zu cpus\n", to_milliseconds(all.total), count);
	buffer_printf(out, "%%Cpu(s): %6.2f%% id, %6.2f%% hi, %6.2f%% si\n", percent_of(all.idle, all.total),
		      percent_of(all.in_interrupts[WORK_INTERRUPT], all.total),
		      percent_of(all.in_interrupts[WORK_SOFT_INTERRUPT], all.total));
	VECTOR_FOR_EACH (cpu, &usage->cpus) {
		size_t filled = MINIMUM(cpu->load, (uint64_t)WHOLE_CPU) * BAR_WIDTH / WHOLE_CPU;

		if (!cpu->total)
			continue;
		buffer_printf(out, "%%Cpu%-4td[", cpu - usage->cpus.items);
		buffer_add_repeated(out, '|', filled);
		buffer_add_repeated(out, ' ', BAR_WIDTH - filled);
		buffer_printf(out, " %6.2f%%]\n", percent_of(cpu->load, WHOLE_CPU));
	}
}

void usage_print(const struct usage *usage, struct buffer *out)
{
	add_cpus(usage, out);
	buffer_add_string(out, "\n      PID    %CPU           RUNTIME  COMMAND         \n"
			       "  ----------------------------------------------------\n");
	VECTOR_FOR_EACH (task, &usage->tasks) {
		const uint64_t *figures = (*task)->figures;

		buffer_printf(out, "  %7" PRIu64 "  %6.2f  %13.3f ms  ", figures[USAGE_TID],
			      percent_of(figures[USAGE_SHARE], WHOLE_CPU),
			      to_milliseconds(figures[USAGE_RUNTIME]));
		display_add_padded(out, (*task)->comm, -16);
		buffer_add_char(out, '\n');
	}
	buffer_add_char(out, '\n');
}
