#include "analysis/histogram/layout.h"

#include <elf.h>
#include <strings.h>

#include "analysis/histogram/access_kinds.h"
#include "analysis/histogram/trace_keys.h"

enum {
	OVERHEAD,
	KERNEL,
	USER,
	GUEST_KERNEL,
	GUEST_USER,
	CHILDREN,
	SAMPLES,
	PERIOD,
	LATENCY,
	CHILDREN_LATENCY
};

#define COUNT(member) offsetof(struct entry_counts, member)

static const struct measure measures[] = {
	[OVERHEAD] = { "overhead", "Overhead", COUNT(self.weight), true },
	[KERNEL] = { "overhead_sys", "sys", COUNT(kernel_period), true },
	[USER] = { "overhead_us", "usr", COUNT(user_period), true },
	[GUEST_KERNEL] = { "overhead_guest_sys", "guest sys", COUNT(guest_kernel_period), true },
	[GUEST_USER] = { "overhead_guest_us", "guest usr", COUNT(guest_user_period), true },
	[CHILDREN] = { "overhead_children", "Children", COUNT(inclusive.weight), true },
	[SAMPLES] = { "sample", "Samples", COUNT(self.samples) },
	[PERIOD] = { "period", "Period", COUNT(self.weight) },
	[LATENCY] = { "latency", "Latency", COUNT(latency), true, true },
	[CHILDREN_LATENCY] = { "latency_children", "Latency", COUNT(inclusive_latency), true, true },
	{ "weight1", "Weight1", COUNT(weights[0]), .details = DETAIL_BIT(WEIGHT) },
	{ "weight2", "Weight2", COUNT(weights[1]), .details = DETAIL_BIT(INSTRUCTION_LATENCY) },
	{ "weight3", "Weight3", COUNT(weights[2]), .details = DETAIL_BIT(PIPELINE_CYCLES) },
};

struct parser {
	struct layout *layout;
	const struct layout_request *request;
	const struct key_context *context;
};

static bool has_column(const struct columns *columns, struct column wanted)
{
	VECTOR_FOR_EACH (column, columns)
		if (column->measure == wanted.measure && column->key == wanted.key)
			return true;
	return false;
}

static void add_column(struct columns *columns, struct column column)
{
	if (!has_column(columns, column))
		VECTOR_PUSH(columns, column);
}

static void add_columns(struct columns *columns, const struct columns *more)
{
	VECTOR_FOR_EACH (column, more)
		add_column(columns, *column);
}

static struct column measure_column(size_t measure)
{
	return (struct column){ .measure = &measures[measure] };
}

static void add_key(struct layout *layout, const struct sort_key *key, struct columns *columns)
{
	size_t index = 0;

	for (; index < layout->keys.count; index++) {
		const struct sort_key *other = &layout->keys.items[index];

		if (other->name == key->name && other->event == key->event && other->is_raw == key->is_raw)
			break;
	}
	if (index == layout->keys.count)
		VECTOR_PUSH(&layout->keys, *key);
	add_column(columns, (struct column){ .key = index });
}

static bool name_fits(const char *typed, const char *name, bool is_whole)
{
	return strncasecmp(typed, name, strlen(typed) + is_whole) == 0;
}

/* perf's keys that we lack. */
static const struct {
	const char *names, *advice;
} refused_keys[] = {
	{ "type typeoff typecln", "brisk does not profile data types; symbol_daddr names the variables" },
	{ "simd", "it needs a hardware trace" },
	{ "ipc_lbr callchain_branch_predicted callchain_branch_abort callchain_branch_cycles",
	  "with -b, the keys cycles, mispredict and abort describe each branch" },
};

static struct error *unknown_name(const struct parser *parser, const char *name)
{
	AUTO_STRING_LIST names = { 0 };

	for (size_t i = 0; i < COUNT_OF(refused_keys); i++) {
		AUTO_STRING_LIST refused = { 0 };

		string_list_split(&refused, refused_keys[i].names, " ");
		if (string_list_contains(&refused, name))
			return error_usage("the key '%s' is not supported: %s", name, refused_keys[i].advice);
	}

	for (const struct sort_key *key = sort_key_table; key->name; key++)
		string_list_add(&names, key->name);
	for (size_t i = 0; i < COUNT_OF(measures); i++)
		string_list_add(&names, measures[i].name);
	string_list_split(&names, "sym,trace_fields,op,cache,memory,dtlb", ",");
	trace_keys_list(parser->context, &names);
	return error_suggest(error_usage("unknown sort key or field '%s'", name), name, &names);
}

static struct error *add_table_key(struct parser *parser, const struct sort_key *key, struct columns *columns)
{
	const struct recording *recording = parser->context->recording;

	if (key->flags & KEY_NEEDS_BRANCHES && parser->request->mode != LEDGER_BRANCHES)
		return error_usage("the key '%s' is for branch stacks: record with -b, and report with -b",
				   key->name);
	if (key->details && !recording)
		return error_usage("the key '%s' needs single samples, and the input has only their sums",
				   key->name);
	if (text_ends_with(key->name, "p_stage_cyc") && recording_machine(recording) != EM_PPC64)
		return NULL; /* only POWER counts them, but the memory mode always asks */
	add_key(parser->layout, key, columns);
	return NULL;
}

static struct error *add_builtin(struct parser *parser, const char *name, bool is_whole,
				 struct columns *columns, bool *found)
{
	*found = true;
	for (const struct sort_key *key = sort_key_table; key->name; key++)
		if (name_fits(name, key->name, is_whole))
			return add_table_key(parser, key, columns);
	for (size_t i = 0; i < COUNT_OF(measures); i++) {
		if (name_fits(name, measures[i].name, is_whole)) {
			if (measures[i].details && !parser->context->recording)
				return error_usage(
					"the field '%s' needs single samples, and the input has only their sums",
					name);
			add_column(columns, measure_column(i));
			return NULL;
		}
	}
	*found = false;
	return NULL;
}

static bool add_access_field(struct layout *layout, const char *name, struct columns *columns)
{
	bool found = false;

	for (size_t i = 0; i < ACCESS_KIND_COUNT; i++) {
		if (name_fits(name, access_measures[i].field->name, true)) {
			add_column(columns, (struct column){ .measure = &access_measures[i] });
			layout->has_accesses = found = true;
		}
	}
	return found;
}

/* A whole name comes first, then a tracepoint's field, then an abbreviation. */
static struct error *add_name(struct parser *parser, const char *name, struct columns *columns)
{
	struct sort_keys fields = { 0 };
	bool found;

	TRY(add_builtin(parser, name, true, columns, &found));
	if (found)
		return NULL;
	TRY(trace_keys_add(&fields, name, parser->context));
	VECTOR_FOR_EACH (key, &fields)
		add_key(parser->layout, key, columns);
	found = fields.count;
	VECTOR_DEINIT(&fields);
	if (!found && add_access_field(parser->layout, name, columns))
		return parser->context->recording ?
			       NULL :
			       error_usage(
				       "the field '%s' needs single samples, and the input has only their sums",
				       name);
	if (!found)
		TRY(add_builtin(parser, name, false, columns, &found));
	return found ? NULL : unknown_name(parser, name);
}

static struct error *add_names(struct parser *parser, const char *text, struct columns *columns)
{
	AUTO_STRING_LIST names = { 0 };

	string_list_split(&names, text, ", ");
	VECTOR_FOR_EACH (name, &names)
		TRY(add_name(parser, *name, columns));
	return NULL;
}

static bool has_only_tracepoints(const struct key_context *context)
{
	if (!context->catalog)
		return false;
	VECTOR_FOR_EACH (event, &context->recording->events) {
		const struct perf_event_attr *attribute = &(*event)->attribute;
		bool is_dummy =
			attribute->type == PERF_TYPE_SOFTWARE && attribute->config == PERF_COUNT_SW_DUMMY;

		if (attribute->type != PERF_TYPE_TRACEPOINT && !is_dummy)
			return false;
	}
	return true;
}

static const char *default_sort(const struct parser *parser)
{
	if (parser->request->default_sort)
		return parser->request->default_sort;
	if (parser->request->mode == LEDGER_BRANCHES)
		return "comm,dso_from,symbol_from,symbol_to,cycles";
	if (parser->request->mode == LEDGER_MEMORY)
		return "local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,local_ins_lat,"
		       "local_p_stage_cyc";
	if (has_only_tracepoints(parser->context))
		return parser->context->shows_raw_trace ? "trace_fields" : "trace";
	return "comm,dso,symbol";
}

static bool replaces_default(const char *text)
{
	return text && text[0] != '+';
}

static char *whole_sort_text(const struct parser *parser)
{
	const struct layout_request *request = parser->request;
	const char *sort = request->sort;

	if (!sort)
		return copy_string(replaces_default(request->fields) ? "" : default_sort(parser));
	if (sort[0] == '+')
		return format_string("%s,%s", default_sort(parser), sort + 1);
	/* perf's report has this empty column whenever "symbol" is spelt out. */
	if (strstr(sort, "symbol") && !strstr(sort, "ipc_null") && request->mode != LEDGER_BRANCHES &&
	    !request->default_sort)
		return format_string("%s,ipc_null", sort);
	return copy_string(sort);
}

static void add_default_measures(struct layout *layout, const struct layout_request *request)
{
	if (request->has_children && request->prefers_latency)
		add_column(&layout->columns, measure_column(CHILDREN_LATENCY));
	if (request->has_children)
		add_column(&layout->columns, measure_column(CHILDREN));
	if (request->prefers_latency)
		add_column(&layout->columns, measure_column(LATENCY));
	add_column(&layout->columns, measure_column(OVERHEAD));
	if (!request->prefers_latency && layout_details(layout) & DETAIL_BIT(PARALLELISM))
		add_column(&layout->columns, measure_column(LATENCY));
	if (request->shows_cpu_modes) {
		add_column(&layout->columns, measure_column(KERNEL));
		add_column(&layout->columns, measure_column(USER));
	}
	if (request->shows_cpu_modes && request->shows_guest_modes) {
		add_column(&layout->columns, measure_column(GUEST_KERNEL));
		add_column(&layout->columns, measure_column(GUEST_USER));
	}
	if (request->shows_samples)
		add_column(&layout->columns, measure_column(SAMPLES));
	if (request->shows_period)
		add_column(&layout->columns, measure_column(PERIOD));
}

/* The largest rows come first, unless --sort places the overhead itself. */
static void order_by_overhead(struct layout *layout)
{
	struct columns order = { 0 };

	if (!has_column(&layout->order, measure_column(OVERHEAD)) &&
	    !has_column(&layout->order, measure_column(CHILDREN)) &&
	    !has_column(&layout->order, measure_column(LATENCY))) {
		if (layout->has_children)
			add_column(&order,
				   measure_column(layout->prefers_latency ? CHILDREN_LATENCY : CHILDREN));
		add_column(&order, measure_column(layout->prefers_latency ? LATENCY : OVERHEAD));
	}
	add_columns(&order, &layout->order);
	VECTOR_DEINIT(&layout->order);
	layout->order = order;
}

const char *key_filtered_value(const struct sort_key *key, const struct filter *filter)
{
	const struct string_list *list = NULL;

	if (!filter || key->field)
		return NULL;
	if (text_equal(key->name, "comm"))
		list = &filter->comms;
	else if (text_equal(key->name, "dso"))
		list = &filter->binaries;
	else if (text_equal(key->name, "symbol"))
		list = &filter->symbols;
	return list && list->count == 1 ? list->items[0] : NULL;
}

static void hide_filtered_keys(struct layout *layout, const struct filter *filter)
{
	size_t count = 0;

	VECTOR_FOR_EACH (key, &layout->keys)
		count += key_filtered_value(key, filter) != NULL;
	VECTOR_FOR_EACH (key, &layout->keys)
		if (count < layout->keys.count && key_filtered_value(key, filter))
			key->flags |= KEY_IS_HIDDEN;
}

struct error *layout_parse(struct layout *layout, const struct layout_request *request,
			   const struct key_context *context)
{
	struct parser parser = { layout, request, context };
	bool has_own_fields = replaces_default(request->fields);

	layout->has_children = request->has_children;
	layout->prefers_latency = request->prefers_latency;
	layout->sort_text = whole_sort_text(&parser);
	TRY(add_names(&parser, layout->sort_text, &layout->order));
	if (request->has_parent)
		TRY(add_name(&parser, "parent", &layout->order));
	if (!has_own_fields) {
		add_default_measures(layout, request);
		order_by_overhead(layout);
	}
	if (request->fields)
		TRY(add_names(&parser, request->fields + !has_own_fields, &layout->columns));
	add_columns(&layout->order, &layout->columns);
	add_columns(&layout->columns, &layout->order);
	if (!layout->columns.count)
		return error_usage("--fields names no column; try --fields overhead,symbol");
	layout->has_children |= has_column(&layout->columns, measure_column(CHILDREN)) ||
				has_column(&layout->columns, measure_column(CHILDREN_LATENCY));
	VECTOR_FOR_EACH (column, &layout->columns)
		layout->has_latency |= column->measure && column->measure->is_latency;
	hide_filtered_keys(layout, request->filter);
	return NULL;
}

void layout_deinit(struct layout *layout)
{
	VECTOR_DEINIT(&layout->keys);
	VECTOR_DEINIT(&layout->columns);
	VECTOR_DEINIT(&layout->order);
	free(layout->sort_text);
}

unsigned layout_details(const struct layout *layout)
{
	unsigned details = layout->has_latency ? DETAIL_BIT(PARALLELISM) : 0;

	details |= layout->has_accesses ? DETAIL_BIT(DATA_SOURCE) : 0;
	VECTOR_FOR_EACH (key, &layout->keys)
		details |= key->details;
	VECTOR_FOR_EACH (column, &layout->columns)
		details |= column->measure ? column->measure->details : 0;
	return details;
}

bool layout_has_flag(const struct layout *layout, enum key_flag flag)
{
	VECTOR_FOR_EACH (key, &layout->keys)
		if (key->flags & flag)
			return true;
	return false;
}

int layout_find_key(const struct layout *layout, const char *name)
{
	VECTOR_FOR_EACH (key, &layout->keys)
		if (!key->field && text_equal(key->name, name))
			return (int)(key - layout->keys.items);
	return -1;
}

const char *layout_title(const struct layout *layout, struct column column)
{
	if (!column.measure)
		return layout->keys.items[column.key].title;
	return layout->has_children && column.measure == &measures[OVERHEAD] ? "Self" : column.measure->title;
}
