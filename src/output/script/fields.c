#include "output/script/fields.h"

#define WEIGHTS (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)

static const struct field_row {
	const char *name;
	uint64_t needs; /* one of these PERF_SAMPLE_ bits */
	const char *how_to_record;
} rows[FIELD_COUNT] = {
	[FIELD_COMM] = { "comm" },
	[FIELD_TID] = { "tid", PERF_SAMPLE_TID },
	[FIELD_PID] = { "pid", PERF_SAMPLE_TID },
	[FIELD_TIME] = { "time", PERF_SAMPLE_TIME, "-T" },
	[FIELD_CPU] = { "cpu", PERF_SAMPLE_CPU, "--sample-cpu" },
	[FIELD_EVENT] = { "event" },
	[FIELD_TRACE] = { "trace" },
	[FIELD_IP] = { "ip", PERF_SAMPLE_IP },
	[FIELD_SYMBOL] = { "sym" },
	[FIELD_BINARY] = { "dso" },
	[FIELD_SOURCE_LINE] = { "srcline" },
	[FIELD_SOURCE_CODE] = { "srccode", PERF_SAMPLE_IP },
	[FIELD_INSTRUCTION] = { "insn" },
	[FIELD_INSTRUCTION_LENGTH] = { "insnlen" },
	[FIELD_PATH] = { "brstackinsn", PERF_SAMPLE_BRANCH_STACK, "-b" },
	[FIELD_PATH_LENGTHS] = { "brstackinsnlen", PERF_SAMPLE_BRANCH_STACK, "-b" },
	[FIELD_METRIC] = { "metric", PERF_SAMPLE_READ, "a group and :S, as in -e '{cycles,instructions}:S'" },
	[FIELD_ADDRESS] = { "addr", PERF_SAMPLE_ADDR, "-d" },
	[FIELD_SYMBOL_OFFSET] = { "symoff" },
	[FIELD_PERIOD] = { "period" },
	[FIELD_INTERRUPT_REGISTERS] = { "iregs", PERF_SAMPLE_REGS_INTR, "-I" },
	[FIELD_USER_REGISTERS] = { "uregs", PERF_SAMPLE_REGS_USER, "--user-regs" },
	[FIELD_BRANCHES] = { "brstack" },
	[FIELD_BRANCH_SYMBOLS] = { "brstacksym" },
	[FIELD_BRANCH_OFFSETS] = { "brstackoff" },
	[FIELD_DATA_SOURCE] = { "data_src", PERF_SAMPLE_DATA_SRC, "-d" },
	[FIELD_WEIGHT] = { "weight", WEIGHTS, "-W" },
	[FIELD_BPF_OUTPUT] = { "bpf-output" },
	[FIELD_PHYSICAL_ADDRESS] = { "phys_addr", PERF_SAMPLE_PHYS_ADDR, "--phys-data" },
	[FIELD_MISC] = { "misc" },
	[FIELD_TIME_OF_DAY] = { "tod" },
	[FIELD_DATA_PAGE_SIZE] = { "data_page_size", PERF_SAMPLE_DATA_PAGE_SIZE, "--data-page-size" },
	[FIELD_CODE_PAGE_SIZE] = { "code_page_size", PERF_SAMPLE_CODE_PAGE_SIZE, "--code-page-size" },
	[FIELD_INSTRUCTION_LATENCY] = { "ins_lat", PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
	[FIELD_BINARY_OFFSET] = { "dsoff" },
	[FIELD_DISASSEMBLY] = { "disasm" },
	[FIELD_PATH_DISASSEMBLY] = { "brstackdisasm", PERF_SAMPLE_BRANCH_STACK, "-b" },
	[FIELD_CGROUP] = { "cgroup", PERF_SAMPLE_CGROUP, "--all-cgroups" },
	[FIELD_RETIRE_LATENCY] = { "retire_lat", PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
};

static const char *const hardware_trace_fields[] = { "flags", "callindent",  "synth",
						     "ipc",   "machine_pid", "vcpu" };

/* By kind, as written before a colon. */
static const char *const kind_names[EVENT_KINDS] = {
	[PERF_TYPE_HARDWARE] = "hw", [PERF_TYPE_SOFTWARE] = "sw",      [PERF_TYPE_TRACEPOINT] = "trace",
	[PERF_TYPE_RAW] = "raw",     [PERF_TYPE_BREAKPOINT] = "break",
};

#define CONTEXT_FIELDS (FIELD(COMM) | FIELD(TID) | FIELD(CPU) | FIELD(TIME) | FIELD(EVENT))
#define PLACE_FIELDS (FIELD(IP) | FIELD(SYMBOL) | FIELD(SYMBOL_OFFSET) | FIELD(BINARY))
#define MEMORY_FIELDS                                                                    \
	(FIELD(ADDRESS) | FIELD(DATA_SOURCE) | FIELD(WEIGHT) | FIELD(PHYSICAL_ADDRESS) | \
	 FIELD(DATA_PAGE_SIZE) | FIELD(CODE_PAGE_SIZE) | FIELD(INSTRUCTION_LATENCY))

static uint64_t default_fields(unsigned kind)
{
	if (kind == PERF_TYPE_TRACEPOINT)
		return CONTEXT_FIELDS | FIELD(TRACE);
	return CONTEXT_FIELDS | PLACE_FIELDS | FIELD(PERIOD) |
	       (kind == PERF_TYPE_SOFTWARE ? FIELD(BPF_OUTPUT) :
		kind == PERF_TYPE_RAW	   ? MEMORY_FIELDS :
					     0);
}

static unsigned kind_of(const struct event *event)
{
	return MINIMUM(event->attribute.type, (unsigned)EVENT_KIND_OTHER);
}

static struct error *find_field(const char *name, bool is_removed, uint64_t *bit)
{
	AUTO_STRING_LIST names = { 0 };

	*bit = 0;
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		if (text_equal(name, rows[i].name)) {
			*bit = UINT64_C(1) << i;
			return NULL;
		}
		string_list_add(&names, rows[i].name);
	}
	for (size_t i = 0; i < COUNT_OF(hardware_trace_fields); i++)
		if (text_equal(name, hardware_trace_fields[i]))
			return is_removed ?
				       NULL :
				       error_usage(
					       "the field '%s' needs a hardware trace, which brisk does not decode",
					       name);
	if (text_equal(name, "brcntr"))
		return is_removed ?
			       NULL :
			       error_usage(
				       "the field 'brcntr' is not supported: 'brstack' has each branch's cycles");
	return error_suggest(error_usage("there is no field '%s'", name), name, &names);
}

struct field_list {
	uint64_t plain, added, removed;
	bool is_relative;
};

static struct error *parse_list(const char *text, struct field_list *list)
{
	AUTO_STRING_LIST words = { 0 };

	string_list_split(&words, text, ",");
	VECTOR_FOR_EACH (word, &words) {
		char sign = **word == '+' || **word == '-' ? **word : 0;
		uint64_t bit;

		TRY(find_field(*word + !!sign, sign == '-', &bit));
		list->is_relative |= sign;
		list->plain |= sign ? 0 : bit;
		list->added = sign == '-' ? list->added & ~bit : list->added | bit;
		list->removed = sign == '-' ? list->removed | bit : list->removed & ~bit;
	}
	return list->plain && list->is_relative ?
		       error_usage(
			       "either list the fields, or change the defaults with + and -, but not both") :
		       NULL;
}

static void choose(struct field_choice *choice, unsigned kind, const struct field_list *list, bool is_named)
{
	__typeof__(&choice->kinds[0]) chosen = &choice->kinds[kind];

	if (!list->is_relative)
		chosen->added = chosen->removed = 0;
	chosen->replaces_defaults |= !list->is_relative;
	chosen->is_named = is_named;
	chosen->added = (chosen->added & ~list->removed) | list->added;
	chosen->removed = (chosen->removed & ~list->added) | list->removed;
}

struct error *field_choice_parse(struct field_choice *choice, const char *text)
{
	const char *colon = strchr(text, ':');
	struct field_list list = { 0 };

	TRY(parse_list(colon ? colon + 1 : text, &list));
	if (!colon && !list.plain && !list.is_relative)
		return error_usage("the list of fields is empty");
	for (unsigned kind = 0; kind < EVENT_KINDS; kind++) {
		const char *name = kind_names[kind];

		if (!colon) {
			choose(choice, kind, &list, false);
		} else if (name && text_starts_with(text, name) && text + strlen(name) == colon) {
			choose(choice, kind, &list, true);
			return NULL;
		}
	}
	return colon ? error_usage("'%.*s' is no kind of event: write hw, sw, trace, raw or break",
				   (int)(colon - text), text) :
		       NULL;
}

static struct error *drop_unrecorded(const struct event *event, uint64_t asked, uint64_t *fields)
{
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		const struct field_row *row = &rows[i];

		if (!(*fields >> i & 1) || !row->needs || event_has(event, row->needs))
			continue;
		/* perf2bolt always asks for addresses, and goes on without them only if it finds perf's sentence. */
		if (asked >> i & 1 && i == FIELD_ADDRESS)
			return error_create(
				"the samples of %s do not hold the field 'addr'; leave it out of -F, or record with -d\n"
				"In perf's words: Samples for '%s' event do not have ADDR attribute set. Cannot print 'addr' field.",
				event->name, event->name);
		if (asked >> i & 1)
			return error_create(
				"the samples of %s do not hold the field '%s'; leave it out of -F%s%s",
				event->name, row->name, row->how_to_record ? ", or record with " : "",
				row->how_to_record ? row->how_to_record : "");
		*fields &= ~(UINT64_C(1) << i);
	}
	return NULL;
}

static struct error *check_combination(const struct recording *recording, uint64_t asked, uint64_t fields)
{
	if (asked & FIELD(SYMBOL_OFFSET) && !(fields & FIELD(SYMBOL)))
		return error_usage("the field 'symoff' needs the field 'sym'");
	if (asked & FIELD(SOURCE_LINE) && !(fields & FIELD(IP)))
		return error_usage("the field 'srcline' needs the field 'ip'");
	if (fields & FIELD(TIME_OF_DAY) && !recording->features.clock.known)
		return error_create(
			"%s does not tie its clock to the time of day; leave out the field 'tod', or record with -k",
			recording->name);
	return NULL;
}

/* As in perf, the first event of a kind decides for all of that kind, so that columns line up. */
static struct error *apply_to_kind(const struct field_choice *choice, unsigned kind,
				   const struct recording *recording, bool shows_stacks, uint64_t *fields)
{
	__typeof__(&choice->kinds[0]) chosen = &choice->kinds[kind];
	uint64_t wanted = chosen->replaces_defaults ? 0 : default_fields(kind);
	const struct event *first = NULL;

	VECTOR_FOR_EACH (event, &recording->events) {
		if (kind_of(*event) != kind)
			continue;
		first = first ? first : *event;
		if (shows_stacks && event_has_stacks(*event) && kind == PERF_TYPE_TRACEPOINT &&
		    !chosen->replaces_defaults)
			wanted |= PLACE_FIELDS;
	}
	if (!first)
		return NULL;
	wanted = (wanted | chosen->added) & ~chosen->removed;
	if (wanted & FIELD(BINARY_OFFSET))
		wanted |= FIELD(BINARY);
	TRY(drop_unrecorded(first, chosen->added, &wanted));
	TRY(check_combination(recording, chosen->added, wanted));
	VECTOR_FOR_EACH (event, &recording->events)
		if (kind_of(*event) == kind)
			fields[(*event)->index] = wanted;
	return NULL;
}

struct error *field_choice_apply(const struct field_choice *choice, const struct recording *recording,
				 bool shows_stacks, uint64_t *fields)
{
	for (unsigned kind = 0; kind < EVENT_KINDS; kind++)
		TRY(apply_to_kind(choice, kind, recording, shows_stacks, fields));
	return NULL;
}

void field_choice_note_unused(const struct field_choice *choice, const struct recording *recording,
			      struct notes *notes)
{
	bool is_recorded[EVENT_KINDS] = { 0 };

	VECTOR_FOR_EACH (event, &recording->events)
		is_recorded[kind_of(*event)] = true;
	for (unsigned kind = 0; kind < EVENT_KINDS; kind++)
		if (choice->kinds[kind].is_named && !is_recorded[kind])
			notes_add(notes, "%s has no events of the kind '%s', so that -F changes nothing",
				  recording->name, kind_names[kind]);
}
