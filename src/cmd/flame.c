#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/jit_flags.h"
#include "cmd/support/profile_input.h"
#include "cmd/support/recording_run.h"
#include "output/flame/svg.h"
#include "perfdata/off_cpu.h"

struct flame_settings {
	struct reader_settings reader;
	struct record_settings record;
	struct flame_picture picture;
	const char *output, *event;
	bool no_jit_flags;
};

static const struct option flame_options[] = {
	OPTION_STRING('o', "output", struct flame_settings, output, "FILE",
		      "where to write the graph (default: flame.svg; - is standard output)"),
	OPTION_STRING(0, "title", struct flame_settings, picture.title, "TEXT", "the graph's heading"),
	OPTION_FLAG(0, "reverse", struct flame_settings, picture.is_reversed,
		    "merge stacks from the innermost function, to see who calls it"),
	OPTION_FLAG(0, "icicle", struct flame_settings, picture.is_icicle,
		    "draw downwards, with the root on top"),
	OPTION_FLAG(0, "inverted", struct flame_settings, picture.is_icicle, NULL),
	OPTION_FLAG(0, "no-jit-flags", struct flame_settings, no_jit_flags,
		    "run node or java without the flags that name its compiled code"),
	OPTION_EVENT_FILTER(struct flame_settings, event),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Graph", flame_options, 0 },
	READER_GROUPS(struct flame_settings, reader),
	RECORD_GROUP("Events of a command", record_event_options, struct flame_settings, record),
	RECORD_GROUP("Stacks of a command", record_stack_options, struct flame_settings, record),
	{ 0 },
};

static void set_defaults(void *state, const struct config *config)
{
	struct flame_settings *settings = state;

	reader_settings_init(&settings->reader);
	record_settings_init(&settings->record, config);
	settings->record.options.call_graph = (struct call_graph){ .mode = CALL_GRAPH_UNWIND };
	settings->output = "flame.svg";
}

static void deinit(void *state)
{
	struct flame_settings *settings = state;

	reader_settings_deinit(&settings->reader);
	record_settings_deinit(&settings->record);
}

static struct error *draw(struct profile *profile, const struct flame_settings *settings, struct sink *sink,
			  struct notes *notes)
{
	struct flame_picture picture = settings->picture;
	const struct profile_event *event;
	AUTO_FLAME_TREE tree = { 0 };
	AUTO_BUFFER svg = { 0 };

	if (!profile->entries.count)
		return error_create("there are no samples to draw; record for longer, or loosen the filters");
	TRY(profile_input_choose_event(profile, settings->event, notes, &event));
	if (!event->total.weight)
		return error_create("there is nothing to draw: every sample weighs 0");
	picture.event_name = event->name;
	if (!picture.title)
		picture.title = picture.is_icicle ? "Icicle graph" : "Flame graph";
	flame_tree_add_profile(&tree, profile, event, picture.is_reversed);
	flame_tree_lay_out(&tree);
	flame_svg_write(&tree, &picture, &svg);
	TRY(sink_flush(sink, &svg));
	TRY(sink_finish(sink));
	if (!text_equal(settings->output, "-"))
		notes_add(notes, "wrote %s (%" PRIu64 " sample%s)", settings->output, event->total.samples,
			  event->total.samples == 1 ? "" : "s");
	return NULL;
}

static bool is_same_file(const char *path, const char *other)
{
	struct stat a, b;

	return !stat(path, &a) && !stat(other, &b) && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static struct error *check_file_settings(const struct flame_settings *settings)
{
	const struct record_options *options = &settings->record.options;

	if (options->events.count || options->counted_events.count || options->frequency || options->period ||
	    options->strict_frequency || options->no_samples || options->all_user || options->all_kernel ||
	    options->exclude_self || options->user_chains_only || options->kernel_chains_only ||
	    options->call_graph.mode != CALL_GRAPH_UNWIND)
		return error_usage("options such as -e, -F and --call-graph need a command to record; "
				   "--event-filter chooses among a file's events");
	if (is_same_file(settings->output, profile_input_path(&settings->reader)))
		return error_usage("-o %s would overwrite the input", settings->output);
	return NULL;
}

static struct error *check_command_settings(const struct flame_settings *settings, const char *program)
{
	if (settings->reader.input)
		return error_usage("give either -i or a command to record, not both");
	if (strchr(program, '.') && !access(program, F_OK) && access(program, X_OK))
		return error_usage("%s is not a program; to draw a file, name it with -i", program);
	return NULL;
}

/* The result ends with NULL, and borrows its words. */
static char **command_to_run(const struct arguments *typed, bool adds_flags)
{
	const char *const *flags = adds_flags ? jit_flags_for(typed->words[0]) : NULL;
	VECTOR(char *) words = { 0 };
	AUTO_BUFFER added = { 0 };

	VECTOR_PUSH(&words, typed->words[0]);
	for (; flags && *flags; flags++) {
		VECTOR_PUSH(&words, (char *)*flags);
		buffer_printf(&added, " %s", *flags);
	}
	for (int i = 1; i <= typed->count; i++)
		VECTOR_PUSH(&words, i < typed->count ? typed->words[i] : NULL);
	if (added.size)
		print_message("running %s with%s (--no-jit-flags leaves these out)", typed->words[0],
			      buffer_string(&added));
	return words.items;
}

static struct error *record_profile(struct profile *profile, struct flame_settings *settings,
				    struct invocation *invocation)
{
	/* The command's output must not land in the graph. */
	AUTO_CLOSE int output =
		text_equal(settings->output, "-") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
	AUTO_FREE char **command = command_to_run(&invocation->arguments, !settings->no_jit_flags);
	struct recording *recording = NULL;

	if (output >= 0)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	struct error *error = record_and_open(&settings->record, invocation, command, &recording);

	if (output >= 0)
		dup2(output, STDOUT_FILENO);
	return error ?: profile_input_adopt(profile, recording, &settings->reader, invocation);
}

static struct error *run(void *state, struct invocation *invocation)
{
	struct flame_settings *settings = state;
	const struct arguments *command = &invocation->arguments;
	AUTO_PROFILE profile = { .finds_functions = true };
	AUTO_BUFFER title = { 0 };
	AUTO_SINK sink = { 0 };

	TRY(command->count ? check_command_settings(settings, command->words[0]) :
			     check_file_settings(settings));
	for (int i = 0; i < command->count; i++)
		buffer_printf(&title, "%s%s", i ? " " : "", command->words[i]);
	if (!settings->picture.title && title.size)
		settings->picture.title = buffer_string(&title);
	if (!settings->event && settings->record.options.off_cpu)
		settings->event = OFF_CPU_EVENT_NAME;
	/* A long recording must not be lost to a mistake in -o. */
	if (command->count)
		TRY(sink_open(&sink, settings->output, 0666));
	struct error *damage = command->count ? record_profile(&profile, settings, invocation) :
						profile_input_load(&profile, &settings->reader, invocation);

	if (damage && !profile.entries.count)
		return damage;
	struct error *error = command->count ? NULL : sink_open(&sink, settings->output, 0666);

	return error_first(damage, error ?: draw(&profile, settings, &sink, invocation->notes));
}

static const struct command flame = {
	.name = "flame",
	.summary = "draw a flame graph of a recording, or record a command and draw that",
	.usage = "[OPTIONS] [-i FILE]\n[OPTIONS] [--] COMMAND [ARGUMENTS]",
	.description =
		"FILE is a recording, the text of `perf script`, or folded stacks. Open the graph in a browser\n"
		"to zoom and search.",
	.groups = groups,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(struct flame_settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(flame);
