#include "events/metrics/metric_set.h"

#include <strings.h>

#include "events/metrics/topdown.h"

static const struct metric generic_metrics[] = {
	{ "IPC", "instructions / cycles", "Pipeline;Summary", "Instructions retired in each cycle", "", 1 },
	{ "CPI", "cycles / instructions", "Pipeline", "Cycles spent on each instruction", "", 1 },
	{ "Frontend_Stalls", "stalled\\-cycles\\-frontend / cycles", "Pipeline",
	  "Share of cycles in which no instruction was issued", "%", 100 },
	{ "Backend_Stalls", "stalled\\-cycles\\-backend / cycles", "Pipeline",
	  "Share of cycles in which no instruction was retired", "%", 100 },
	{ "Branch_Miss_Ratio", "branch\\-misses / branches", "Branches;Pipeline",
	  "Share of branches that were predicted wrongly", "%", 100 },
	{ "Branch_MPKI", "1000 * branch\\-misses / instructions", "Branches",
	  "Wrongly predicted branches in 1000 instructions", "", 1 },
	{ "Cache_Miss_Ratio", "cache\\-misses / cache\\-references", "Cache",
	  "Share of accesses that missed the cache, usually the last level", "%", 100 },
	{ "Cache_MPKI", "1000 * cache\\-misses / instructions", "Cache", "Cache misses in 1000 instructions",
	  "", 1 },
	{ "L1D_Miss_Ratio", "L1\\-dcache\\-load\\-misses / L1\\-dcache\\-loads", "Cache",
	  "Share of loads that missed the first-level data cache", "%", 100 },
	{ "DTLB_MPKI", "1000 * dTLB\\-load\\-misses / instructions", "TLB",
	  "Loads that missed the data TLB, in 1000 instructions", "", 1 },
	{ "ITLB_MPKI", "1000 * iTLB\\-load\\-misses / instructions", "TLB",
	  "Fetches that missed the instruction TLB, in 1000 instructions", "", 1 },
	{ "Clock_Frequency", "cycles / (task\\-clock * 1e6)", "Summary", "Cycles in each nanosecond on a CPU",
	  "GHz", 1 },
	{ "CPUs_Utilized", "task\\-clock / 1000 / duration_time", "Summary;System",
	  "Time on CPUs over time on the wall clock", "", 1 },
	{ "Context_Switch_Rate", "context\\-switches / duration_time", "System",
	  "Context switches in each second on the wall clock", "/sec", 1 },
	{ "Page_Fault_Rate", "page\\-faults / duration_time", "System",
	  "Page faults in each second on the wall clock", "/sec", 1 },
	{ "cs_per_second", "d_ratio(context\\-switches * 1000, task\\-clock)", "Rates",
	  "Context switches in each second on a CPU", "cs/sec", 1 },
	{ "migrations_per_second", "d_ratio(cpu\\-migrations * 1000, task\\-clock)", "Rates",
	  "Moves to another CPU in each second on a CPU", "migrations/sec", 1 },
	{ "page_faults_per_second", "d_ratio(page\\-faults * 1000, task\\-clock)", "Rates",
	  "Page faults in each second on a CPU", "faults/sec", 1 },
	{ "Major_Fault_Ratio", "d_ratio(major\\-faults, page\\-faults)", "System",
	  "Share of page faults that waited for a disk", "%", 100 },
};

static bool has_name(const struct metric *metric, const char *name)
{
	return strcasecmp(metric->name, name) == 0;
}

static bool is_in_group(const struct metric *metric, const char *name)
{
	unsigned level = topdown_level_of(name, strlen(name));

	for (const char *group = metric->groups; *group; group += *group == ';') {
		size_t length = strcspn(group, ";");

		if (length && length == strlen(name) && strncasecmp(group, name, length) == 0)
			return true;
		if (level && topdown_level_of(group, length) == level)
			return true;
		group += length;
	}
	return false;
}

/* A device's metrics are there only if the device is. */
static bool applies(const struct metric *metric, const struct pmu_set *pmus)
{
	VECTOR_FOR_EACH (pmu, pmus)
		if (table_scope_includes(&metric->scope, *pmu))
			return true;
	return !metric->scope.pmu && !metric->scope.identifier;
}

bool metric_set_has_group(const struct metric_set *set, const char *name)
{
	VECTOR_FOR_EACH (metric, set)
		if (is_in_group(*metric, name))
			return true;
	return false;
}

struct error *metric_set_init(struct metric_set *set, struct event_catalog *catalog)
{
	const struct event_table *table;

	*set = (struct metric_set){ 0 };
	pmu_set_read(&catalog->pmus);
	TRY(event_catalog_table(catalog, NULL, &table));
	VECTOR_FOR_EACH (metric, &table->metrics)
		if (applies(metric, &catalog->pmus))
			VECTOR_PUSH(set, metric);
	set->imported_count = set->count;
	if (!metric_set_has_group(set, "TopdownL1"))
		topdown_add_metrics(catalog, set);
	for (size_t i = 0; i < COUNT_OF(generic_metrics); i++) {
		bool is_taken = false;

		for (size_t j = 0; j < set->imported_count; j++)
			is_taken |= has_name(set->items[j], generic_metrics[i].name);
		if (!is_taken)
			VECTOR_PUSH(set, &generic_metrics[i]);
	}
	return NULL;
}

void metric_set_deinit(struct metric_set *set)
{
	VECTOR_DEINIT(set);
}

static void choose_once(struct metric_set *chosen, const struct metric *metric)
{
	VECTOR_FOR_EACH (earlier, chosen)
		if (*earlier == metric)
			return;
	VECTOR_PUSH(chosen, metric);
}

struct error *metric_set_choose(const struct metric_set *set, const char *name, struct metric_set *chosen)
{
	AUTO_STRING_LIST known = { 0 };
	bool is_found = false;

	for (size_t i = 0; i < set->count && !(is_found && i == set->imported_count); i++) {
		if (has_name(set->items[i], name) || is_in_group(set->items[i], name)) {
			choose_once(chosen, set->items[i]);
			is_found = true;
		}
	}
	if (is_found)
		return NULL;
	metric_set_list_groups(set, &known);
	VECTOR_FOR_EACH (metric, set)
		string_list_add(&known, (*metric)->name);
	return error_suggest(
		error_usage("unknown metric or group '%s' ('brisk list metricgroup' shows the known "
			    "ones, and 'brisk list --import' installs more)",
			    name),
		name, &known);
}

void metric_set_list_groups(const struct metric_set *set, struct string_list *names)
{
	VECTOR_FOR_EACH (metric, set) {
		AUTO_STRING_LIST groups = { 0 };

		string_list_split(&groups, (*metric)->groups, ";");
		VECTOR_FOR_EACH (group, &groups)
			if (!string_list_contains(names, *group))
				string_list_add(names, *group);
	}
	string_list_sort(names);
}
