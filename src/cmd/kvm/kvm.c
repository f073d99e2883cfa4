#include "cmd/kvm/stat.h"
#include "cmd/support/guest_options.h"

#define SETTINGS struct kvm_settings

enum switch_state { LEFT_ALONE, TURNED_ON, TURNED_OFF };

static struct error *set_switch(void *field, const char *value)
{
	*(int *)field = value ? TURNED_OFF : TURNED_ON;
	return NULL;
}

/* As in perf, guests count unless they are turned off, and the host only if it is asked for. */
static enum side side_of(const SETTINGS *settings)
{
	if (settings->host != TURNED_ON)
		return settings->guest == TURNED_OFF ? SIDE_HOST : SIDE_GUEST;
	return settings->guest == TURNED_OFF ? SIDE_HOST : SIDE_BOTH;
}

static void add_guest_words(const SETTINGS *settings, struct string_list *words)
{
	const struct guest_files *files = &settings->reader.symbols.guest;

	words_add_option(words, "--side", side_name(settings->side));
	words_add_option(words, "--guestkallsyms", files->kallsyms);
	words_add_option(words, "--guestmodules", files->modules);
	words_add_option(words, "--guestvmlinux", files->vmlinux);
	words_add_option(words, "--guestmount", files->mount);
	if (settings->reader.is_verbose)
		string_list_add(words, "--verbose");
}

static struct error *hand_over_to_reader(const char *name, const SETTINGS *settings,
					 struct string_list *words, struct invocation *invocation)
{
	add_guest_words(settings, words);
	if (settings->reader.symbols.guest.code_is_in_host)
		string_list_add(words, "--guest-code");
	return command_hand_over(name, words, invocation);
}

static struct error *run_record(void *context, struct invocation *invocation)
{
	const SETTINGS *settings = context;
	AUTO_STRING_LIST words = { 0 };

	words_add_option(&words, "--output", settings->output);
	add_guest_words(settings, &words);
	return command_hand_over("record", &words, invocation);
}

static struct error *run_report(void *context, struct invocation *invocation)
{
	AUTO_STRING_LIST words = { 0 };

	words_add_input_options(&words, &((SETTINGS *)context)->reader);
	return hand_over_to_reader("report", context, &words, invocation);
}

static struct error *run_top(void *context, struct invocation *invocation)
{
	AUTO_STRING_LIST words = { 0 };

	return hand_over_to_reader("top", context, &words, invocation);
}

static struct error *run_diff(void *context, struct invocation *invocation)
{
	AUTO_STRING_LIST words = { 0 };

	/* The usual comparison is of a host with its guest, and then both sides must count. */
	SETTINGS *settings = context;

	if (settings->host == LEFT_ALONE && settings->guest == LEFT_ALONE)
		settings->side = SIDE_BOTH;
	return hand_over_to_reader("diff", settings, &words, invocation);
}

static struct error *run_buildid_list(void *context, struct invocation *invocation)
{
	AUTO_STRING_LIST words = { 0 };

	words_add_input_options(&words, &((SETTINGS *)context)->reader);
	return command_hand_over("buildid-list", &words, invocation);
}

static const struct subcommand subcommands[] = {
	{ "record", .run = run_record },
	{ "report", .run = run_report },
	{ "top", .run = run_top },
	{ "diff", .run = run_diff },
	{ "buildid-list", .run = run_buildid_list },
	{ "stat", .run = kvm_stat_run, .inner = kvm_stat_subcommands },
	{ NULL },
};

static struct error *run(void *context, struct invocation *invocation)
{
	static const char *const usual_files[] = { [SIDE_HOST] = "perf.data.host",
						   [SIDE_GUEST] = "perf.data.guest",
						   [SIDE_BOTH] = "perf.data.kvm" };
	SETTINGS *settings = context;

	settings->side = side_of(settings);
	settings->output = settings->output ?: usual_files[settings->side];
	settings->reader.input = settings->reader.input ?: usual_files[settings->side];
	return subcommand_run(subcommands, settings, invocation);
}

static const struct option options[] = {
	OPTION_STRING('i', "input", SETTINGS, reader.input, "FILE",
		      "read this recording (default: perf.data.guest; with --host perf.data.kvm; with --host "
		      "--no-guest perf.data.host)"),
	OPTION_STRING('o', "output", SETTINGS, output, "FILE", "record to this file (the same defaults)"),
	OPTION_CALLBACK(0, "host", SETTINGS, host, NULL, "include the host", set_switch, .negatable = true),
	OPTION_CALLBACK(0, "guest", SETTINGS, guest, NULL, "include guests (the default; see --no-guest)",
			set_switch, .negatable = true),
	GUEST_FILE_OPTIONS(SETTINGS, reader.symbols.guest),
	GUEST_CODE_OPTION(SETTINGS, reader.symbols.guest),
	OPTION_FLAG('v', "verbose", SETTINGS, reader.is_verbose, "pass -v on to the subcommand"),
	OPTION_END,
};

static void set_defaults(void *context, const struct config *config)
{
	SETTINGS *settings = context;

	reader_settings_init(&settings->reader);
	record_settings_init(&settings->record, config);
	settings->exits.vcpu = ANY_VCPU;
	settings->display_seconds = 1;
}

static void deinit(void *context)
{
	SETTINGS *settings = context;

	reader_settings_deinit(&settings->reader);
	record_settings_deinit(&settings->record);
	number_ranges_deinit(&settings->exits.pids);
}

static const struct command kvm_command = {
	.name = "kvm",
	.summary = "profile virtual machines from their host, and count their exits",
	.usage = "[OPTIONS] record|report|top|diff|buildid-list [ITS OPTIONS]\n"
		 "[OPTIONS] stat record|report|live [ITS OPTIONS]\n[OPTIONS] stat [STAT OPTIONS] COMMAND...",
	.description =
		"The first form runs that command on guests, the host or both. 'stat record', 'stat report'\n"
		"and 'stat live' show why and for how long virtual CPUs leave their guests.",
	.groups = (const struct option_group[]){ { .options = options }, { 0 } },
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};

REGISTER_COMMAND(kvm_command);
