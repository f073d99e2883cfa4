#include "events/oprofile_events.h"

#include <inttypes.h>
#include <strings.h>

#include "events/libpfm.h"
#include "events/terms.h"

static const struct {
	const char *name, *generic;
} common_names[] = {
	{ OPROFILE_CYCLES, "cycles" },
	{ "CPU_CYCLES", "cycles" },
	{ "UNHALTED_REFERENCE_CYCLES", "ref-cycles" },
	{ "INST_RETIRED", "instructions" },
	{ "RETIRED_INSTRUCTIONS", "instructions" },
	{ "BR_INST_RETIRED", "branch-instructions" },
	{ "BR_MISS_PRED_RETIRED", "branch-misses" },
	{ "LLC_REFS", "cache-references" },
	{ "LLC_MISSES", "cache-misses" },
};

/* OProfile's names of processors, and libpfm4's. */
static const char *const cpu_types[][2] = {
	{ "i386/core_2", "core" },
	{ "i386/core_i7", "nhm" },
	{ "i386/nehalem", "nhm" },
	{ "i386/westmere", "wsm" },
	{ "i386/sandybridge", "snb" },
	{ "i386/ivybridge", "ivb" },
	{ "i386/haswell", "hsw" },
	{ "i386/broadwell", "bdw" },
	{ "i386/skylake", "skl" },
	{ "i386/atom", "atom" },
	{ "i386/silvermont", "slm" },
	{ "i386/goldmont", "glm" },
	{ "i386/arch_perfmon", "ix86arch" },
	{ "x86-64/family10", "amd64_fam10h_istanbul" },
	{ "x86-64/family15h", "amd64_fam15h_interlagos" },
};

const char *oprofile_generic_name(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(common_names); i++)
		if (!strcasecmp(common_names[i].name, name))
			return common_names[i].generic;
	return NULL;
}

static struct masked_event *find(const struct masked_events *known, const char *name)
{
	VECTOR_FOR_EACH (event, &known->events)
		if (!strcasecmp(event->name, name))
			return event;
	return NULL;
}

static const struct masked_event *find_by_alias(const struct masked_events *known, const char *alias)
{
	VECTOR_FOR_EACH (entry, &known->entries)
		if (entry->alias && text_equal(entry->alias, alias))
			return find(known, entry->name);
	return NULL;
}

static bool find_term(const char *encoding, const char *name, uint64_t *value)
{
	AUTO_EVENT_TERMS terms = { 0 };

	if (!encoding || error_discard(event_terms_parse(&terms, encoding)))
		return false;
	VECTOR_FOR_EACH (term, &terms)
		if (text_equal(term->name, name))
			return !error_discard(event_term_number(term, value));
	return false;
}

/* The imported tables have an event EVENT.MASK for each mask. */
static void add_entry(struct masked_events *known, const struct event_entry *entry)
{
	bool is_of_table = entry->kind == EVENT_KIND_TABLE;
	const char *dot = is_of_table ? strchr(entry->name, '.') : NULL;
	const char *name =
		dot ? event_entries_format(&known->entries, "%.*s", (int)(dot - entry->name), entry->name) :
		      entry->name;
	struct masked_event *event = find(known, name);

	if (event && (!is_of_table || event->separator != '.'))
		return;
	if (!event) {
		VECTOR_PUSH(&known->events, (struct masked_event){ name, entry->description ?: "",
								   .separator = is_of_table ? '.' : ':' });
		event = &VECTOR_LAST(&known->events);
		event->has_code = find_term(entry->encoding, "event", &event->code);
	}
	for (size_t i = 0; i < entry->unit_mask_count; i++)
		VECTOR_PUSH(&event->masks, entry->unit_masks[i]);
	if (dot) {
		VECTOR_PUSH(&event->masks, (struct unit_mask){ dot + 1, entry->description ?: "" });
		find_term(entry->encoding, "umask", &VECTOR_LAST(&event->masks).value);
	} else if (!entry->unit_mask_count) {
		event->native = name;
	}
}

static void add_entries(struct masked_events *known)
{
	VECTOR_FOR_EACH (entry, &known->entries)
		add_entry(known, entry);
}

static void add_common_names(struct masked_events *known, event_probe *probe)
{
	for (size_t i = 0; i < COUNT_OF(common_names); i++) {
		const char *name = common_names[i].name, *generic = common_names[i].generic;
		struct masked_event *event = find(known, name);

		if (event)
			event->native = generic;
		else if (!probe || probe(generic))
			VECTOR_PUSH(&known->events,
				    (struct masked_event){
					    name,
					    event_entries_format(&known->entries, "The same as %s", generic),
					    generic, ':' });
	}
}

struct error *masked_events_load(struct masked_events *known, event_probe *probe)
{
	static const enum event_kind kinds[] = { EVENT_KIND_TABLE,    EVENT_KIND_LIBPFM, EVENT_KIND_HARDWARE,
						 EVENT_KIND_SOFTWARE, EVENT_KIND_CACHE,	 EVENT_KIND_SYSFS };

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		TRY(event_entries_add(&known->entries, event_list_catalog(&known->list), kinds[i], probe));
	add_entries(known);
	add_common_names(known, probe);
	return NULL;
}

struct error *masked_events_load_for(struct masked_events *known, const char *cpu_type)
{
	AUTO_STRING_LIST names = { 0 };
	const char *forced = cpu_type;

	for (size_t i = 0; i < COUNT_OF(cpu_types); i++) {
		string_list_add(&names, cpu_types[i][0]);
		if (text_equal(cpu_types[i][0], cpu_type))
			forced = cpu_types[i][1];
	}
	TRY(event_table_load(&known->table, cpu_type));
	VECTOR_FOR_EACH (row, &known->table.events)
		if (!row->scope.pmu)
			VECTOR_PUSH(&known->entries,
				    (struct event_entry){ EVENT_KIND_TABLE, row->event.name,
							  .description = row->event.description,
							  .encoding = row->event.terms });
	if (!known->entries.count && *forced) {
		setenv("LIBPFM_FORCE_PMU", forced, 1);
		libpfm_list(event_list_catalog(&known->list), &known->entries);
	}
	add_entries(known);
	if (known->events.count)
		return NULL;
	return error_suggest(error_usage("no events are known for the CPU type '%s' (give a name such as "
					 "i386/skylake, or the id of a table from 'brisk list --import')",
					 cpu_type),
			     cpu_type, &names);
}

void masked_events_deinit(struct masked_events *known)
{
	VECTOR_FOR_EACH (event, &known->events)
		VECTOR_DEINIT(&event->masks);
	VECTOR_DEINIT(&known->events);
	event_entries_deinit(&known->entries);
	event_table_deinit(&known->table);
	event_list_deinit(&known->list);
}

struct error *masked_events_find(const struct masked_events *known, const char *name,
				 const struct masked_event **out)
{
	AUTO_STRING_LIST names = { 0 };

	if ((*out = find(known, name) ?: find_by_alias(known, name)))
		return NULL;
	VECTOR_FOR_EACH (event, &known->events)
		string_list_add(&names, event->name);
	VECTOR_FOR_EACH (entry, &known->entries)
		if (entry->alias)
			string_list_add(&names, entry->alias);
	return error_suggest(error_usage("unknown event '%s' (ophelp lists the known ones)", name), name,
			     &names);
}

const struct unit_mask *masked_event_default_mask(const struct masked_event *event)
{
	if (event->native)
		return NULL;
	VECTOR_FOR_EACH (mask, &event->masks)
		if (mask->is_default)
			return mask;
	return event->masks.items;
}

static bool parse_number(const char *text, uint64_t *out)
{
	return text_to_unsigned(text, strncasecmp(text, "0x", 2) ? 10 : 16, out);
}

static struct error *find_mask(const struct masked_event *event, const char *text,
			       const struct unit_mask **out)
{
	AUTO_STRING_LIST names = { 0 };
	AUTO_BUFFER all = { 0 };
	uint64_t value;
	bool is_number = parse_number(text, &value);

	*out = masked_event_default_mask(event);
	if (is_number && !value && !*out)
		return NULL;
	VECTOR_FOR_EACH (mask, &event->masks) {
		if (is_number ? mask->value == value : !strcasecmp(mask->name, text)) {
			*out = mask;
			return NULL;
		}
		string_list_add(&names, mask->name);
		buffer_printf(&all, "%s%s (0x%02" PRIx64 ")", all.size ? ", " : "", mask->name, mask->value);
	}
	if (is_number && !value)
		return NULL;
	return error_suggest(error_usage("%s has no unit mask '%s'; it has %s", event->name, text,
					 all.size ? buffer_string(&all) : "none, so write 0"),
			     text, &names);
}

static struct error *parse_switch(const char *text, const char *what, bool *out)
{
	*out = !text || text_equal(text, "1");
	return *out || text_equal(text, "0") ? NULL :
					       error_usage("the %s field is 0 or 1, not '%s'", what, text);
}

static bool is_native_event(const char *name)
{
	AUTO_EVENT_LIST list = { 0 };

	return !strpbrk(name, "/{") && !error_discard(event_list_parse(&list, name));
}

static struct error *resolve(struct event_spec *spec, const struct masked_events *known, const char *name,
			     const char *mask_text)
{
	struct masked_event plain = { .name = name, .native = name };
	const struct masked_event *event = &plain;
	const struct unit_mask *mask;

	if (find(known, name) || !is_native_event(name))
		TRY(masked_events_find(known, name, &event));
	mask = masked_event_default_mask(event);
	if (mask_text)
		TRY(find_mask(event, mask_text, &mask));
	spec->name = mask && mask_text ? format_string("%s:%s", name, mask_text) : copy_string(name);
	spec->native = mask ? format_string("%s%c%s", event->name, event->separator, mask->name) :
			      copy_string(event->native);
	return NULL;
}

static struct error *parse_spec(struct event_spec *spec, const struct masked_events *known, const char *text,
				bool has_count)
{
	AUTO_FREE char *copy = copy_string(text);
	char *rest = copy;
	const char *name = strsep(&rest, ":"), *count = has_count ? strsep(&rest, ":") : NULL;
	const char *mask = strsep(&rest, ":"), *kernel = strsep(&rest, ":"), *user = strsep(&rest, ":");

	if (rest || !*name || (has_count && !count))
		return error_usage("write NAME%s[:UNITMASK[:KERNEL[:USER]]]", has_count ? ":COUNT" : "");
	if (count && (!parse_number(count, &spec->count) || !spec->count || spec->count > INT64_MAX))
		return error_usage("the count is the number of events between samples, not '%s'", count);
	TRY(parse_switch(kernel, "kernel", &spec->counts_kernel));
	TRY(parse_switch(user, "user", &spec->counts_user));
	if (!spec->counts_kernel && !spec->counts_user)
		return error_usage("with both kernel and user at 0 nothing is counted");
	return resolve(spec, known, name, mask);
}

struct error *event_specs_add(struct event_specs *specs, const struct masked_events *known, const char *text,
			      bool has_count)
{
	struct event_spec spec = { 0 };

	TRY(error_prefix(parse_spec(&spec, known, text, has_count), "event '%s'", text));
	VECTOR_PUSH(specs, spec);
	return NULL;
}

void event_specs_deinit(struct event_specs *specs)
{
	VECTOR_FOR_EACH (spec, specs) {
		free(spec->name);
		free(spec->native);
	}
	VECTOR_DEINIT(specs);
}

char *event_spec_native(const struct event_spec *spec, bool with_period)
{
	const char *level = !spec->counts_user ? "k" : !spec->counts_kernel ? "u" : "";

	if (with_period)
		return format_string("%s/period=%" PRIu64 "/%s", spec->native, spec->count, level);
	return format_string("%s%s%s", spec->native, *level ? ":" : "", level);
}
