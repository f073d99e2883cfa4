#include "output/sched/stats_text.h"

#include <inttypes.h>

enum { RULE_WIDTH = 100, NAME_WIDTH = 65, MOST_RUNS = 2, MOST_LEVELS = 64 };

struct counter {
	const char *name, *meaning;
	int whole; /* the index of the counter that it is a share of, or 0 */
	bool has_interval; /* the mean time between two is shown */
	unsigned from_version, until_version; /* or 0 */
};

static const struct counter cpu_counters[SCHEDSTAT_CPU_VALUES] = {
	{ "yld_count", "calls of sched_yield()" },
	{ "array_exp", "unused, and always 0" },
	{ "sched_count", "calls of schedule()" },
	{ "sched_goidle", "those that left the CPU idle", 2 },
	{ "ttwu_count", "wake-ups that this CPU made" },
	{ "ttwu_local", "those of a task on this CPU", 4 },
	{ "rq_cpu_time", "nanoseconds that tasks ran" },
	{ "run_delay", "nanoseconds that tasks waited to run", 6 },
	{ "pcount", "time slices" },
};

/* A domain has these three times, once for each state that the CPU balances in. */
static const struct counter balance_counters[] = {
	{ "lb_count", "attempts to balance the load", .has_interval = true },
	{ "lb_balanced", "those that found it balanced", .has_interval = true },
	{ "lb_failed", "those that could move no task", .has_interval = true },
	{ "lb_imbalance", "sum of the imbalances", .until_version = 16 },
	{ "lb_imbalance_load", "sum of the imbalances in load", .from_version = 17 },
	{ "lb_imbalance_util", "sum of the imbalances in utilisation", .from_version = 17 },
	{ "lb_imbalance_task", "sum of the imbalances in tasks", .from_version = 17 },
	{ "lb_imbalance_misfit", "sum of the imbalances in tasks too large for a CPU", .from_version = 17 },
	{ "lb_gained", "tasks pulled" },
	{ "lb_hot_gained", "those that were still in a cache" },
	{ "lb_nobusyq", "attempts that found no busier queue", .has_interval = true },
	{ "lb_nobusyg", "attempts that found no busier group", .has_interval = true },
};

static const struct {
	const char *title;
	struct counter counters[3];
} other_categories[] = {
	{ "Category active_load_balance()",
	  { { "alb_count", "attempts to push a running task away" },
	    { "alb_failed", "those that failed" },
	    { "alb_pushed", "tasks pushed" } } },
	{ "Category sched_balance_exec()",
	  { { "sbe_count", "unused" }, { "sbe_balanced", "unused" }, { "sbe_pushed", "unused" } } },
	{ "Category sched_balance_fork()",
	  { { "sbf_count", "unused" }, { "sbf_balanced", "unused" }, { "sbf_pushed", "unused" } } },
	{ "Wakeup Info",
	  { { "ttwu_wake_remote", "wake-ups of a task on another CPU of the domain" },
	    { "ttwu_move_affine", "those that moved it to the waker's CPU" },
	    { "ttwu_move_balance", "those that moved it for balance" } } },
};

struct printer {
	struct buffer *out;
	bool explains;
	size_t count; /* of the runs: 1 or 2 */
	const struct schedstat *runs[MOST_RUNS];
	const uint64_t *values[MOST_RUNS]; /* of the line that is being printed */
};

static double ratio(double part, double whole)
{
	return whole ? part / whole : 0;
}

static void add_rule(struct buffer *out, const char *title)
{
	size_t dashes = RULE_WIDTH - (title ? strlen(title) + strlen(" <> ") : 0);

	buffer_add_repeated(out, '-', dashes / 2);
	if (title)
		buffer_printf(out, " <%s> ", title);
	buffer_add_repeated(out, '-', dashes - dashes / 2);
	buffer_add_char(out, '\n');
}

static void add_values(const struct printer *printer, const char *name, const double *values, int decimals)
{
	buffer_printf(printer->out, "%-*s: %11.*f", NAME_WIDTH, name, decimals, values[0]);
	if (printer->count > 1)
		buffer_printf(printer->out, ",%11.*f  | %8.2f%% |", decimals, values[1],
			      100 * ratio(values[1] - values[0], values[0]));
}

static void add_counter(const struct printer *printer, const struct counter *counter, const char *state,
			size_t index)
{
	AUTO_FREE char *name = printer->explains ?
				       copy_string(counter->meaning) :
				       format_string("%s%s%s", state, *state ? "_" : "", counter->name);
	double values[MOST_RUNS] = { 0 };
	struct buffer *out = printer->out;

	for (size_t run = 0; run < printer->count; run++)
		values[run] = (double)printer->values[run][index];
	add_values(printer, name, values, 0);
	for (size_t run = 0; counter->whole && run < printer->count; run++)
		buffer_printf(out, "%s%9.2f%%%s", run ? ", " : "  (",
			      100 * ratio(values[run], (double)printer->values[run][counter->whole]),
			      run + 1 == printer->count ? " )" : "");
	for (size_t run = 0; counter->has_interval && run < printer->count; run++)
		buffer_printf(out, "%s%11.2f%s", run ? ", " : "  $ ",
			      ratio((double)printer->runs[run]->jiffies, values[run]),
			      run + 1 == printer->count ? " $" : "");
	buffer_add_char(out, '\n');
}

/* The state's counters lie from `first` to before `end`. */
static void add_successes(const struct printer *printer, const char *state, size_t first, size_t end)
{
	enum { GAINED_FROM_END = 4 };
	AUTO_FREE char *successes_name = format_string(
		printer->explains ? "*attempts that moved tasks while %s" : "*%s_lb_success_count", state);
	AUTO_FREE char *pulled_name = format_string(
		printer->explains ? "*tasks pulled in each of those while %s" : "*%s_lb_avg_pulled", state);
	double successes[MOST_RUNS] = { 0 }, pulled[MOST_RUNS] = { 0 };

	for (size_t run = 0; run < printer->count; run++) {
		const uint64_t *values = printer->values[run];

		successes[run] = MAXIMUM(
			(double)values[first] - (double)values[first + 1] - (double)values[first + 2], 0.0);
		pulled[run] = ratio((double)values[end - GAINED_FROM_END], successes[run]);
	}
	add_values(printer, successes_name, successes, 0);
	buffer_add_char(printer->out, '\n');
	add_values(printer, pulled_name, pulled, 2);
	buffer_add_char(printer->out, '\n');
}

static void add_domain(const struct printer *printer)
{
	unsigned version = printer->runs[0]->version;
	const char *const states[] = { version < 16 ? "idle" : "busy", version < 16 ? "busy" : "idle",
				       "newidle" };
	size_t index = 0;

	for (size_t i = 0; i < COUNT_OF(states); i++) {
		AUTO_FREE char *title = format_string("Category %s", states[i]);
		size_t first = index;

		add_rule(printer->out, title);
		for (const struct counter *counter = balance_counters;
		     counter < balance_counters + COUNT_OF(balance_counters); counter++)
			if (version >= counter->from_version &&
			    version <= (counter->until_version ?: version))
				add_counter(printer, counter, states[i], index++);
		add_successes(printer, states[i], first, index);
	}
	for (size_t i = 0; i < COUNT_OF(other_categories); i++) {
		add_rule(printer->out, other_categories[i].title);
		for (size_t j = 0; j < COUNT_OF(other_categories[i].counters); j++)
			add_counter(printer, &other_categories[i].counters[j], "", index++);
	}
}

static void add_line(const struct printer *printer, const struct schedstat_line *line, bool is_mean)
{
	static const char *const titles[2][MOST_RUNS] = {
		{ "        COUNT   PCT_CHANGE",
		  "       COUNT1      COUNT2   PCT_CHANGE    PCT_CHANGE1 PCT_CHANGE2" },
		{ "        COUNT    AVG_JIFFIES",
		  "       COUNT1      COUNT2   PCT_CHANGE     AVG_JIFFIES1 AVG_JIFFIES2" },
	};
	bool is_domain = line->domain != NO_DOMAIN;
	struct buffer *out = printer->out;

	buffer_printf(out, is_mean ? "CPU: <ALL CPUS SUMMARY>" : "CPU: %" PRIu32, line->cpu);
	if (is_domain && line->name)
		buffer_printf(out, " | DOMAIN: %s", line->name);
	else if (is_domain)
		buffer_printf(out, " | DOMAIN: %d", line->domain);
	if (is_domain && !is_mean)
		buffer_printf(out, " | DOMAIN_CPUS: %s", line->cpus ?: "?");
	buffer_add_char(out, '\n');
	add_rule(out, NULL);
	buffer_printf(out, "%-*s%s\n", NAME_WIDTH, "DESC", titles[is_domain][printer->count - 1]);
	if (is_domain)
		add_domain(printer);
	else
		add_rule(out, NULL);
	for (size_t i = 0; !is_domain && i < COUNT_OF(cpu_counters); i++)
		add_counter(printer, &cpu_counters[i], "", i);
	add_rule(out, NULL);
}

/* A hybrid processor's small cores lack the lowest domain, so names tell more than numbers. */
static bool is_same_level(const struct schedstat_line *a, const struct schedstat_line *b)
{
	return a->name && b->name ? text_equal(a->name, b->name) : a->domain == b->domain;
}

/* Returns false if no CPU has a line of that level. */
static bool find_mean(const struct schedstat *stats, const struct schedstat_line *level, uint64_t *mean)
{
	uint64_t count = 0;

	memset(mean, 0, sizeof(level->values));
	VECTOR_FOR_EACH (line, &stats->lines) {
		if (!is_same_level(line, level))
			continue;
		count++;
		for (size_t i = 0; i < SCHEDSTAT_MOST_VALUES; i++)
			mean[i] += line->values[i];
	}
	for (size_t i = 0; count && i < SCHEDSTAT_MOST_VALUES; i++)
		mean[i] /= count;
	return count;
}

static void add_means(struct printer printer)
{
	const struct schedstat_line *levels[MOST_LEVELS];
	uint64_t means[MOST_RUNS][SCHEDSTAT_MOST_VALUES];
	size_t count = 0;

	VECTOR_FOR_EACH (line, &printer.runs[0]->lines) {
		bool is_shown = count < MOST_LEVELS;

		for (size_t i = 0; i < count; i++)
			is_shown &= !is_same_level(levels[i], line);
		if (is_shown)
			levels[count++] = line;
		for (size_t run = 0; is_shown && run < printer.count; run++)
			is_shown = find_mean(printer.runs[run], line, means[run]);
		printer.values[0] = means[0];
		printer.values[1] = means[1];
		if (is_shown)
			add_line(&printer, line, true);
	}
}

static void add_summary(const struct printer *printer)
{
	struct buffer *out = printer->out;

	buffer_add_string(out, "Description\n");
	add_rule(out, NULL);
	buffer_add_string(
		out,
		"DESC                          -> Description of the field\n"
		"COUNT                         -> Value of the field\n"
		"PCT_CHANGE                    -> Percent change with corresponding base value\n"
		"AVG_JIFFIES                   -> Avg time in jiffies between two consecutive occurrence of event\n");
	add_rule(out, NULL);
	buffer_printf(out, "\n%-*s: %11" PRIu64, NAME_WIDTH, "Time elapsed (in jiffies)",
		      printer->runs[0]->jiffies);
	if (printer->count > 1)
		buffer_printf(out, ",%11" PRIu64, printer->runs[1]->jiffies);
	buffer_add_char(out, '\n');
	add_rule(out, NULL);
	add_means(*printer);
}

void schedstat_add_report(struct buffer *out, const struct schedstat *stats, bool explains)
{
	struct printer printer = { out, explains, 1, { stats } };

	add_summary(&printer);
	VECTOR_FOR_EACH (line, &stats->lines) {
		printer.values[0] = line->values;
		if (line->domain == NO_DOMAIN)
			add_rule(out, NULL);
		add_line(&printer, line, false);
	}
}

void schedstat_add_comparison(struct buffer *out, const struct schedstat *first,
			      const struct schedstat *second, bool explains)
{
	add_summary(&(struct printer){ out, explains, 2, { first, second } });
}
