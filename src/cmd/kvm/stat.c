#include "cmd/kvm/stat.h"

#include <signal.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "cmd/support/guest_options.h"
#include "cmd/support/recording_run.h"
#include "output/kvm/exit_table.h"

#define SETTINGS struct kvm_settings
#define CLEAR_SCREEN "\033[H\033[2J"

enum { LIVE_ROUND_MILLISECONDS = 100, MOST_DISPLAY_SECONDS = 86400 };

static struct error *add_tracepoints(struct string_list *words)
{
	static const struct wanted_tracepoint tracepoints[] = {
		{ "kvm:kvm_entry",
		  .required_option = "KVM: load it with 'sudo modprobe kvm_intel' or kvm_amd" },
		{ "kvm:kvm_exit" },
		{ "kvm:kvm_mmio" },
		{ "kvm:kvm_pio" },
		{ NULL },
	};

	return words_add_tracepoints(words, tracepoints);
}

static struct error *run_record(void *context, struct invocation *invocation)
{
	AUTO_STRING_LIST words = { 0 };

	string_list_split(&words, "-R -m 1024 -c 1 --side both", " ");
	words_add_option(&words, "--output", ((SETTINGS *)context)->output);
	TRY(add_tracepoints(&words));
	return command_hand_over("record", &words, invocation);
}

static void add_table(struct exits *exits, struct buffer *out)
{
	struct exit_rows rows = exits_take_rows(exits);

	exit_table_print(&rows, exits->options, out);
	VECTOR_DEINIT(&rows);
}

static struct error *run_report(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	AUTO_READER reader = { 0 };
	AUTO_TRACE_CATALOG catalog = { 0 };
	CLEANUP(exits_deinit) struct exits exits = { 0 };
	struct consumer consumer = exits_consumer(&exits);

	TRY(reader_open(&reader, &settings->reader, invocation));
	TRY(trace_catalog_read(&catalog, reader.recording, invocation->notes));
	TRY(exits_init(&exits, &settings->exits, reader.recording, &catalog));

	struct error *error = reader_run(&reader, &consumer);

	if (!exits.rows.count)
		notes_add(invocation->notes, "%s has no exits of the chosen kind, processes and virtual CPUs",
			  reader.recording->name);
	add_table(&exits, &exits.long_exits);
	return error_first(error, sink_flush(invocation_output(invocation), &exits.long_exits));
}

/* A thread prints the table at each interval, also while no guest exits. */
struct live_display {
	struct exits exits;
	struct consumer counting;
	struct invocation *invocation;
	struct recorder *recorder;
	uint64_t interval;
	pthread_mutex_t lock;
	pthread_cond_t ended;
	bool has_ended;
	struct error *error;
};

static struct error *count_under_lock(void *context, struct item *item, struct buffer *output)
{
	struct live_display *display = context;
	HOLD_LOCK(&display->lock);

	return display->counting.commit(display->counting.context, item, output);
}

/* Called with the lock held. */
static struct error *show_table(struct live_display *display)
{
	struct sink plain = *invocation_output(display->invocation),
		    *output = invocation_output(display->invocation);
	uint64_t now = clock_nanoseconds(CLOCK_REALTIME);
	time_t seconds = (time_t)(now / NANOSECONDS_PER_SECOND);
	struct tm parts = { 0 };
	AUTO_BUFFER text = { 0 };

	plain.is_terminal = false;
	if (output->is_terminal)
		TRY(sink_write(&plain, CLEAR_SCREEN, strlen(CLEAR_SCREEN)));
	localtime_r(&seconds, &parts);
	buffer_printf(&text, "%02d:%02d:%02d.%06u", parts.tm_hour, parts.tm_min, parts.tm_sec,
		      (unsigned)(now % NANOSECONDS_PER_SECOND / NANOSECONDS_PER_MICROSECOND));
	add_table(&display->exits, &text);
	TRY(sink_flush(output, &text));
	return sink_flush(output, &display->exits.long_exits);
}

static void *run_display(void *argument)
{
	struct live_display *display = argument;
	HOLD_LOCK(&display->lock);

	for (bool is_last = false; !is_last && !display->error;) {
		uint64_t due = clock_nanoseconds(CLOCK_MONOTONIC) + display->interval;
		struct timespec deadline = { (time_t)(due / NANOSECONDS_PER_SECOND),
					     (long)(due % NANOSECONDS_PER_SECOND) };

		while (!display->has_ended && pthread_cond_clockwait(&display->ended, &display->lock,
								     CLOCK_MONOTONIC, &deadline) == 0)
			continue;
		is_last = display->has_ended;
		display->error = show_table(display);
	}
	recorder_stop(display->recorder);
	return NULL;
}

static struct error *follow(struct live_display *display, struct reader *reader)
{
	struct consumer consumer = display->counting = exits_consumer(&display->exits);
	pthread_t thread;
	int code = pthread_create(&thread, NULL, run_display, display);

	if (code)
		return error_system(code, "cannot start a thread");
	consumer.context = display;
	consumer.commit = count_under_lock;

	struct error *error = reader_run(reader, &consumer);

	pthread_mutex_lock(&display->lock);
	display->has_ended = true;
	pthread_cond_signal(&display->ended);
	pthread_mutex_unlock(&display->lock);
	pthread_join(thread, NULL);
	return error_first(error, display->error);
}

static struct error *read_live(SETTINGS *settings, struct invocation *invocation, struct live_recording *live,
			       struct recording *recording)
{
	struct live_display display = { .invocation = invocation,
					.recorder = live->recorder,
					.interval = (uint64_t)(settings->display_seconds *
							       NANOSECONDS_PER_SECOND),
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.ended = PTHREAD_COND_INITIALIZER };
	AUTO_READER reader = { 0 };
	AUTO_TRACE_CATALOG catalog = { 0 };

	TRY(reader_adopt(&reader, recording, &settings->reader, invocation));
	TRY(trace_catalog_read(&catalog, recording, invocation->notes));
	reader.hide_progress = true;
	invocation->pager_allowed = false;
	invocation_output(invocation);

	struct error *error = exits_init(&display.exits, &settings->exits, recording, &catalog) ?:
				      follow(&display, &reader);

	exits_deinit(&display.exits);
	return error;
}

static struct error *run_live(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	struct record_options *options = &settings->record.options;
	AUTO_STRING_LIST words = { 0 };
	struct live_recording live = { 0 };
	struct recording *recording;

	if (!(settings->display_seconds >= 0.01 && settings->display_seconds <= MOST_DISPLAY_SECONDS))
		return error_usage("--display takes from 0.01 to %d seconds", MOST_DISPLAY_SECONDS);
	TRY(add_tracepoints(&words));
	for (size_t i = 1; i < words.count; i += 2)
		TRY(event_list_parse(&options->events, words.items[i]));
	options->period = 1;
	options->side = SIDE_BOTH;
	options->target.all_cpus |= !invocation->arguments.count && !options->target.pids.count;
	TRY(live_recording_start(&live, &settings->record, invocation, invocation->arguments.words,
				 LIVE_ROUND_MILLISECONDS, &recording));

	struct error *error = read_live(settings, invocation, &live, recording);

	error = error_first(error, live_recording_finish(&live, invocation));
	if (invocation->exit_status == 128 + SIGINT) /* the usual way to end it */
		invocation->exit_status = 0;
	return error;
}

static struct error *parse_grouping(void *field, const char *value)
{
	static const char *const names[] = {
		[EXITS_BY_REASON] = "vmexit", [EXITS_BY_ADDRESS] = "mmio", [EXITS_BY_PORT] = "ioport"
	};

	for (enum exit_grouping grouping = 0; grouping < COUNT_OF(names); grouping++) {
		if (text_equal(value, names[grouping])) {
			*(enum exit_grouping *)field = grouping;
			return NULL;
		}
	}
	return error_usage("'%s' is none of vmexit, mmio and ioport", value);
}

static struct error *parse_key(void *field, const char *value)
{
	*(bool *)field = text_equal(value, "time");
	return *(bool *)field || text_equal(value, "sample") ?
		       NULL :
		       error_usage("'%s' is neither sample nor time", value);
}

static const struct option table_options[] = {
	OPTION_CALLBACK(0, "event", SETTINGS, exits.grouping, "vmexit|mmio|ioport",
			"count exits by reason (the default), by address or by port", parse_grouping),
	OPTION_INTEGER(0, "vcpu", SETTINGS, exits.vcpu, "N", "only this virtual CPU"),
	OPTION_CALLBACK('k', "key", SETTINGS, exits.sorts_by_time, "sample|time",
			"sort by count (the default) or average time", parse_key),
	OPTION_UNSIGNED(0, "duration", SETTINGS, exits.long_microseconds, "MICROSECONDS",
			"also print each exit, other than a halt, that takes longer"),
	OPTION_END,
};

static const struct option report_options[] = {
	OPTION_ALREADY_SO(0, "stdio", NULL),
	OPTION_CALLBACK('p', "pid", SETTINGS, exits.pids, "PIDS", "only the guests of these processes",
			reader_parse_numbers),
	OPTION_END,
};

static const struct command report_command = {
	.name = "report",
	.summary = "count and time the exits in a recording",
	.groups = (const struct option_group[]){ { "Table", table_options },
						 { "Guests", report_options },
						 READER_GROUP("Input", input_options, SETTINGS, reader),
						 { 0 } },
	.run = run_report,
};

static const struct option live_options[] = {
	OPTION_REAL('d', "display", SETTINGS, display_seconds, "SECONDS",
		    "the time that each table covers (default: 1)"),
	OPTION_COUNTER('v', "verbose", SETTINGS, record.verbosity, "say how the events were opened"),
	OPTION_END,
};

static const struct command live_command = {
	.name = "live",
	.summary = "count and time exits as they happen",
	.usage = "[OPTIONS] [COMMAND...]",
	.description = "Without a command or -p, it follows all guests until it is interrupted.",
	.groups =
		(const struct option_group[]){
			{ "Table", table_options },
			{ "Display", live_options },
			RECORD_GROUP("Targets", record_target_options, SETTINGS, record),
			RECORD_GROUP("Running", record_session_options, SETTINGS, record),
			{ 0 } },
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.run = run_live,
};

static struct error *count_events(const SETTINGS *settings, struct invocation *invocation)
{
	AUTO_STRING_LIST words = { 0 };

	words_add_option(&words, "--side", side_name(settings->side));
	return command_hand_over("stat", &words, invocation);
}

const struct subcommand kvm_stat_subcommands[] = {
	{ "record", .run = run_record },
	{ "report", &report_command },
	{ "live", &live_command },
	{ NULL },
};

struct error *kvm_stat_run(void *settings, struct invocation *invocation)
{
	const struct arguments *arguments = &invocation->arguments;

	if (arguments->count && !subcommand_find(kvm_stat_subcommands, arguments->words[0]))
		return count_events(settings, invocation);
	if (arguments->count)
		buffer_add_string(&invocation->name, " stat");
	return subcommand_run(kvm_stat_subcommands, settings, invocation);
}
