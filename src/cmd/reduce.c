#include "cmd/support/reader.h"
#include "profile/summary/encoding.h"

struct settings {
	struct reader_settings reader;
	const char *output;
	struct rank rank;
};

static struct error *parse_rank(void *field, const char *value)
{
	AUTO_FREE char *first = copy_string_part(value, strcspn(value, "/"));
	const char *slash = strchr(value, '/');
	uint64_t number, size = 0;

	if (!text_to_unsigned(first, 10, &number) ||
	    (slash && !(text_to_unsigned(slash + 1, 10, &size) && size)) || !rank_is_valid(number, size))
		return error_usage("'%s' is not a rank such as 3, or 3/16 for rank 3 of 0 to 15", value);
	*(struct rank *)field = (struct rank){ (uint32_t)number, (uint32_t)size };
	return NULL;
}

static const struct option options[] = {
	OPTION_STRING('o', "output", struct settings, output, "FILE",
		      "write the summary here, or - for standard output (default: " DEFAULT_SUMMARY ")"),
	OPTION_CALLBACK(0, "rank", struct settings, rank, "N[/COUNT]",
			"the recording is of this rank (default: what `record --per-rank` noted)",
			parse_rank),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Output", options },
	READER_GROUPS(struct settings, reader),
	{ 0 },
};

static void set_defaults(void *context, UNUSED const struct config *config)
{
	struct settings *settings = context;

	reader_settings_init(&settings->reader);
	settings->output = DEFAULT_SUMMARY;
	settings->rank.number = NO_RANK;
}

static void deinit(void *context)
{
	reader_settings_deinit(&((struct settings *)context)->reader);
}

static struct error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	AUTO_READER reader = { 0 };
	AUTO_REDUCTION reduction = { 0 };

	TRY(reduction_check_output(settings->output));
	TRY(reader_open(&reader, &settings->reader, invocation));
	TRY(reduce_recording(&reader, settings->rank.number == NO_RANK ? NULL : &settings->rank, &reduction));
	if (!reduction.profile->rows.count)
		notes_add(invocation->notes, "%s has no samples%s", reader.recording->name,
			  filter_is_empty(&settings->reader.filter) ? "" : " that the filters keep");
	return reduction_write(&reduction, settings->output, NULL);
}

static const struct command reduce = {
	.name = "reduce",
	.summary = "make a small summary of a recording, which needs no binaries afterwards",
	.usage = "[OPTIONS] [-i FILE] [-o FILE.brisk]",
	.description = "A summary has the named stacks and the totals, without times or addresses.",
	.groups = groups,
	.settings_size = sizeof(struct settings),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};
REGISTER_COMMAND(reduce);
