#include "cmd/support/reader.h"
#include "output/folded.h"
#include "perfdata/generic_events.h"
#include "perfdata/off_cpu.h"

struct fold_settings {
	struct reader_settings reader;
	struct folded_style style;
	const char *event;
	bool mark_all, shows_lines, shows_waits;
};

static const struct option fold_options[] = {
	OPTION_FLAG(0, "pid", struct fold_settings, style.show_pid, "add the process id to thread names"),
	OPTION_FLAG(0, "tid", struct fold_settings, style.show_tid, "add the process and thread ids"),
	OPTION_FLAG(0, "kernel", struct fold_settings, style.mark_kernel, "mark kernel functions with _[k]"),
	OPTION_FLAG(0, "jit", struct fold_settings, style.mark_jit, "mark JIT-compiled functions with _[j]"),
	OPTION_FLAG(0, "all", struct fold_settings, mark_all, "both --kernel and --jit"),
	OPTION_FLAG(0, "addrs", struct fold_settings, style.shows_addresses,
		    "show addresses that have no symbol"),
	OPTION_FLAG(0, "off-cpu", struct fold_settings, shows_waits,
		    "only where threads wait, in a recording made with --off-cpu"),
	OPTION_EVENT_FILTER(struct fold_settings, event),
	OPTION_FLAG(0, "srcline", struct fold_settings, shows_lines,
		    "add :FILE:LINE to each function; text must come from script -F +srcline"),
	OPTION_FLAG(0, "context", struct fold_settings, shows_lines, "the same"),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Output", fold_options, 0 },
	READER_GROUPS(struct fold_settings, reader),
	{ 0 },
};

static void set_defaults(void *state, UNUSED const struct config *config)
{
	reader_settings_init(&((struct fold_settings *)state)->reader);
}

static void deinit(void *state)
{
	reader_settings_deinit(&((struct fold_settings *)state)->reader);
}

static bool has_source_lines(const struct profile *profile)
{
	VECTOR_FOR_EACH (frame, &profile->frames)
		if ((*frame)->source_line)
			return true;
	return false;
}

/*
 * On text, `fold` stands in for a script that takes the event of the first sample. A hardware counter is a fair
 * profile, and stays. NULL for any other, such as page faults, which come first in every run.
 */
static const char *event_of_stackcollapse(const struct reader *reader, const struct profile *profile)
{
	if (reader->kind != INPUT_SCRIPT_TEXT || !profile->rows.count)
		return NULL;
	const char *name = profile->events.items[profile->rows.items[0]->event].name;
	AUTO_FREE char *plain = copy_string_part(name, strcspn(name, ":"));
	const struct generic_event *generic = generic_event_by_name(plain);

	return generic && generic->type == PERF_TYPE_HARDWARE ? name : NULL;
}

static struct error *write_stacks(struct reader *reader, struct profile **profile,
				  const struct fold_settings *settings, struct invocation *invocation)
{
	struct folded_style style = settings->style;
	uint32_t event;

	style.is_refolded = reader->kind == INPUT_FOLDED;
	if (style.is_refolded &&
	    (style.show_pid || style.show_tid || style.shows_addresses || settings->shows_lines))
		return error_create(
			"the input is already folded, so it has nothing for --pid, --tid, --addrs or --srcline");
	if (settings->shows_lines && (*profile)->rows.count && !has_source_lines(*profile))
		notes_add(
			invocation->notes,
			"the input has no source lines: they need binaries built with -g, and text needs 'script -F +srcline'");
	style.mark_kernel |= settings->mark_all;
	style.mark_jit |= settings->mark_all;
	const char *scripts = settings->event ? NULL : event_of_stackcollapse(reader, *profile);

	TRY(reader_choose_event(reader, profile, settings->event ?: scripts, &event));
	if (scripts)
		profile_note_event(*profile, event, invocation->notes);
	if (event == NO_EVENT)
		notes_add(invocation->notes, "the input has no samples");
	return folded_write(*profile, event, &style, reader->options.jobs, invocation_output(invocation));
}

static struct error *run(void *state, struct invocation *invocation)
{
	struct fold_settings *settings = state;
	struct ledger_options options = { .keeps_addresses = settings->style.shows_addresses,
					  .keeps_source_lines = settings->shows_lines };
	AUTO_READER reader = { 0 };
	AUTO_PROFILE *profile = NULL;

	if (invocation->arguments.count + !!settings->reader.input > 1)
		return error_usage("name one input; to fold several texts, join them with cat");
	if (invocation->arguments.count)
		settings->reader.input = invocation->arguments.words[0];
	if (settings->shows_waits && settings->event)
		return error_usage("--off-cpu chooses the event: leave out --event-filter");
	if (settings->shows_waits)
		settings->event = OFF_CPU_EVENT_NAME;
	struct error *damage =
		reader_load_profile(&reader, &settings->reader, &options, invocation, &profile);

	return profile ? error_first(damage, write_stacks(&reader, &profile, settings, invocation)) : damage;
}

static const struct command fold = {
	.name = "fold",
	.summary = "print each distinct call stack on one line, with its weight",
	.usage = "[OPTIONS] [[-i] FILE]",
	.description =
		"FILE is a recording, a summary, the text of `perf script`, or folded stacks. The output is\n"
		"that of FlameGraph's stackcollapse-perf.pl.",
	.groups = groups,
	.takes_arguments = true,
	.settings_size = sizeof(struct fold_settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(fold);
