#include <inttypes.h>

#include "capture/counting/defaults.h"
#include "capture/proc.h"
#include "cmd/oprofile/explain.h"
#include "events/machine.h"
#include "output/oprofile/event_help.h"

struct settings {
	const char *cpu_type;
	uint64_t depth;
	bool gets_cpu_type, gets_default, checks, gets_unit_mask, gets_extra_mask, is_xml, explains;
};

/* The bits of an x86 event code beyond its event and unit mask: edge, invert, threshold. */
#define EXTRA_BITS UINT64_C(0xffff0000)

static struct error *encode(const char *native, uint64_t *config, uint32_t *type)
{
	AUTO_EVENT_LIST list = { 0 };

	TRY(event_list_parse(&list, native));
	*config = list.items[0]->attribute.config;
	*type = list.items[0]->attribute.type;
	return NULL;
}

static struct error *add_extra_mask(struct buffer *out, const struct masked_events *known, const char *word)
{
	AUTO_EVENT_SPECS specs = { 0 };
	uint64_t config;
	uint32_t type;

	TRY(event_specs_add(&specs, known, word, strchr(word, ':')));
	TRY(encode(specs.items->native, &config, &type));
	buffer_printf(out, "%" PRIu64 "\n", type == PERF_TYPE_RAW ? config & EXTRA_BITS : 0);
	return NULL;
}

static struct error *add_answer(struct buffer *out, const struct settings *settings,
				const struct masked_events *known, const char *word)
{
	const struct masked_event *event;
	uint32_t type;

	if (settings->gets_extra_mask)
		return add_extra_mask(out, known, word);
	AUTO_FREE char *name = copy_string_part(word, strcspn(word, ":"));

	TRY(masked_events_find(known, name, &event));
	const struct unit_mask *mask = masked_event_default_mask(event);
	uint64_t answer = settings->gets_unit_mask ? mask ? mask->value : 0 : event->code;

	if (!settings->gets_unit_mask && !event->has_code)
		TRY(encode(event->native ?: event->name, &answer, &type));
	buffer_printf(out, "%" PRIu64 "\n", answer);
	return NULL;
}

/* The kernel chooses the counters, so each event gets its place in the list. */
static struct error *check_events(struct buffer *out, const struct settings *settings,
				  const struct masked_events *known, struct arguments words)
{
	int64_t deepest = proc_kernel_setting("perf_event_max_stack", INT64_MAX);
	AUTO_EVENT_SPECS specs = { 0 };

	if (settings->depth > (uint64_t)deepest)
		return error_create("stacks are cut at %" PRId64 " frames; raise kernel.perf_event_max_stack",
				    deepest);
	for (int i = 0; i < words.count; i++) {
		AUTO_STRING_LIST texts = { 0 };

		string_list_split(&texts, words.words[i], ",");
		VECTOR_FOR_EACH (text, &texts) {
			TRY(event_specs_add(&specs, known, *text, true));
			if (!settings->cpu_type && !event_can_be_counted(VECTOR_LAST(&specs).native))
				return error_create("this machine cannot count %s; ophelp lists what it can",
						    *text);
			buffer_printf(out, "%zu ", specs.count - 1);
		}
	}
	buffer_add_char(out, '\n');
	return NULL;
}

static struct error *check_settings(const struct settings *settings, int word_count)
{
	int of_events = settings->checks + settings->gets_unit_mask + settings->gets_extra_mask;
	int of_machine = settings->gets_cpu_type + settings->gets_default + settings->is_xml;

	if (of_events + of_machine > 1)
		return error_usage("choose one of -r, -d, -e, -u, -E and -X");
	if (of_events && !word_count)
		return error_usage("name an event");
	if (of_machine && word_count)
		return error_usage("-r, -d and -X take no event");
	if (settings->depth && !settings->checks)
		return error_usage("--callgraph goes with --check-events");
	return NULL;
}

static struct error *explain(const struct settings *settings, const struct masked_events *known,
			     struct invocation *invocation)
{
	AUTO_STRING_LIST words = { 0 };
	AUTO_EVENT_SPECS specs = { 0 };

	string_list_split(&words, invocation->arguments.count ? "list --encode" : "list --long-desc", " ");
	for (int i = 0; i < invocation->arguments.count; i++) {
		const char *word = invocation->arguments.words[i];

		TRY(event_specs_add(&specs, known, word, settings->checks || strchr(word, ':')));
		VECTOR_PUSH(&words, event_spec_native(&VECTOR_LAST(&specs), false));
	}
	explain_omitted(invocation, "cpu-type get-cpu-type get-default-event callgraph xml");
	return explain_command(invocation, &words);
}

static struct error *run(void *context, struct invocation *invocation)
{
	const struct settings *settings = context;
	struct arguments words = invocation->arguments;
	AUTO_FREE char *own_type = machine_cpu_id(0);
	const char *cpu_type = settings->cpu_type ?: own_type;
	AUTO_MASKED_EVENTS known = { 0 };
	AUTO_BUFFER out = { 0 };

	TRY(check_settings(settings, words.count));
	TRY(text_equal(cpu_type, own_type) ?
		    masked_events_load(&known, words.count ? NULL : event_can_be_counted) :
		    masked_events_load_for(&known, cpu_type));
	if (settings->explains)
		return explain(settings, &known, invocation);
	if (settings->gets_cpu_type)
		buffer_printf(&out, "%s\n", cpu_type);
	else if (settings->gets_default)
		buffer_printf(&out, "%s:%d:0:1:1\n",
			      !text_equal(cpu_type, own_type) || event_can_be_counted("cycles") ?
				      OPROFILE_CYCLES :
				      "cpu-clock",
			      OPROFILE_DEFAULT_COUNT);
	else if (settings->checks)
		TRY(check_events(&out, settings, &known, words));
	else if (!words.count)
		(settings->is_xml ? ophelp_add_xml : ophelp_add_text)(&out, &known, cpu_type);
	for (int i = 0; !settings->checks && i < words.count; i++)
		TRY(add_answer(&out, settings, &known, words.words[i]));
	return sink_flush(invocation_output(invocation), &out);
}

#define SETTINGS struct settings
static const struct option options[] = {
	OPTION_STRING('c', "cpu-type", SETTINGS, cpu_type, "TYPE",
		      "use the events of another processor, such as i386/skylake"),
	OPTION_FLAG('r', "get-cpu-type", SETTINGS, gets_cpu_type, "print the processor's id"),
	OPTION_FLAG('d', "get-default-event", SETTINGS, gets_default, "print what operf samples by default"),
	OPTION_FLAG('e', "check-events", SETTINGS, checks, "check specifications for operf"),
	OPTION_FLAG('u', "unit-mask", SETTINGS, gets_unit_mask, "print an event's default unit mask"),
	OPTION_FLAG('E', "extra-mask", SETTINGS, gets_extra_mask,
		    "print the further bits that a specification sets"),
	OPTION_UNSIGNED(0, "callgraph", SETTINGS, depth, "DEPTH",
			"with -e, also check that stacks may be this deep"),
	OPTION_FLAG('X', "xml", SETTINGS, is_xml, "list the events as XML"),
	OPTION_EXPLAIN(SETTINGS, explains),
	OPTION_VERSION,
	OPTION_END,
};

static const struct command ophelp = {
	.name = "ophelp",
	.summary = "list events and unit masks for operf and ocount, or print an event's code",
	.usage = "[OPTIONS] [EVENT...]",
	.groups = (const struct option_group[]){ { "Options", options }, { 0 } },
	.takes_arguments = true,
	.answers_to_link = true,
	.settings_size = sizeof(struct settings),
	.run = run,
};
REGISTER_COMMAND(ophelp);
