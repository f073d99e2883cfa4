#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "cmd/support/reader.h"
#include "cmd/support/recording_run.h"
#include "output/flame/svg.h"
#include "perfdata/heap.h"
#include "perfdata/off_cpu.h"

struct flame_settings {
	struct reader_settings reader;
	struct record_settings record;
	struct flame_picture picture;
	const char *output, *event;
	struct ledger_options counting;
	bool no_jit_flags, is_diff;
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
	OPTION_FLAG(
		0, "diff", struct flame_settings, is_diff,
		"draw the file AFTER, red where it has a larger share than BEFORE and blue where a smaller"),
	OPTION_FLAG(0, "no-jit-flags", struct flame_settings, no_jit_flags,
		    "run node or java without the flags that name its compiled code"),
	OPTION_FLAG(0, "latency", struct flame_settings, counting.weighs_latency,
		    "weigh each sample by how few threads ran, to see what would shorten the run"),
	OPTION_LIST(
		0, "attach", struct flame_settings, record.options.target.pids, "PIDS",
		"record these running processes and their descendants, until Ctrl-C or while COMMAND runs"),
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
	settings->reader.stacks.inlines = INLINE_UNWOUND;
	record_settings_init(&settings->record, config);
	settings->record.options.call_graph = (struct call_graph){ .mode = CALL_GRAPH_UNWIND };
	settings->record.options.lacks_buffer_option = true;
	settings->counting.finds_functions = true;
	settings->output = "flame.svg";
}

static void deinit(void *state)
{
	struct flame_settings *settings = state;

	reader_settings_deinit(&settings->reader);
	record_settings_deinit(&settings->record);
}

/* One side of the graph: what is drawn, or what that is compared with. */
struct subject {
	struct reader reader;
	struct profile *profile;
	struct error *damage;
	uint32_t event;
	struct flame_tree tree;
};

static void subject_deinit(struct subject *subject)
{
	flame_tree_deinit(&subject->tree);
	profile_destroy(subject->profile);
	subject->reader.ends_process = true;
	reader_deinit(&subject->reader);
	error_discard(subject->damage);
}

static const struct profile_event *event_of(const struct subject *subject)
{
	return &subject->profile->events.items[subject->event];
}

static struct error *build_tree(struct subject *subject, const char *event,
				const struct flame_settings *settings)
{
	if (!subject->profile || (!subject->profile->rows.count && subject->reader.kind != INPUT_FOLDED))
		return TAKE(subject->damage) ?:
					       error_create(
						       "there are no samples to draw; record for longer, or loosen the filters");
	TRY(reader_choose_event(&subject->reader, &subject->profile, event, &subject->event));
	if (subject->event == NO_EVENT || !event_of(subject)->total.weight)
		return error_create("there is nothing to draw: every sample weighs 0");
	flame_tree_init(&subject->tree, subject->profile,
			(struct flame_choice){ subject->event, NULL, settings->picture.is_reversed,
					       !settings->reader.symbols.demangle, settings->is_diff });
	return NULL;
}

/* `before` may be NULL. */
static struct error *draw(const struct subject *subject, const struct flame_tree *before,
			  struct flame_picture picture, const char *output, struct sink *sink)
{
	CLEANUP(flame_change_deinit) struct flame_change change = { 0 };
	uint64_t samples = flame_root(&subject->tree)->total.samples;

	if (before)
		flame_change_init(&change, before, &subject->tree);
	picture.change = before ? &change : NULL;
	picture.event = event_of(subject);
	picture.title = picture.title ?: picture.is_icicle ? "Icicle graph" : "Flame graph";
	TRY(flame_svg_write(&subject->tree, &picture, subject->reader.options.jobs, sink));
	TRY(sink_finish(sink));
	if (!text_equal(output, "-") && picture.event->decimals)
		notes_add(subject->reader.host.notes, "wrote %s", output);
	else if (!text_equal(output, "-"))
		notes_add(subject->reader.host.notes, "wrote %s (%" PRIu64 " sample%s)", output, samples,
			  samples == 1 ? "" : "s");
	return NULL;
}

/* Folded stacks with two counts are drawn as a difference. */
static struct error *draw_alone(struct subject *subject, const struct flame_settings *settings,
				struct sink *sink)
{
	const struct profile_event *first = subject->profile->events.items;
	bool is_difference = first->is_baseline && first->total.weight && !settings->event;
	AUTO_FLAME_TREE before = { 0 };

	TRY(build_tree(subject, is_difference ? first[1].name : settings->event, settings));
	if (is_difference)
		flame_tree_init(&before, subject->profile,
				(struct flame_choice){ 0, NULL, settings->picture.is_reversed,
						       !settings->reader.symbols.demangle });
	if (!sink->name)
		TRY(sink_open(sink, settings->output, 0666));
	return draw(subject, is_difference ? &before : NULL, settings->picture, settings->output, sink);
}

static struct error *check_file_settings(const struct flame_settings *settings,
					 const struct invocation *invocation)
{
	static const char reason[] =
		"needs a command to record; --event-filter chooses among a file's events";

	TRY(invocation_refuse_options(invocation, record_event_options, reason));
	/* With a file, --off-cpu chooses the waits, and --heap the peak. */
	if ((!settings->record.options.off_cpu && !settings->record.options.heap) ||
	    settings->record.options.heap_interval)
		TRY(invocation_refuse_options(invocation, record_stack_options, reason));
	if (file_is_same(settings->output, profile_input_path(&settings->reader)))
		return error_usage("-o %s would overwrite the input", settings->output);
	return NULL;
}

static struct error *check_command_settings(const struct flame_settings *settings, const char *program)
{
	uint64_t pid;

	if (settings->reader.input)
		return error_usage("give either -i or a command to record, not both");
	if (settings->reader.filter.processes.count && !settings->record.options.target.pids.count &&
	    text_to_unsigned(settings->reader.filter.processes.items[0], 10, &pid))
		return error_usage(
			"-p is a filter here, and no process of the command has that id; to record it, use --attach %" PRIu64,
			pid);
	if (program && strchr(program, '.') && !access(program, F_OK) && access(program, X_OK))
		return error_usage("%s is not a program; to draw a file, name it with -i", program);
	return NULL;
}

static struct error *record_profile(struct subject *subject, struct flame_settings *settings,
				    struct invocation *invocation)
{
	/* The command's output must not land in the graph. */
	AUTO_CLOSE int output =
		text_equal(settings->output, "-") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
	struct recording *recording = NULL;

	if (output >= 0)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	struct error *error =
		record_and_open(&settings->record, invocation, !settings->no_jit_flags, &recording);

	if (output >= 0)
		dup2(output, STDOUT_FILENO);
	TRY(error);
	TRY(reader_adopt(&subject->reader, recording, &settings->reader, invocation));
	reader_prepare(&subject->reader, &settings->counting);
	return reader_profile(&subject->reader, NULL, &subject->profile);
}

static struct error *load_compared(struct subject *subject, const char *path, struct flame_settings *settings,
				   struct invocation *invocation)
{
	settings->reader.input = path;
	TRY(check_file_settings(settings, invocation));
	subject->damage = reader_load_profile(&subject->reader, &settings->reader, &settings->counting,
					      invocation, &subject->profile);
	return subject->profile ? NULL : TAKE(subject->damage);
}

static struct error *run_diff(struct flame_settings *settings, struct invocation *invocation)
{
	CLEANUP(subject_deinit) struct subject before = { 0 };
	CLEANUP(subject_deinit) struct subject after = { 0 };
	struct arguments *files = &invocation->arguments;
	AUTO_SINK sink = { 0 };

	/* There is no command here, so options may follow the files. */
	TRY(options_parse(groups, OPTIONS_ANYWHERE, settings, files, &invocation->given));
	if (files->count != 2 || settings->record.options.target.pids.count || settings->reader.input ||
	    invocation->given.question)
		return error_usage("--diff takes two files, BEFORE and AFTER, without -i");
	TRY(load_compared(&before, files->words[0], settings, invocation));
	TRY(load_compared(&after, files->words[1], settings, invocation));

	AUTO_FREE char *title = format_string("From %s to %s", files->words[0], files->words[1]);
	struct flame_picture picture = settings->picture;

	picture.title = picture.title ?: title;
	TRY(error_prefix(build_tree(&before, settings->event, settings), "%s", files->words[0]));
	TRY(error_prefix(build_tree(&after,
				    settings->event ?: event_to_compare(event_of(&before), after.profile),
				    settings),
			 "%s", files->words[1]));
	TRY(sink_open(&sink, settings->output, 0666));
	TRY(draw(&after, &before.tree, picture, settings->output, &sink));
	return error_first(TAKE(before.damage), TAKE(after.damage));
}

static struct error *check_output_name(const char *path)
{
	static const char *const other_formats[] = { ".png", ".jpg", ".jpeg", ".gif", ".pdf", ".json" };

	for (size_t i = 0; i < COUNT_OF(other_formats); i++)
		if (text_ends_with(path, other_formats[i]))
			return error_usage(
				"-o %s: the graph is SVG; name it *.svg, or see 'brisk export --help'", path);
	return NULL;
}

static struct error *run(void *state, struct invocation *invocation)
{
	struct flame_settings *settings = state;
	const struct arguments *command = &invocation->arguments;
	CLEANUP(subject_deinit) struct subject subject = { 0 };
	const struct string_list *attached = &settings->record.options.target.pids;
	bool records = command->count || attached->count;
	AUTO_BUFFER title = { 0 };
	AUTO_SINK sink = { 0 };

	TRY(check_output_name(settings->output));
	if (settings->is_diff)
		return run_diff(settings, invocation);
	TRY(records ? check_command_settings(settings, command->count ? command->words[0] : NULL) :
		      check_file_settings(settings, invocation));
	settings->record.options.target.includes_descendants = attached->count;
	settings->record.options.switch_events = settings->counting.weighs_latency;
	VECTOR_FOR_EACH (pid, attached)
		buffer_printf(&title, "%s%s", title.size ? ", " : "Process ", *pid);
	for (int i = 0; !attached->count && i < command->count; i++)
		buffer_printf(&title, "%s%s", i ? " " : "", command->words[i]);
	if (settings->counting.weighs_latency)
		buffer_add_string(&title, title.size ? ", by latency" : "Latency");
	if (!settings->picture.title && title.size)
		settings->picture.title = buffer_string(&title);
	if (!settings->event && settings->record.options.heap)
		settings->event = HEAP_PEAK_EVENT_NAME;
	if (!settings->event && settings->record.options.off_cpu)
		settings->event = OFF_CPU_EVENT_NAME;
	/* A long recording must not be lost to a mistake in -o. */
	if (records)
		TRY(sink_open(&sink, settings->output, 0666));
	subject.damage = records ? record_profile(&subject, settings, invocation) :
				   reader_load_profile(&subject.reader, &settings->reader,
						       &settings->counting, invocation, &subject.profile);
	struct error *error = subject.profile && subject.profile->events.count ?
				      draw_alone(&subject, settings, &sink) :
				      build_tree(&subject, NULL, settings);

	return error_first(TAKE(subject.damage), error);
}

static const struct command flame = {
	.name = "flame",
	.summary = "draw a flame graph of a recording, or record a command and draw that",
	.usage =
		"[OPTIONS] [-i FILE]\n[OPTIONS] [--] COMMAND [ARGUMENTS]\n[OPTIONS] --attach PID [-- COMMAND]\n[OPTIONS] --diff BEFORE AFTER",
	.description =
		"FILE is a recording, a summary, the text of `perf script`, or folded stacks. Open the graph\n"
		"in a browser to zoom and search.",
	.groups = groups,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(struct flame_settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(flame);
