#include <fnmatch.h>

#include "analysis/syscalls/events.h"
#include "cmd/trace/settings.h"

#define SETTINGS struct trace_settings

/* Commas inside an event's /terms/ or a {group} do not end it. */
static size_t word_length(const char *text)
{
	bool is_in_terms = false, is_in_group = false;
	size_t length = 0;

	for (; text[length] && (text[length] != ',' || is_in_terms || is_in_group); length++) {
		is_in_terms ^= text[length] == '/' && strchr(text + length + !is_in_terms, '/');
		is_in_group = text[length] == '{' || (is_in_group && text[length] != '}');
	}
	return length;
}

static struct error *add_chosen(void *field, const char *value)
{
	SETTINGS *settings = CONTAINER_OF(field, SETTINGS, chosen);
	bool is_excluded = *value == '!';

	for (value += is_excluded;; value++) {
		size_t length = word_length(value += strspn(value, " "));

		if (!length)
			return error_usage("a name in the list is empty");
		VECTOR_PUSH(&settings->chosen,
			    (struct chosen_event){ copy_string_part(value, length), NULL, is_excluded });
		if (!*(value += length))
			return NULL;
	}
}

static struct error *add_filter(void *field, const char *value)
{
	SETTINGS *settings = CONTAINER_OF(field, SETTINGS, chosen);

	if (!settings->chosen.count || !strchr(VECTOR_LAST(&settings->chosen).text, ':') ||
	    VECTOR_LAST(&settings->chosen).filter)
		return error_usage("give it once, after -e with a tracepoint");
	VECTOR_LAST(&settings->chosen).filter = copy_string(value);
	return NULL;
}

static bool is_fault_kind(const char *word)
{
	return text_equal(word, "all") || text_equal(word, "maj") || text_equal(word, "min");
}

static struct error *add_faults(void *field, const char *value)
{
	SETTINGS *settings = CONTAINER_OF(field, SETTINGS, with_minor_faults);

	value = value ? value + (*value == '=') : "maj";
	if (!is_fault_kind(value))
		return error_usage("'%s' is none of all, maj and min", value);
	settings->with_minor_faults |= !text_equal(value, "maj");
	settings->with_major_faults |= !text_equal(value, "min");
	return NULL;
}

static struct error *switch_calls(void *field, const char *value)
{
	*(enum event_switch *)field = value ? EVENT_SWITCH_OFF : EVENT_SWITCH_ON;
	return NULL;
}

const struct option trace_choice_options[] = {
	OPTION_CALLBACK(
		'e', "event", SETTINGS, chosen, "NAMES",
		"only these system calls and events, such as 'open*,sched:sched_switch'; with a leading !, all other calls",
		add_chosen),
	OPTION_CALLBACK(0, "expr", SETTINGS, chosen, "NAMES", NULL, add_chosen),
	OPTION_CALLBACK(0, "filter", SETTINGS, chosen, "FILTER",
			"the kernel's filter for the last tracepoint of -e", add_filter),
	OPTION_CALLBACK('F', "pf", SETTINGS, with_minor_faults, "[all|maj|min]",
			"also page faults (default: maj)", add_faults, .takes_next = is_fault_kind),
	OPTION_FLAG(0, "sched", SETTINGS, with_runtime, "also how long each thread ran, for the summary"),
	OPTION_CALLBACK(0, "syscalls", SETTINGS, with_calls, NULL,
			"system calls (the default, unless -e names only events; see --no-syscalls)",
			switch_calls, .negatable = true),
	OPTION_END,
};

/* Takes the word as an event, or says why it is none. */
typedef struct error *event_taker(SETTINGS *settings, const struct chosen_event *chosen, const void *context);

static struct error *sort_word(SETTINGS *settings, const struct chosen_event *chosen,
			       const struct syscall_table *table, event_taker *take_event,
			       const void *context)
{
	struct syscall_selection *selection = &settings->calls.selection;
	struct error *as_call = syscall_pattern_check(chosen->text, table);

	if (!as_call) {
		string_list_add(chosen->is_excluded ? &selection->unwanted : &selection->wanted,
				chosen->text);
		return NULL;
	}
	if (chosen->is_excluded)
		return as_call;

	struct error *as_event = take_event(settings, chosen, context);
	bool looks_like_event = !as_event || strpbrk(chosen->text, ":/");

	string_list_add(&settings->lines.event_patterns, chosen->text);
	error_discard(looks_like_event ? as_call : as_event);
	return looks_like_event ? as_event : as_call;
}

static struct error *sort_words(SETTINGS *settings, const struct syscall_table *table,
				event_taker *take_event, const void *context)
{
	struct syscall_selection *selection = &settings->calls.selection;

	VECTOR_FOR_EACH (chosen, &settings->chosen)
		TRY(sort_word(settings, chosen, table, take_event, context));

	bool names_calls = selection->wanted.count || selection->unwanted.count;

	if (names_calls && settings->with_calls == EVENT_SWITCH_OFF)
		return error_usage("-e names system calls, which --no-syscalls leaves out");
	selection->is_off = settings->with_calls ? settings->with_calls == EVENT_SWITCH_OFF :
						   settings->chosen.count && !names_calls;
	return NULL;
}

static struct error *find_recorded(UNUSED SETTINGS *settings, const struct chosen_event *chosen,
				   const void *context)
{
	const struct recording *recording = context;

	VECTOR_FOR_EACH (event, &recording->events)
		if (!fnmatch(chosen->text, (*event)->name, 0))
			return NULL;
	return error_create("%s has no event '%s'; 'brisk evlist' lists those that it has", recording->name,
			    chosen->text);
}

struct error *trace_choose_for_recording(SETTINGS *settings, const struct recording *recording)
{
	settings->lines.hides_other_events = settings->chosen.count;
	settings->calls.ignores_minor_faults = settings->with_major_faults && !settings->with_minor_faults;
	settings->calls.ignores_major_faults = settings->with_minor_faults && !settings->with_major_faults;
	if (!settings->chosen.count)
		return sort_words(settings, NULL, NULL, NULL);

	struct syscall_table *table = syscall_table_for_recording(recording);
	struct error *error = sort_words(settings, table, find_recorded, recording);

	syscall_table_destroy(table);
	return error;
}

static struct error *add_to_recorder(SETTINGS *settings, const struct chosen_event *chosen,
				     UNUSED const void *context)
{
	struct event_list *events = &settings->record.options.events;

	TRY(event_list_parse(events, chosen->text));
	return chosen->filter ? event_list_add_filter(events, chosen->filter) : NULL;
}

static struct error *add_events(SETTINGS *settings, struct syscall_table *table)
{
	struct record_options *options = &settings->record.options;

	TRY(sort_words(settings, table, add_to_recorder, NULL));
	syscall_selection_apply(&settings->calls.selection, table);
	if (!settings->calls.selection.is_off)
		TRY(call_events_add(options, table, settings->calls.wants_names));
	TRY(fault_events_add(options, settings->with_minor_faults, settings->with_major_faults));
	if (settings->with_runtime)
		TRY(runtime_event_add(options));
	return options->events.count ? NULL :
				       error_usage("--no-syscalls leaves nothing to trace; add -F or -e");
}

struct error *trace_choose_for_recorder(SETTINGS *settings)
{
	struct syscall_table *table = syscall_table_for_recording(&(struct recording){ 0 });
	struct error *error = add_events(settings, table);

	syscall_table_destroy(table);
	return error;
}
