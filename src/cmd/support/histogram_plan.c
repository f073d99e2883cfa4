#include "cmd/support/histogram_plan.h"

#define DEFAULT_PARENT "^sys_|^do_page_fault"

struct planned_input {
	const char *name;
	size_t event_count;
	bool has_stacks;
	const struct filter *filter;
};

static bool any_event_has(const struct recording *recording, uint64_t sample_type_bits)
{
	if (!recording)
		return false;
	VECTOR_FOR_EACH (event, &recording->events)
		if (event_has(*event, sample_type_bits))
			return true;
	return false;
}

static struct error *choose_mode(const struct histogram_settings *settings, const struct recording *recording,
				 const char *name, enum ledger_mode *mode)
{
	bool has_branches = any_event_has(recording, PERF_SAMPLE_BRANCH_STACK);

	if (settings->is_memory_mode && settings->branches == CHOICE_YES)
		return error_usage("--mem-mode and --branch-stack count different things; choose one");
	if (settings->is_memory_mode && !any_event_has(recording, PERF_SAMPLE_DATA_SRC))
		return error_create(
			"%s has no memory accesses; record them with `brisk mem record`, or -d -W", name);
	bool wants_history = settings->text.call_graph.has_branches;

	if (wants_history && settings->branches == CHOICE_YES)
		return error_usage(
			"--branch-history counts samples, and --branch-stack branches; choose one");
	if ((settings->branches == CHOICE_YES || wants_history) && !has_branches)
		return error_create("%s has no branch stacks; record them with -b", name);
	if (settings->is_memory_mode)
		*mode = LEDGER_MEMORY;
	else if (settings->branches == CHOICE_YES ||
		 (settings->branches == CHOICE_AUTOMATIC && !wants_history && has_branches &&
		  recording->features.present[FEATURE_BRANCH_STACK]))
		*mode = LEDGER_BRANCHES;
	return NULL;
}

static struct error *compile(regex_t *regex, const char *pattern, const char *option, const regex_t **out)
{
	int code = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
	char message[128];

	if (code) {
		regerror(code, regex, message, sizeof(message));
		return error_usage("%s: '%s' is not a regular expression: %s", option, pattern, message);
	}
	*out = regex;
	return NULL;
}

static struct error *plan_stacks(struct histogram_plan *plan, const struct histogram_settings *settings,
				 const struct planned_input *input)
{
	bool has_parent = layout_has_flag(&plan->layout, KEY_NEEDS_STACKS) || settings->requires_parent;
	const struct call_graph_options *graph = &settings->text.call_graph;

	if (!input->has_stacks && (has_parent || settings->wants_call_graph || settings->ignored_callees))
		return error_create("%s has no call stacks; record them with -g or --call-graph",
				    input->name);
	if (has_parent)
		TRY(compile(&plan->parent, settings->parent ? settings->parent : DEFAULT_PARENT, "--parent",
			    &plan->ledger.parent));
	if (settings->ignored_callees)
		TRY(compile(&plan->ignored_callees, settings->ignored_callees, "--ignore-callees",
			    &plan->ledger.ignored_callees));
	plan->histogram.keeps_stacks =
		input->has_stacks && graph->style != CALL_GRAPH_NONE && plan->ledger.mode != LEDGER_BRANCHES;
	plan->histogram.call_order = graph->has_order	       ? graph->order :
				     plan->layout.has_children ? CALLER_FIRST :
								 CALLEE_FIRST;
	plan->ledger.drops_stacks = !(plan->histogram.keeps_stacks || plan->layout.has_children ||
				      has_parent || settings->ignored_callees);
	plan->ledger.adds_branches = !plan->ledger.drops_stacks && graph->has_branches;
	return NULL;
}

static void plan_tables(struct histogram_plan *plan, enum choice groups, size_t event_count)
{
	const struct recording *recording = plan->histogram.context.recording;
	AUTO_FREE size_t *table_of = NEW_ARRAY(size_t, event_count);
	bool has_groups = false;

	for (size_t i = 0; recording && i < event_count; i++)
		has_groups |= recording->events.items[i]->leader->index != i;
	for (uint32_t i = 0; i < event_count; i++) {
		size_t leader = i;

		if (groups != CHOICE_NO && has_groups)
			leader = recording->events.items[i]->leader->index;
		else if (groups == CHOICE_YES)
			leader = 0;
		table_of[i] = leader < i ? table_of[leader] : plan->tables.count;
		if (leader >= i)
			VECTOR_PUSH(&plan->tables, (struct table_events){ 0 });
		VECTOR_PUSH(&plan->tables.items[table_of[i]], i);
	}
}

static void copy_settings(struct histogram_plan *plan, const struct histogram_settings *settings)
{
	plan->ledger.grain = GRAIN_INSTRUCTION;
	plan->ledger.marks_filtered = true;
	plan->ledger.time_quantum = settings->time_quantum;
	plan->ledger.symbol_part = settings->symbol_part;
	plan->ledger.requires_parent = settings->requires_parent;
	plan->ledger.drops_unnamed = settings->drops_unnamed;
	plan->ledger.finds_functions = settings->joins_unnamed == CHOICE_YES && !settings->drops_unnamed;
	plan->ledger.catalog = plan->histogram.context.catalog;
	plan->ledger.shows_raw_trace = settings->shows_raw_trace;
	plan->histogram.layout = &plan->layout;
	plan->histogram.context.shows_nanoseconds = settings->shows_nanoseconds;
	plan->histogram.context.shows_full_paths = settings->shows_full_paths;
	plan->histogram.context.shows_raw_trace = settings->shows_raw_trace;
	plan->histogram.is_hierarchy = settings->is_hierarchy;
	plan->histogram.is_relative = settings->is_relative;
	plan->histogram.ordering_event = (size_t)MINIMUM(settings->ordering_event, (uint64_t)UINT32_MAX);
	plan->text.names_symbol_first =
		!settings->fields && settings->sort && text_starts_with(settings->sort, "sym");
}

static struct error *check_ordering_event(const struct histogram_plan *plan, const char *name)
{
	size_t widest = 1;

	VECTOR_FOR_EACH (events, &plan->tables)
		widest = MAXIMUM(widest, events->count);
	if (plan->histogram.ordering_event < widest)
		return NULL;
	if (widest == 1)
		return error_usage(
			"--group-sort-idx needs events side by side: record a group, or add --group");
	return error_usage("--group-sort-idx: the events of %s are numbered from 0 to %zu", name, widest - 1);
}

/* Such a column has one meaningless value, as in perf. */
static void note_unrecorded_keys(const struct histogram_plan *plan, struct notes *notes)
{
	static const struct {
		const char *key, *option;
		uint64_t field;
	} needs[] = {
		{ "cpu", "--sample-cpu", PERF_SAMPLE_CPU },
		{ "socket", "--sample-cpu", PERF_SAMPLE_CPU },
		{ "time", "-T", PERF_SAMPLE_TIME },
		{ "cgroup", "--all-cgroups", PERF_SAMPLE_CGROUP },
		{ "phys_daddr", "--phys-data", PERF_SAMPLE_PHYS_ADDR },
		{ "data_page_size", "--data-page-size", PERF_SAMPLE_DATA_PAGE_SIZE },
		{ "code_page_size", "--code-page-size", PERF_SAMPLE_CODE_PAGE_SIZE },
		{ "transaction", "--transaction", PERF_SAMPLE_TRANSACTION },
	};
	const struct recording *recording = plan->histogram.context.recording;

	VECTOR_FOR_EACH (key, &plan->layout.keys)
		for (size_t i = 0; i < COUNT_OF(needs); i++)
			if (text_equal(key->name, needs[i].key) && !any_event_has(recording, needs[i].field))
				notes_add(notes, "%s has no values for the key '%s'; record with %s",
					  recording->name, key->name, needs[i].option);
}

static struct error *make_plan(struct histogram_plan *plan, const struct histogram_settings *settings,
			       const struct planned_input *input, const char *default_sort)
{
	struct layout_request request = {
		.sort = settings->sort,
		.fields = settings->fields,
		.default_sort = default_sort,
		.has_parent = settings->parent,
		.prefers_latency = settings->prefers_latency,
		.shows_samples = settings->shows_samples,
		.shows_period = settings->shows_period,
		.shows_cpu_modes = settings->shows_cpu_modes,
		.shows_guest_modes = input->filter->side & SIDE_GUEST,
		.filter = input->filter,
	};

	if (settings->is_hierarchy && settings->fields)
		return error_usage("--hierarchy makes its own columns; leave out --fields");
	TRY(choose_mode(settings, plan->histogram.context.recording, input->name, &request.mode));
	request.has_children = settings->has_children && input->has_stacks && !settings->is_hierarchy &&
			       request.mode == LEDGER_SAMPLES;
	copy_settings(plan, settings);

	struct error *error = layout_parse(&plan->layout, &request, &plan->histogram.context);

	if (error && settings->sort && settings->sort == settings->configured_sort)
		return error_append(error, "; the keys '%s' are the sort_order in your perfconfig",
				    settings->sort);
	TRY(error);
	if (plan->layout.has_children && (settings->is_hierarchy || request.mode == LEDGER_BRANCHES))
		return error_usage("overhead_children goes with neither --hierarchy nor --branch-stack");
	plan->ledger.mode = request.mode;
	plan->ledger.parallelisms = settings->parallelisms.count ? &settings->parallelisms : NULL;
	plan->ledger.details =
		layout_details(&plan->layout) | (plan->ledger.parallelisms ? DETAIL_BIT(PARALLELISM) : 0);
	if (plan->ledger.details & DETAIL_BIT(PARALLELISM))
		TRY(check_switches(plan->histogram.context.recording, input->name));
	plan->ledger.filter = input->filter;
	plan_tables(plan, settings->groups, input->event_count);
	TRY(check_ordering_event(plan, input->name));
	return plan_stacks(plan, settings, input);
}

static bool lacks_ids(const struct profile *profile, bool of_processes)
{
	VECTOR_FOR_EACH (thread, &profile->threads)
		if ((of_processes ? thread->pid : thread->tid) == PROFILE_NO_ID)
			return true;
	return false;
}

static struct error *check_stored_key(const struct sort_key *key, const struct reader *reader)
{
	AUTO_FREE char *what = format_string("the key '%s'", key->name);
	bool of_processes = text_equal(key->name, "tgid");

	if (key->scope == KEY_OF_PLACE)
		return reader_needs_recording(reader, what);
	if (!(of_processes || text_equal(key->name, "pid") || text_equal(key->name, "tid")) ||
	    !lacks_ids(reader->stored.profile, of_processes))
		return NULL;
	if (reader->kind != INPUT_SUMMARY)
		return error_usage("%s needs ids that %s does not have; sort by comm", what, reader->name);
	return error_usage("%s is merged, and keeps only the names of threads; sort by comm, not %s",
			   reader->name, key->name);
}

static struct error *plan_stored_input(struct histogram_plan *plan, const struct histogram_settings *settings,
				       const struct reader *reader, const char *default_sort)
{
	const struct profile *profile = reader->stored.profile;
	struct planned_input input = { reader->name, profile->own_event_count, false,
				       reader->options.filter };

	VECTOR_FOR_EACH (event, &profile->events)
		input.has_stacks |= event->has_stacks;
	/* Folded stacks have neither threads nor binaries. */
	TRY(make_plan(plan, settings, &input,
		      reader->kind == INPUT_FOLDED && !default_sort ? "symbol" : default_sort));
	VECTOR_FOR_EACH (key, &plan->layout.keys)
		TRY(check_stored_key(key, reader));
	return plan->text.call_graph.key == CALLS_BY_FUNCTION ?
		       NULL :
		       reader_needs_recording(reader, "a call graph by address or line");
}

static void plan_wall_time(struct histogram_plan *plan, uint32_t event)
{
	VECTOR_PUSH(&plan->tables, (struct table_events){ 0 });
	memmove(plan->tables.items + 1, plan->tables.items,
		(plan->tables.count - 1) * sizeof(*plan->tables.items));
	plan->tables.items[0] = (struct table_events){ 0 };
	VECTOR_PUSH(&plan->tables.items[0], event);
	plan->ledger.adds_wall_time = true;
}

struct error *histogram_plan_for_reader(struct histogram_plan *plan,
					const struct histogram_settings *settings, struct reader *reader,
					const char *default_sort)
{
	const struct recording *recording = reader->recording;

	plan->text = settings->text;
	plan->text.jobs = reader->options.jobs;
	if (!recording)
		return plan_stored_input(plan, settings, reader, default_sort);
	struct planned_input input = { recording->name, recording->events.count,
				       any_event_has(recording, PERF_SAMPLE_CALLCHAIN) ||
					       settings->text.call_graph.has_branches,
				       reader->options.filter };

	TRY(reader_refuse_counts(reader));
	plan->histogram.context.recording = recording;
	TRY(trace_catalog_read(&plan->catalog, recording, reader->host.notes));
	plan->histogram.context.catalog = plan->catalog.formats.count ? &plan->catalog : NULL;
	plan->histogram.context.topology = &plan->topology;
	notes_add_error(reader->host.notes,
			cpu_topology_from_features(&plan->topology, &recording->features));
	TRY(make_plan(plan, settings, &input, default_sort));
	if (plan->ledger.mode == LEDGER_SAMPLES && reader_adds_wall_time(reader))
		plan_wall_time(plan, (uint32_t)recording->events.count);
	note_unrecorded_keys(plan, reader->host.notes);
	return NULL;
}

void histogram_plan_add_families(struct histogram_plan *plan, struct reader *reader)
{
	AUTO_PROFILE *profile = ledger_profile(reader->ledger);
	AUTO_FREE bool *has_table = NEW_ARRAY(bool, profile->events.count);
	__typeof__(plan->tables) own = plan->tables;

	plan->tables = (__typeof__(own)){ 0 };
	VECTOR_FOR_EACH (table, &own) {
		uint32_t leader = profile->events.items[table->items[0]].family;

		if (leader != table->items[0] && !has_table[leader]) {
			VECTOR_PUSH(&plan->tables, (struct table_events){ 0 });
			VECTOR_FOR_EACH (event, table) {
				uint32_t family = profile->events.items[*event].family;

				if (!has_table[family])
					VECTOR_PUSH(&VECTOR_LAST(&plan->tables), family);
				has_table[family] = true;
			}
		}
		VECTOR_PUSH(&plan->tables, *table);
	}
	VECTOR_DEINIT(&own);
}

void histogram_plan_keep_event(struct histogram_plan *plan, uint32_t event)
{
	VECTOR_FOR_EACH (events, &plan->tables)
		VECTOR_DEINIT(events);
	VECTOR_RESIZE(&plan->tables, 1);
	VECTOR_PUSH(&plan->tables.items[0], event);
}

void histogram_plan_forget_addresses(struct histogram_plan *plan)
{
	bool needs_addresses = plan->text.call_graph.key != CALLS_BY_FUNCTION ||
			       plan->ledger.details & (DETAIL_BIT(BRANCH_SOURCE) | DETAIL_BIT(DATA_PLACE));

	VECTOR_FOR_EACH (key, &plan->layout.keys)
		needs_addresses |= key->scope == KEY_OF_PLACE;
	plan->ledger.grain = needs_addresses ? GRAIN_INSTRUCTION : GRAIN_FUNCTION;
}

void histogram_plan_deinit(struct histogram_plan *plan)
{
	layout_deinit(&plan->layout);
	trace_catalog_deinit(&plan->catalog);
	VECTOR_DEINIT(&plan->topology);
	VECTOR_FOR_EACH (events, &plan->tables)
		VECTOR_DEINIT(events);
	VECTOR_DEINIT(&plan->tables);
	if (plan->ledger.parent)
		regfree(&plan->parent);
	if (plan->ledger.ignored_callees)
		regfree(&plan->ignored_callees);
}

struct histogram *histogram_plan_table(const struct histogram_plan *plan, const struct profile *snapshot,
				       size_t table)
{
	const struct table_events *events = &plan->tables.items[table];

	return histogram_create(snapshot, events->items, events->count, &plan->histogram);
}
