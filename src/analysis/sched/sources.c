#include "analysis/sched/sources.h"

#include "tracefmt/print.h"

static bool is_named(const struct trace_format *format, const char *name)
{
	return format && text_equal(format->system, "sched") && text_equal(format->name, name);
}

static bool is_recorded(const struct recording *recording, const struct trace_catalog *catalog,
			const char *name)
{
	VECTOR_FOR_EACH (event, &recording->events)
		if (is_named(trace_catalog_format_of(catalog, *event), name) &&
		    event_has(*event, PERF_SAMPLE_RAW))
			return true;
	return false;
}

static enum sched_event_kind kind_of(const struct trace_format *format, const char *wakeup_name)
{
	if (is_named(format, "sched_switch"))
		return SCHED_SWITCH;
	if (is_named(format, wakeup_name) || is_named(format, "sched_wakeup_new"))
		return SCHED_WAKEUP;
	if (is_named(format, "sched_migrate_task"))
		return SCHED_MIGRATION;
	return is_named(format, "sched_stat_runtime") ? SCHED_RUNTIME : SCHED_UNRELATED;
}

static struct sched_source describe(const struct trace_format *format, enum sched_event_kind kind)
{
	return (struct sched_source){
		.kind = kind,
		.format = format,
		.flags = trace_format_field(format, "common_flags"),
		.tid = trace_format_field(format, kind == SCHED_SWITCH ? "prev_pid" : "pid"),
		.comm = trace_format_field(format, kind == SCHED_SWITCH ? "prev_comm" : "comm"),
		.state = trace_format_field(format, "prev_state"),
		.priority = trace_format_field(format, kind == SCHED_SWITCH ? "prev_prio" : "prio"),
		.next_tid = trace_format_field(format, "next_pid"),
		.next_comm = trace_format_field(format, "next_comm"),
		.runtime = trace_format_field(format, "runtime"),
		.from_cpu = trace_format_field(format, "orig_cpu"),
		.to_cpu = trace_format_field(format, "dest_cpu"),
		.success = trace_format_field(format, "success"),
	};
}

static bool is_from_old_perf(const struct recording *recording)
{
	const char *version = recording->features.version ?: "";

	return !text_starts_with(version, "brisk") && strtol(version, NULL, 10) < 7;
}

void sched_sources_init(struct sched_sources *sources, const struct recording *recording,
			const struct trace_catalog *catalog, bool prefers_waking)
{
	bool has_waking = is_recorded(recording, catalog, "sched_waking");
	bool has_wakeup = is_recorded(recording, catalog, "sched_wakeup");

	*sources = (struct sched_sources){
		.by_event = NEW_ARRAY(struct sched_source, recording->events.count),
		.has_switches = is_recorded(recording, catalog, "sched_switch"),
		.has_wakeups = has_waking || has_wakeup,
		.keeps_old_delays = has_wakeup && is_from_old_perf(recording),
		.has_runtimes = is_recorded(recording, catalog, "sched_stat_runtime"),
		.wakeups_come_early = has_waking && (prefers_waking || !has_wakeup),
		.catalog = catalog,
	};
	VECTOR_FOR_EACH (event, &recording->events) {
		const struct trace_format *format = trace_catalog_format_of(catalog, *event);
		const char *wakeup_name = sources->wakeups_come_early ? "sched_waking" : "sched_wakeup";

		sources->has_switch_records |= (*event)->attribute.context_switch && !sources->has_switches;
		if (event_has(*event, PERF_SAMPLE_RAW))
			sources->by_event[(*event)->index] = describe(format, kind_of(format, wakeup_name));
	}
}

void sched_sources_deinit(struct sched_sources *sources)
{
	free(sources->by_event);
	hash_table_deinit_freeing(&sources->departures);
}

/* The bits have changed their meanings over the years, so the recorded format's words decide. */
static struct departure departure_from_words(const char *words, uint64_t bits)
{
	if (words[0] == 'R')
		return (struct departure){ bits ? TASK_PREEMPTED : TASK_YIELDED, 'R' };
	if (words[0] == 'D' && strchr(words, 'N'))
		return (struct departure){ TASK_SLEEPING, 'I' };
	if (words[0] == 'D')
		return (struct departure){ TASK_BLOCKED, 'D' };
	if (words[0] == 'X' || words[0] == 'Z' || words[0] == 'x')
		return (struct departure){ TASK_DEAD, words[0] };
	return (struct departure){ TASK_SLEEPING,
				   (char)(words[0] >= 'A' && words[0] <= 'z' ? words[0] : '?') };
}

struct departure sched_sources_departure(struct sched_sources *sources, const struct sched_source *source,
					 struct span raw)
{
	uint64_t bits = trace_field_unsigned(source->state, raw);
	struct departure *known = hash_table_get(&sources->departures, bits);

	if (known)
		return *known;

	AUTO_BUFFER words = { 0 };

	if (!trace_print_field_name(&(struct trace_printer){ sources->catalog }, source->format,
				    source->state, raw, &words))
		buffer_add_string(&words, bits & 2 ? "D" : bits & 0xff ? "S" : "R");
	known = NEW(struct departure);
	*known = departure_from_words(buffer_string(&words), bits);
	hash_table_add(&sources->departures, bits, known);
	return *known;
}
