#include <inttypes.h>
#include <unistd.h>

#include "capture/counting/defaults.h"
#include "capture/counting/session.h"
#include "cmd/oprofile/event_words.h"
#include "cmd/oprofile/explain.h"
#include "output/oprofile/counts.h"

struct settings {
	struct counting_options counting;
	struct string_list events;
	const char *output;
	bool separates_threads, separates_cpus, is_brief, explains;
};

struct counter {
	const struct settings *settings;
	const char *subject;
	struct sink *sink;
};

static struct error *check_settings(const struct settings *settings)
{
	const struct target_options *target = &settings->counting.target;
	int targets = target->all_cpus + !!target->cpus + !!target->pids.count + !!target->tids.count;

	if (targets > 1 || (!targets && !settings->counting.command))
		return error_usage("name one thing to count: a command, --system-wide, --process-list, "
				   "--thread-list or --cpu-list");
	if (settings->separates_threads && !target->pids.count && !target->tids.count)
		return error_usage("--separate-thread needs --process-list or --thread-list");
	if (settings->separates_cpus && !target->all_cpus && !target->cpus)
		return error_usage("--separate-cpu needs --system-wide or --cpu-list");
	return NULL;
}

static struct error *choose_events(struct settings *settings, struct event_specs *specs, struct notes *notes)
{
	if (!settings->events.count) {
		bool has_cycles = event_can_be_counted("cycles");

		string_list_add(&settings->events, has_cycles ? OPROFILE_CYCLES : "cpu-clock");
		if (!has_cycles)
			notes_add(notes, "this machine cannot count cycles, so cpu-clock takes their place");
	}
	return event_specs_from(specs, &settings->events, false);
}

static struct error *explain(const struct settings *settings, const struct event_specs *specs,
			     struct invocation *invocation)
{
	const struct counting_options *counting = &settings->counting;
	AUTO_STRING_LIST words = { 0 };

	string_list_add(&words, "stat");
	VECTOR_FOR_EACH (spec, specs) {
		string_list_add(&words, "-e");
		VECTOR_PUSH(&words, event_spec_native(spec, false));
	}
	string_list_split(&words, counting->target.all_cpus ? "-a" : "", " ");
	words_add_option(&words, "-C", counting->target.cpus);
	words_add_list(&words, "-p", &counting->target.pids);
	words_add_list(&words, "-t", &counting->target.tids);
	string_list_split(&words,
			  settings->separates_threads ? "--per-thread" :
			  settings->separates_cpus    ? "-A" :
							"",
			  " ");
	if (counting->interval_milliseconds)
		VECTOR_PUSH(&words, format_string("-I%" PRIu64, counting->interval_milliseconds));
	if (counting->most_intervals)
		VECTOR_PUSH(&words, format_string("--interval-count=%" PRIu64, counting->most_intervals));
	string_list_split(&words, settings->is_brief ? "-x," : "", " ");
	words_add_option(&words, "-o", settings->output);
	words_add_workload(&words, invocation);
	return explain_command(invocation, &words);
}

static struct error *add_requests(struct event_list *events, const struct event_spec *spec)
{
	AUTO_FREE char *native = event_spec_native(spec, false);
	size_t first = events->count;

	TRY(event_list_parse(events, native));
	/* On a hybrid processor, each keeps the name that says which kind of core counts it. */
	if (events->count == first + 1) {
		const char *level = native + strlen(spec->native);

		free(events->items[first]->name);
		events->items[first]->name = format_string("%s%s", spec->name, level);
	}
	return NULL;
}

static struct error *refuse_unsupported(const struct count_sheet *sheet)
{
	VECTOR_FOR_EACH (event, &sheet->events)
		if (!event->cells.count)
			return error_create("this machine cannot count %s; ophelp lists what it can",
					    event->name);
	return NULL;
}

static struct error *observe(void *context, enum counting_moment moment, const struct count_sheet *sheet)
{
	const struct counter *counter = context;
	const struct settings *settings = counter->settings;
	bool has_intervals = settings->counting.interval_milliseconds;
	struct count_table_options options = {
		.style.grouping = settings->separates_threads ? COUNTS_BY_THREAD :
				  settings->separates_cpus    ? COUNTS_BY_CPU :
								COUNTS_IN_TOTAL,
		.style.scales = true,
		.topology = &(struct cpu_topology){ 0 },
	};
	AUTO_COUNT_TABLE table = { 0 };
	AUTO_BUFFER text = { 0 };

	if (moment == COUNTING_READY)
		return refuse_unsupported(sheet);
	if (moment == COUNTING_END && has_intervals)
		return NULL;
	TRY(count_table_init(&table, sheet, &options, has_intervals ? COUNTS_OF_ROUND : COUNTS_SINCE_START));
	if (settings->is_brief)
		ocount_add_brief(&text, &table, has_intervals);
	else
		ocount_add_table(&text, &table, counter->subject, has_intervals);
	return sink_flush(counter->sink, &text);
}

static const char *subject_of(const struct counting_options *counting)
{
	const struct target_options *target = &counting->target;

	return target->all_cpus	  ? "the whole system" :
	       target->cpus	  ? "the specified CPU(s)" :
	       target->pids.count ? "the specified process(es)" :
	       target->tids.count ? "the specified thread(s)" :
				    counting->command[0];
}

static struct error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	struct counting_result result = { 0 };
	AUTO_EVENT_SPECS specs = { 0 };
	AUTO_EVENT_LIST events = { 0 };
	AUTO_SINK sink = { 0 };

	settings->counting.command = invocation->arguments.count ? invocation->arguments.words : NULL;
	TRY(check_settings(settings));
	TRY(choose_events(settings, &specs, invocation->notes));
	if (settings->explains)
		return explain(settings, &specs, invocation);
	VECTOR_FOR_EACH (spec, &specs)
		TRY(add_requests(&events, spec));
	TRY(sink_open(&sink, settings->output ?: "-", 0666));
	invocation_print_notes(invocation);
	struct counter counter = { settings, subject_of(&settings->counting), &sink };

	TRY(counting_run(&events, &settings->counting, (struct counting_observer){ observe, &counter },
			 invocation->notes, &result));
	invocation->exit_status = result.exit_status;
	return sink_finish(&sink);
}

static struct error *parse_interval(void *field, const char *value)
{
	struct counting_options *counting = field;
	const char *colon = strchrnul(value, ':');
	AUTO_FREE char *length = copy_string_part(value, (size_t)(colon - value));

	if (text_to_unsigned(length, 10, &counting->interval_milliseconds) &&
	    counting->interval_milliseconds && counting->interval_milliseconds <= INT32_MAX &&
	    (!*colon ||
	     (text_to_unsigned(colon + 1, 10, &counting->most_intervals) && counting->most_intervals)))
		return NULL;
	return error_usage("'%s' is not MILLISECONDS[:INTERVALS]", value);
}

#define SETTINGS struct settings
static const struct option options[] = {
	OPTION_LIST('e', "events", SETTINGS, events, "SPECS",
		    "NAME[:UNITMASK[:KERNEL[:USER]]], between commas (default: cycles)"),
	OPTION_FLAG('s', "system-wide", SETTINGS, counting.target.all_cpus, "count on the whole machine"),
	OPTION_LIST('p', "process-list", SETTINGS, counting.target.pids, "PIDS", "count in these processes"),
	OPTION_LIST('r', "thread-list", SETTINGS, counting.target.tids, "TIDS", "count in these threads"),
	OPTION_STRING('C', "cpu-list", SETTINGS, counting.target.cpus, "CPUS", "count on these CPUs"),
	OPTION_FLAG('t', "separate-thread", SETTINGS, separates_threads, "a line for each thread"),
	OPTION_FLAG('c', "separate-cpu", SETTINGS, separates_cpus, "a line for each CPU"),
	OPTION_CALLBACK('i', "time-interval", SETTINGS, counting, "MS[:N]",
			"print what was counted every MS milliseconds, and stop after N times",
			parse_interval),
	OPTION_STRING('f', "output-file", SETTINGS, output, "FILE", "write the counts here"),
	OPTION_FLAG('b', "brief-format", SETTINGS, is_brief, "print [CPU or thread,]event,count,percent"),
	OPTION_EXPLAIN(SETTINGS, explains),
	OPTION_REFUSED('V', "verbose", "use 'brisk stat -v'"),
	OPTION_VERSION,
	OPTION_END,
};

static const struct command ocount = {
	.name = "ocount",
	.summary = "OProfile's counter of events",
	.usage = "[OPTIONS] COMMAND [ARGUMENTS]\n[OPTIONS] -s | -p PIDS | -r TIDS | -C CPUS [COMMAND]",
	.groups = (const struct option_group[]){ { "Options", options }, { 0 } },
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.answers_to_link = true,
	.settings_size = sizeof(struct settings),
	.run = run,
};
REGISTER_COMMAND(ocount);
