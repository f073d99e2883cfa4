#include "events/forms/form.h"
#include "tracefmt/tracefs.h"

static struct error *find(const char *system, const char *name, char **root, struct string_list *found)
{
	TRY(tracefs_find(root));
	return tracefs_match(*root, system, name, found);
}

struct error *event_form_tracepoint(struct event_list *list, struct event_text *text)
{
	const char *colon = strchr(text->head, ':');

	if (!colon || strchr(colon + 1, ':'))
		return NULL;
	AUTO_FREE char *system = copy_string_part(text->head, colon - text->head);
	AUTO_FREE char *root = NULL;
	AUTO_STRING_LIST found = { 0 };
	struct error *error = find(system, colon + 1, &root, &found);

	if (error) {
		text->doubt = error_first(text->doubt, error);
		return NULL;
	}
	TRY(event_text_refuse_terms(text));
	VECTOR_FOR_EACH (name, &found) {
		uint64_t id;

		TRY(tracefs_read_id(root, *name, &id));
		event_list_add(list, PERF_TYPE_TRACEPOINT, id)->name = copy_string(*name);
	}
	return NULL;
}
