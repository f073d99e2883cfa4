#include "events/forms/form.h"
#include "probe/temporary.h"

static struct error *add_events(struct event_list *list, struct probe_plan *plan, bool keeps_spelling)
{
	VECTOR_FOR_EACH (event, &plan->events) {
		uint64_t id;

		probe_plan_make_unique(plan, event, NULL);
		TRY(temporary_probes_add(&event_list_catalog(list)->probes, event, &id));
		event_list_add(list, PERF_TYPE_TRACEPOINT, id)->name =
			keeps_spelling ? NULL : format_string("%s:%s", event->group, event->name);
	}
	for (const char *note; (note = notes_take(plan->options->notes));)
		string_list_add(&list->warnings, note);
	return NULL;
}

/* Failing to find the place is a doubt, for the parser may have cut the text in the wrong way. */
static struct error *add_probes(struct event_list *list, struct event_text *text, const char *program,
				const char *definition)
{
	CLEANUP(notes_deinit) struct notes notes;

	notes_init(&notes);
	struct probe_options options = { .program = program,
					 .most_sites = PROBE_USUAL_MOST_SITES,
					 .notes = &notes };
	AUTO_PROBE_PLAN plan = { &options };
	struct error *error = probe_plan_add(&plan, definition);

	if (error) {
		text->doubt = error->kind == ERROR_USAGE ? error_first(text->doubt, error) :
							   error_first(error, text->doubt);
		return NULL;
	}
	TRY(event_text_refuse_terms(text));
	return add_events(list, &plan,
			  program && plan.events.count == 1 && !plan.events.items[0].is_from_wildcard);
}

struct error *event_form_uprobe(struct event_list *list, struct event_text *text)
{
	bool is_return = text_starts_with(text->head, "uretprobe:");

	if (!is_return && !text_starts_with(text->head, "uprobe:"))
		return NULL;
	const char *file = strchr(text->head, ':') + 1;
	AUTO_FREE char *program = copy_string_part(file, strcspn(file, ":"));
	const char *point = file + strlen(program);

	if (!*program || !*point) {
		text->doubt = error_first(text->doubt, error_usage("write uprobe:FILE:FUNCTION"));
		return NULL;
	}
	int length = (int)strcspn(++point, " $");
	AUTO_FREE char *definition =
		format_string("%.*s%s%s", length, point, is_return ? "%return" : "", point + length);

	return add_probes(list, text, program, definition);
}

struct error *event_form_sdt(struct event_list *list, struct event_text *text)
{
	const char *head = text->head;
	bool is_marker = text_starts_with(head + (*head == '%'), "sdt_") && strchr(head, ':');

	return is_marker ? add_probes(list, text, NULL, head) : NULL;
}
