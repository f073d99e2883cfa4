#include "cmd/support/trace_input.h"
#include "output/kernel/kernel_json.h"

enum allocator { SLAB, PAGES, ALLOCATOR_COUNT };
enum { NONE_NAMED = -1 };

/* As in perf, -s and -l concern the table and the allocator that were named last. Before any, they concern all. */
struct kmem_choices {
	struct memory_style style;
	bool uses[ALLOCATOR_COUNT];
	int last_table, last_allocator;
	const char *sort_keys[ALLOCATOR_COUNT][MEMORY_TABLE_COUNT];
};

struct kmem_settings {
	struct reader_settings reader;
	struct kmem_choices choices;
	enum allocator usual_allocator;
	bool is_live, is_json;
};

#define SETTINGS struct kmem_settings

static struct error *choose_table(struct kmem_choices *choices, enum memory_table table)
{
	choices->style.shows[choices->last_table = table] = true;
	return NULL;
}

static struct error *choose_callers(void *field, UNUSED const char *value)
{
	return choose_table(field, BY_CALL_SITE);
}

static struct error *choose_allocations(void *field, UNUSED const char *value)
{
	return choose_table(field, BY_ALLOCATION);
}

static struct error *choose_allocator(struct kmem_choices *choices, enum allocator allocator)
{
	choices->uses[choices->last_allocator = allocator] = true;
	return NULL;
}

static struct error *choose_slab(void *field, UNUSED const char *value)
{
	return choose_allocator(field, SLAB);
}

static struct error *choose_pages(void *field, UNUSED const char *value)
{
	return choose_allocator(field, PAGES);
}

static bool concerns(int last_named, int which)
{
	return last_named == NONE_NAMED || last_named == which;
}

static struct error *parse_sort_keys(void *field, const char *value)
{
	struct kmem_choices *choices = field;

	for (int allocator = 0; allocator < ALLOCATOR_COUNT; allocator++)
		for (int table = 0; table < MEMORY_TABLE_COUNT; table++)
			if (concerns(choices->last_allocator, allocator) &&
			    concerns(choices->last_table, table))
				choices->sort_keys[allocator][table] = value;
	return NULL;
}

static struct error *parse_lines(void *field, const char *value)
{
	struct kmem_choices *choices = field;
	uint64_t lines;

	if (!text_to_unsigned(value, 10, &lines))
		return error_usage("'%s' is not a number of lines", value);
	for (int table = 0; table < MEMORY_TABLE_COUNT; table++)
		if (concerns(choices->last_table, table))
			choices->style.most_rows[table] = lines;
	return NULL;
}

static const struct option options[] = {
	OPTION_CALLBACK(0, "slab", SETTINGS, choices, NULL, "the slab allocator (the default)", choose_slab),
	OPTION_CALLBACK(0, "page", SETTINGS, choices, NULL, "the page allocator", choose_pages),
	OPTION_CALLBACK(0, "caller", SETTINGS, choices, NULL, "show a row for each call site",
			choose_callers),
	OPTION_CALLBACK(0, "alloc", SETTINGS, choices, NULL, "show a row for each address or page",
			choose_allocations),
	OPTION_CALLBACK(
		's', "sort", SETTINGS, choices, "KEYS",
		"sort the table that was named last: by callsite, bytes or hit; for the slab also ptr, "
		"pingpong or frag; for pages also page, order, migtype or gfp",
		parse_sort_keys),
	OPTION_CALLBACK('l', "line", SETTINGS, choices, "N",
			"show only N rows of the table that was named last", parse_lines),
	OPTION_FLAG(0, "live", SETTINGS, is_live, "count only the pages that are still allocated at the end"),
	OPTION_FLAG(0, "raw-ip", SETTINGS, choices.style.has_raw_addresses, "show call sites as addresses"),
	OPTION_STRING(0, "time", SETTINGS, reader.times, "START,STOP", "only this time, in seconds"),
	OPTION_FLAG(0, "json", SETTINGS, is_json, "write JSON"),
	OPTION_FLAG('v', "verbose", SETTINGS, reader.is_verbose, "say what was read"),
	OPTION_STRING(0, "vmlinux", SETTINGS, reader.symbols.vmlinux, "FILE",
		      "take kernel symbols from this image"),
	OPTION_STRING(0, "kallsyms", SETTINGS, reader.symbols.kallsyms, "FILE",
		      "take kernel symbols from this copy of /proc/kallsyms"),
	OPTION_END,
};

static const struct option_group groups[] = {
	{ "Allocations", options },
	READER_GROUP("Input", input_options, SETTINGS, reader),
	{ 0 },
};

static void settle_allocators(SETTINGS *settings)
{
	if (settings->choices.last_allocator == NONE_NAMED)
		settings->choices.uses[settings->usual_allocator] = true;
}

struct allocations {
	struct hit_reader reader;
	const bool *uses;
	struct slab slab;
	struct pages pages;
	struct ranking rankings[ALLOCATOR_COUNT][MEMORY_TABLE_COUNT];
};

static void allocations_deinit(struct allocations *allocations)
{
	slab_deinit(&allocations->slab);
	pages_deinit(&allocations->pages);
	hit_reader_deinit(&allocations->reader);
}

static void take_hits(void *context, const struct hit *hits, size_t count)
{
	struct allocations *allocations = context;

	if (allocations->uses[SLAB])
		slab_take(&allocations->slab, hits, count);
	if (allocations->uses[PAGES])
		pages_take(&allocations->pages, hits, count);
}

static struct error *read_rankings(struct allocations *allocations, const struct kmem_choices *choices)
{
	for (int allocator = 0; allocator < ALLOCATOR_COUNT; allocator++)
		for (int table = 0; choices->uses[allocator] && table < MEMORY_TABLE_COUNT; table++)
			if (choices->sort_keys[allocator][table])
				TRY(error_prefix(ranking_parse(&allocations->rankings[allocator][table],
							       allocator == SLAB ? slab_figure_names :
										   page_figure_names,
							       choices->sort_keys[allocator][table]),
						 "--sort for --%s", allocator == SLAB ? "slab" : "page"));
	return NULL;
}

static struct error *allocations_init(struct allocations *allocations, const SETTINGS *settings,
				      struct trace_input *input, struct notes *notes)
{
	const struct memory_style *style = &settings->choices.style;

	hit_reader_init(&allocations->reader, input->reader.recording, &input->catalog);
	allocations->reader.context = allocations;
	allocations->reader.take = take_hits;
	allocations->uses = settings->choices.uses;
	allocations->slab = (struct slab){ style->shows[BY_CALL_SITE], style->shows[BY_ALLOCATION],
					   !style->has_raw_addresses, notes };
	allocations->pages = (struct pages){ style->shows[BY_CALL_SITE], style->shows[BY_ALLOCATION],
					     settings->is_live, notes };
	if (allocations->uses[SLAB])
		TRY(slab_init(&allocations->slab, &allocations->reader));
	return allocations->uses[PAGES] ? pages_init(&allocations->pages, &allocations->reader) : NULL;
}

static void sort_tables(struct allocations *allocations, const struct memory_style *style)
{
	struct slab *slab = &allocations->slab;
	struct pages *pages = &allocations->pages;

	pages_finish(pages);
	for (int table = 0; table < MEMORY_TABLE_COUNT; table++) {
		if (!style->shows[table])
			continue;
		slab_sort(table == BY_CALL_SITE ? &slab->sites : &slab->addresses,
			  allocations->rankings[SLAB][table], style->most_rows[table]);
		pages_sort(pages, table == BY_CALL_SITE ? &pages->sites : &pages->frames,
			   allocations->rankings[PAGES][table], style->most_rows[table]);
	}
}

static void print_json(const struct allocations *allocations, const struct memory_style *style,
		       struct buffer *text)
{
	struct json json = kernel_json_begin(text);

	if (allocations->uses[SLAB])
		slab_add_json(&allocations->slab, style, &json);
	if (allocations->uses[PAGES])
		pages_add_json(&allocations->pages, style, &json);
	kernel_json_end(&json);
}

static struct error *run_stat(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	const struct memory_style *style = &settings->choices.style;
	AUTO_TRACE_INPUT input = { 0 };
	CLEANUP(allocations_deinit) struct allocations allocations = { 0 };
	AUTO_BUFFER text = { 0 };

	settle_allocators(settings);
	if (settings->is_live && !settings->choices.uses[PAGES])
		return error_usage("--live goes with --page");
	if (settings->choices.last_table == NONE_NAMED && (given_options_have(&invocation->given, "sort") ||
							   given_options_have(&invocation->given, "line")))
		notes_add(invocation->notes,
			  "-s and -l concern a table; ask for one with --caller or --alloc");
	TRY(read_rankings(&allocations, &settings->choices));
	TRY(trace_input_open(&input, &settings->reader, invocation));
	TRY(allocations_init(&allocations, settings, &input, invocation->notes));

	struct error *error = trace_input_read_hits(&input, &allocations.reader);

	sort_tables(&allocations, style);
	if (settings->is_json)
		print_json(&allocations, style, &text);
	if (!settings->is_json && allocations.uses[SLAB])
		slab_print(&allocations.slab, style, &text);
	if (!settings->is_json && allocations.uses[PAGES])
		pages_print(&allocations.pages, style, &text);
	return error_first(error, sink_flush(invocation_output(invocation), &text));
}

static const struct command stat_command = {
	.name = "stat",
	.summary = "show what the kernel allocated, and where",
	.groups = groups,
	.run = run_stat,
};

static struct error *run_record(void *context, struct invocation *invocation)
{
	static const struct wanted_tracepoint slab[] = {
		{ "kmem:kmalloc", .required_option = "CONFIG_EVENT_TRACING" },
		{ "kmem:kfree" },
		{ "kmem:kmem_cache_alloc" },
		{ "kmem:kmem_cache_free" },
		{ "kmem:kmalloc_node" },
		{ "kmem:kmem_cache_alloc_node" },
		{ NULL },
	};
	static const struct wanted_tracepoint pages[] = {
		{ "kmem:mm_page_alloc", .required_option = "CONFIG_EVENT_TRACING" },
		{ "kmem:mm_page_free" },
		{ NULL },
	};
	SETTINGS *settings = context;
	const bool *uses = settings->choices.uses;
	AUTO_STRING_LIST words = { 0 };

	settle_allocators(settings);
	if (uses[SLAB])
		TRY(words_add_tracepoints(&words, slab));
	if (uses[PAGES])
		TRY(words_add_tracepoints(&words, pages));
	return record_tracepoints(uses[PAGES] ? "-a -g" : "-a", &words, settings->reader.is_verbose,
				  invocation);
}

static const struct subcommand subcommands[] = {
	{ "record", .run = run_record },
	{ "stat", &stat_command },
	{ NULL },
};

static struct error *run(void *settings, struct invocation *invocation)
{
	return subcommand_run(subcommands, settings, invocation);
}

static void set_defaults(void *context, const struct config *config)
{
	SETTINGS *settings = context;
	const char *usual = config_string(config, "kmem.default");

	reader_settings_init(&settings->reader);
	settings->usual_allocator = usual && text_equal(usual, "page") ? PAGES : SLAB;
	settings->choices = (struct kmem_choices){ .style.most_rows = { SIZE_MAX, SIZE_MAX },
						   .last_table = NONE_NAMED,
						   .last_allocator = NONE_NAMED };
}

static void deinit(void *context)
{
	reader_settings_deinit(&((SETTINGS *)context)->reader);
}

static const struct command kmem_command = {
	.name = "kmem",
	.summary = "record and analyse the kernel's allocations of memory",
	.usage = "[--slab] [--page] record [RECORD OPTIONS] [COMMAND...]\nstat [OPTIONS]",
	.description = "  record   record an allocator's events on all CPUs\n"
		       "  stat     what was allocated, and where",
	.groups = groups,
	.subcommands = subcommands,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
	.deinit = deinit,
};

REGISTER_COMMAND(kmem_command);
