/*
 *     list  = item { "," item }
 *     item  = event | [NAME] "{" event { "," event } "}" [":" MODIFIERS]
 *     event = HEAD [":" MODIFIERS] | HEAD "/" TERMS "/" [MODIFIERS]
 */
#include <ctype.h>

#include "events/forms/form.h"
#include "events/modifiers.h"

#define SPACES " \t\r\n"

/* Tried in order, so the cheap ones come first. */
static event_form *const forms[] = {
	event_form_generic,    event_form_breakpoint, event_form_uprobe,
	event_form_tracepoint, event_form_sdt,	      event_form_pmu,
	event_form_sysfs_name, event_form_table_name, event_form_libpfm_name,
};

/* After these, a slash belongs to a path and starts no terms. */
static const char *const prefixes_of_paths[] = { "uprobe:", "uretprobe:" };

/* One event as typed, cut into its parts. */
struct spelling {
	char *whole, *head;
	char *terms, *modifiers; /* or NULL */
};

static void spelling_deinit(struct spelling *spelling)
{
	free(spelling->whole);
	free(spelling->head);
	free(spelling->terms);
	free(spelling->modifiers);
}

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, SPACES);
}

static const char *end_of_head(const char *start)
{
	const char *end = start + strcspn(start, ",{}/" SPACES);

	for (size_t i = 0; i < COUNT_OF(prefixes_of_paths); i++)
		if (text_starts_with(start, prefixes_of_paths[i]))
			return start + strcspn(start, ",{}");
	if (text_starts_with(start, "mem:") && *end == '/' && isdigit((unsigned char)end[1]))
		return end + 1 + strcspn(end + 1, ",{}/" SPACES);
	return end;
}

static struct error *scan_event(const char **text, struct spelling *out)
{
	const char *start = skip_spaces(*text), *end = end_of_head(start);

	if (*end == '{')
		return error_usage("groups cannot be nested");
	if (end == start)
		return *start ? error_usage("an event's name is missing before '%s'", start) :
				error_usage("an event's name is missing at the end");
	out->head = copy_string_part(start, end - start);
	if (*end == '/') {
		const char *terms = ++end;

		for (bool is_quoted = false; *end && (is_quoted || *end != '/'); end++)
			is_quoted ^= *end == '\'';
		if (!*end)
			return error_usage("the terms of '%s' lack their closing slash", out->head);
		out->terms = copy_string_part(terms, end - terms);
		end += end[1] == ':' ? 2 : 1;
		size_t length = strcspn(end, ",{}" SPACES);

		out->modifiers = length ? copy_string_part(end, length) : NULL;
		end += length;
	}
	out->whole = copy_string_part(start, end - start);
	*text = skip_spaces(end);
	return NULL;
}

/* Moves the common terms out of `terms`. */
static void separate_terms(struct event_terms *terms, struct event_terms *common)
{
	size_t kept = 0;

	VECTOR_FOR_EACH (term, terms) {
		if (event_term_is_common(term))
			VECTOR_PUSH(common, *term);
		else
			terms->items[kept++] = *term;
	}
	terms->count = kept;
}

static struct error *try_forms(struct event_list *list, struct event_text *text)
{
	size_t start = list->count;

	for (size_t i = 0; i < COUNT_OF(forms) && list->count == start; i++)
		TRY(forms[i](list, text));
	return NULL;
}

/*
 * What follows the last colon is taken for modifiers if it can be. Failing that it is part of the
 * name, as in the tracepoint probe:keep.
 */
static struct error *expand(struct event_list *list, struct spelling *spelling, struct event_text *text)
{
	size_t start = list->count;
	char *colon = spelling->modifiers ? NULL : strrchr(spelling->head, ':');
	bool is_cut = colon && event_modifiers_are_valid(colon + 1);

	text->head = spelling->head;
	if (is_cut) {
		*colon = '\0';
		TRY(try_forms(list, text));
		if (list->count > start) {
			spelling->modifiers = copy_string(colon + 1);
			return NULL;
		}
		*colon = ':';
	}
	TRY(try_forms(list, text));
	if (list->count > start)
		return NULL;
	if (colon) {
		uint64_t config;
		uint32_t type;

		*colon = '\0';
		if (generic_event_encode(spelling->head, &type, &config))
			return event_modifiers_apply(colon + 1, false, event_list_add(list, type, config));
		*colon = is_cut ? '\0' : ':';
	}
	return text->doubt ?
		       TAKE(text->doubt) :
		       event_catalog_unknown(event_list_catalog(list), spelling->head, text->has_slashes);
}

/* On a hybrid processor the name must say which kind of core counted. */
static char *default_name(struct event_list *list, const struct event_request *request,
			  const struct spelling *spelling)
{
	const struct pmu *pmu = request->pmu;

	if (!pmu || !pmu->is_core || text_equal(pmu->name, spelling->head) ||
	    !pmu_set_hybrid_count(&event_list_catalog(list)->pmus))
		return copy_string(spelling->whole);
	bool names_pmu =
		spelling->terms && (pmu_matches(pmu, spelling->head) || text_equal(spelling->head, "cpu"));
	const char *terms = spelling->terms ?: "";

	return format_string("%s/%s%s%s/%s", pmu->name, names_pmu ? "" : spelling->head,
			     !names_pmu && *terms ? "," : "", terms, spelling->modifiers ?: "");
}

static struct error *add_spelled(struct event_list *list, struct spelling *spelling, struct event_text *text)
{
	AUTO_EVENT_TERMS common = { 0 };
	size_t start = list->count;

	text->has_slashes = spelling->terms != NULL;
	TRY(event_terms_parse(&text->terms, spelling->terms ?: ""));
	separate_terms(&text->terms, &common);
	TRY(expand(list, spelling, text));
	for (size_t i = start; i < list->count; i++) {
		struct event_request *request = list->items[i];

		VECTOR_FOR_EACH (term, &common)
			TRY(event_term_apply_common(term, request));
		if (spelling->modifiers)
			TRY(event_modifiers_apply(spelling->modifiers, false, request));
		if (!request->name)
			request->name = default_name(list, request, spelling);
	}
	return NULL;
}

static struct error *parse_event(struct event_list *list, const char **text)
{
	CLEANUP(spelling_deinit) struct spelling spelling = { 0 };
	struct event_text parts = { 0 };

	TRY(scan_event(text, &spelling));
	struct error *error = add_spelled(list, &spelling, &parts);

	event_terms_deinit(&parts.terms);
	error_discard(parts.doubt);
	list->origin_count++;
	if (!error && list->count > EVENT_LIST_MOST)
		return error_usage("there are more than %d events", EVENT_LIST_MOST);
	return error && !strstr(error->message, spelling.whole) ? error_prefix(error, "%s", spelling.whole) :
								  error;
}

static bool spans_pmus(const struct event_list *list, size_t start)
{
	for (size_t i = start + 1; i < list->count; i++)
		if (list->items[i]->origin == list->items[i - 1]->origin && list->items[i]->pmu)
			return true;
	return false;
}

/*
 * The kernel keeps a group on one PMU. So where members stand for several PMUs, each PMU gets a
 * group of its own, and members of no particular PMU join the first.
 */
static void form_groups(struct event_list *list, size_t start, const char *name)
{
	bool must_split = spans_pmus(list, start);

	for (size_t next = start; next < list->count;) {
		struct event_request *leader = list->items[next++];
		const struct pmu *pmu = leader->pmu;

		for (size_t i = next; i < list->count; i++) {
			struct event_request *member = list->items[i];

			if (must_split && pmu && member->pmu && member->pmu != pmu)
				continue;
			pmu = pmu ?: member->pmu;
			memmove(&list->items[next + 1], &list->items[next], (i - next) * sizeof(member));
			list->items[next++] = member;
			member->leader = leader;
			leader->group_size++;
		}
		leader->group_name = *name ? copy_string(name) : NULL;
	}
}

static struct error *parse_group(struct event_list *list, const char **text, const char *brace)
{
	AUTO_FREE char *name = copy_string_part(*text, brace - *text);
	size_t start = list->count;

	*text = brace;
	do {
		++*text;
		TRY(parse_event(list, text));
	} while (**text == ',');
	if (**text != '}')
		return error_usage("a group lacks its closing brace");
	form_groups(list, start, name);
	if (*++*text == ':') {
		AUTO_FREE char *modifiers = copy_string_part(*text + 1, strcspn(*text + 1, "," SPACES));

		*text += 1 + strlen(modifiers);
		for (size_t i = start; i < list->count; i++)
			TRY(event_modifiers_apply(modifiers, true, list->items[i]));
	}
	*text = skip_spaces(*text);
	return NULL;
}

static struct error *parse_list(struct event_list *list, const char *text)
{
	for (;; text++) {
		text = skip_spaces(text);
		const char *after_name = text + strcspn(text, ",{}/:");

		TRY(*after_name == '{' ? parse_group(list, &text, after_name) : parse_event(list, &text));
		if (*text != ',')
			return *text ? error_usage("a comma is missing before '%s'", text) : NULL;
	}
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
	size_t start = list->count;
	struct error *error = parse_list(list, text);

	if (error)
		event_list_truncate(list, start);
	else
		list->last_parse_start = start;
	return error;
}
