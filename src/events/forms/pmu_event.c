/* Events that a PMU's format encodes: written as terms, or by a name that stands for terms. */
#include "events/forms/form.h"

static struct error *unknown_term(struct pmu *pmu, const char *name)
{
	AUTO_STRING_LIST known = { 0 };
	AUTO_BUFFER formats = { 0 };

	VECTOR_FOR_EACH (format, &pmu->formats)
		string_list_add(&known, format->name);
	string_list_join(&known, ", ", &formats);
	event_terms_add_common_names(&known);
	pmu_read_events(pmu);
	VECTOR_FOR_EACH (event, &pmu->events)
		string_list_add(&known, event->name);
	return error_suggest(error_usage("%s has no event or term '%s' (its terms are %s)", pmu->name, name,
					 buffer_string(&formats)),
			     name, &known);
}

static struct error *apply_format_term(struct pmu *pmu, const struct event_term *term,
				       struct event_request *request)
{
	const struct pmu_format *format = pmu_find_format(pmu, term->name);
	uint64_t value;

	if (!format)
		return unknown_term(pmu, term->name);
	TRY(event_term_number(term, &value));
	return pmu_format_apply(format, value, &request->attribute);
}

static bool has_term(const struct event_terms *terms, const char *name)
{
	VECTOR_FOR_EACH (term, terms)
		if (text_equal(term->name, name))
			return true;
	return false;
}

/* `typed` are the user's terms, which must supply what the event leaves open with "?". */
static struct error *apply_named_event(struct pmu *pmu, const struct pmu_event *event,
				       const struct event_terms *typed, struct event_request *request)
{
	AUTO_EVENT_TERMS terms = { 0 };

	TRY(event_terms_parse(&terms, event->terms));
	VECTOR_FOR_EACH (term, &terms) {
		if (term->value && text_equal(term->value, "?")) {
			if (!has_term(typed, term->name))
				return error_usage("%s needs a value: write %s/%s,%s=NUMBER/", event->name,
						   pmu->name, event->name, term->name);
		} else if (text_equal(term->name, "period")) {
			TRY(event_term_number(term, &request->settings.default_period));
		} else if (event_term_is_common(term)) {
			TRY(event_term_apply_common(term, request));
		} else {
			TRY(apply_format_term(pmu, term, request));
		}
	}
	request->unit = event->unit;
	request->scale = event->scale;
	request->is_snapshot = event->is_snapshot;
	return NULL;
}

/* The name of an event among the terms: a bare word that is no format, or event=WORD. */
static const char *event_name_in(struct pmu *pmu, const struct event_term *term)
{
	uint64_t number;

	if (!term->value)
		return pmu_find_format(pmu, term->name) ? NULL : term->name;
	if (text_equal(term->name, "event") && error_discard(event_term_number(term, &number)))
		return term->value;
	return NULL;
}

static struct error *apply_name(struct event_catalog *catalog, struct pmu *pmu, const char *name,
				const struct event_terms *typed, struct event_request *request)
{
	const struct pmu_event *event = pmu_find_event(pmu, name);
	uint64_t config;
	uint32_t type;

	if (event)
		return apply_named_event(pmu, event, typed, request);
	if (pmu->is_core && generic_event_encode(name, &type, &config) && type != PERF_TYPE_SOFTWARE) {
		request->attribute.type = type;
		request->attribute.config = config;
		if (pmu_set_hybrid_count(&catalog->pmus))
			event_request_bind_to_core(request, pmu);
		return NULL;
	}
	if (raw_event_encode(name, &config)) {
		request->attribute.config = config;
		return NULL;
	}
	TRY(event_catalog_find_in_table(catalog, pmu, name, &event));
	return event ? apply_named_event(pmu, event, typed, request) : unknown_term(pmu, name);
}

/* Names come first, so that a term overrides what they set wherever it stands. */
static struct error *add_event(struct event_list *list, struct pmu *pmu, const struct pmu_event *event,
			       const struct event_terms *terms)
{
	struct event_request *request = event_list_add(list, pmu->type, 0);
	bool is_named = event != NULL;

	request->pmu = pmu;
	if (event)
		TRY(apply_named_event(pmu, event, terms, request));
	VECTOR_FOR_EACH (term, terms) {
		const char *name = event_name_in(pmu, term);

		if (!name)
			continue;
		TRY(apply_name(list->catalog, pmu, name, terms, request));
		if (is_named)
			return error_usage("'%s' is a second event between the same slashes", name);
		is_named = true;
	}
	VECTOR_FOR_EACH (term, terms)
		if (!event_name_in(pmu, term))
			TRY(apply_format_term(pmu, term, request));
	return NULL;
}

static struct pmu *find_exact(struct pmu_set *pmus, const char *name)
{
	VECTOR_FOR_EACH (pmu, pmus)
		if (text_equal((*pmu)->name, name))
			return *pmu;
	return NULL;
}

struct error *event_form_pmu(struct event_list *list, struct event_text *text)
{
	if (!text->has_slashes)
		return NULL;
	struct pmu_set *pmus = &event_list_catalog(list)->pmus;
	struct error *first_error = NULL;
	size_t start = list->count;

	pmu_set_read(pmus);
	struct pmu *exact = find_exact(pmus, text->head);

	if (exact)
		return add_event(list, exact, NULL, &text->terms);
	/* A pattern may match PMUs of several kinds: those that lack the event are left out. */
	VECTOR_FOR_EACH (pmu, pmus) {
		if (!pmu_matches(*pmu, text->head) && !((*pmu)->is_core && text_equal(text->head, "cpu")))
			continue;
		size_t count = list->count;
		struct error *error = add_event(list, *pmu, NULL, &text->terms);

		if (error)
			event_list_truncate(list, count);
		first_error = error_first(first_error, error);
	}
	if (list->count == start)
		return first_error;
	error_discard(first_error);
	return NULL;
}

struct error *event_form_sysfs_name(struct event_list *list, struct event_text *text)
{
	struct pmu_set *pmus = &event_list_catalog(list)->pmus;
	const char *name = text_equal(text->head, "mem-load")  ? "mem-loads" :
			   text_equal(text->head, "mem-store") ? "mem-stores" :
								 text->head;

	pmu_set_read(pmus);
	VECTOR_FOR_EACH (pmu, pmus) {
		const struct pmu_event *event = pmu_find_event(*pmu, name);

		if (event)
			TRY(add_event(list, *pmu, event, &text->terms));
	}
	return NULL;
}

struct error *event_form_table_name(struct event_list *list, struct event_text *text)
{
	struct event_catalog *catalog = event_list_catalog(list);
	const struct pmu_event *event;

	VECTOR_FOR_EACH (pmu, &catalog->pmus) {
		TRY(event_catalog_find_in_table(catalog, *pmu, text->head, &event));
		if (event)
			TRY(add_event(list, *pmu, event, &text->terms));
	}
	return NULL;
}
