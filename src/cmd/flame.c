#include <inttypes.h>
#include <sys/stat.h>

#include "cmd/support/profile_input.h"
#include "output/flame/svg.h"

struct flame_settings {
	struct reader_settings reader;
	struct flame_picture picture;
	const char *output, *event;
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
	OPTION_EVENT_FILTER(struct flame_settings, event),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Graph", flame_options, 0 },
	READER_GROUPS(struct flame_settings, reader),
	{ 0 },
};

static void set_defaults(void *state, UNUSED const struct config *config)
{
	struct flame_settings *settings = state;

	reader_settings_init(&settings->reader);
	settings->output = "flame.svg";
}

static void deinit(void *state)
{
	reader_settings_deinit(&((struct flame_settings *)state)->reader);
}

static struct error *draw(const struct profile *profile, const struct flame_settings *settings,
			  struct sink *sink, struct notes *notes)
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
		notes_add(notes, "wrote %s (%" PRIu64 " samples)", settings->output, event->total.samples);
	return NULL;
}

static bool is_same_file(const char *path, const char *other)
{
	struct stat a, b;

	return !stat(path, &a) && !stat(other, &b) && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static struct error *run(void *state, struct invocation *invocation)
{
	struct flame_settings *settings = state;
	AUTO_PROFILE profile = { .finds_functions = true };
	AUTO_SINK sink = { 0 };

	if (is_same_file(settings->output, profile_input_path(&settings->reader)))
		return error_usage("-o %s would overwrite the input", settings->output);
	struct error *damage = profile_input_load(&profile, &settings->reader, invocation);

	if (damage && !profile.entries.count)
		return damage;
	return error_first(damage, sink_open(&sink, settings->output, 0666) ?:
					   draw(&profile, settings, &sink, invocation->notes));
}

static const struct command flame = {
	.name = "flame",
	.summary = "draw a flame graph",
	.usage = "[OPTIONS] [-i FILE]",
	.description =
		"FILE is a recording, the text of `perf script`, or folded stacks. Open the graph in a browser\n"
		"to zoom and search.",
	.groups = groups,
	.order = OPTIONS_FIRST,
	.settings_size = sizeof(struct flame_settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(flame);
