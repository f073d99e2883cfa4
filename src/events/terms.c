#include "events/terms.h"

#include <ctype.h>

static char *copy_trimmed(const char *start, const char *end)
{
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	if (end - start >= 2 && *start == '\'' && end[-1] == '\'')
		return copy_string_part(start + 1, end - start - 2);
	return copy_string_part(start, end - start);
}

struct error *event_terms_parse(struct event_terms *terms, const char *text)
{
	if (!text[strspn(text, " \t")])
		return NULL;
	for (const char *start = text;;) {
		const char *end = start, *equals = NULL;

		for (bool is_quoted = false; *end && (is_quoted || *end != ','); end++) {
			is_quoted ^= *end == '\'';
			if (*end == '=' && !equals)
				equals = end;
		}
		VECTOR_PUSH(terms, (struct event_term){ copy_trimmed(start, equals ?: end),
							equals ? copy_trimmed(equals + 1, end) : NULL });
		if (!*VECTOR_LAST(terms).name)
			return error_usage("a term in '%s' has no name", text);
		if (!*end)
			return NULL;
		start = end + 1;
	}
}

void event_terms_deinit(struct event_terms *terms)
{
	VECTOR_FOR_EACH (term, terms) {
		free(term->name);
		free(term->value);
	}
	VECTOR_DEINIT(terms);
}

struct error *event_term_number(const struct event_term *term, uint64_t *out)
{
	const char *value = term->value ?: "1";
	bool is_hexadecimal = value[0] == '0' && tolower((unsigned char)value[1]) == 'x';

	if (!text_to_unsigned(value, is_hexadecimal ? 16 : 10, out))
		return error_usage("'%s' takes a decimal or 0x number, not '%s'", term->name, value);
	return NULL;
}

enum term_kind { TERM_TEXT, TERM_POSITIVE, TERM_SWITCH, TERM_NEGATED_SWITCH, TERM_FLAG, TERM_REFUSED };

struct common_term {
	const char *name;
	enum term_kind kind;
	size_t offset; /* within a request */
};

#define FIELD(member) offsetof(struct event_request, member)

static const struct common_term common_terms[] = {
	{ "name", TERM_TEXT, FIELD(name) },
	{ "period", TERM_POSITIVE, FIELD(settings.period) },
	{ "freq", TERM_POSITIVE, FIELD(settings.frequency) },
	{ "call-graph", TERM_TEXT, FIELD(settings.call_graph) },
	{ "branch_type", TERM_TEXT, FIELD(settings.branch_type) },
	{ "stack-size", TERM_POSITIVE, FIELD(settings.stack_size) },
	{ "max-stack", TERM_POSITIVE, FIELD(settings.max_stack) },
	{ "time", TERM_SWITCH, FIELD(settings.time) },
	{ "inherit", TERM_SWITCH, FIELD(settings.inherit) },
	{ "no-inherit", TERM_NEGATED_SWITCH, FIELD(settings.inherit) },
	{ "overwrite", TERM_SWITCH, FIELD(settings.overwrite) },
	{ "no-overwrite", TERM_NEGATED_SWITCH, FIELD(settings.overwrite) },
	{ "percore", TERM_FLAG, FIELD(sums_per_core) },
	{ "nr", TERM_REFUSED },
	{ "aux-output", TERM_REFUSED },
	{ "aux-sample-size", TERM_REFUSED },
};

static const struct common_term *find_common(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(common_terms); i++)
		if (text_equal(common_terms[i].name, name))
			return &common_terms[i];
	return NULL;
}

bool event_term_is_common(const struct event_term *term)
{
	return find_common(term->name) != NULL;
}

void event_terms_add_common_names(struct string_list *names)
{
	for (size_t i = 0; i < COUNT_OF(common_terms); i++)
		if (common_terms[i].kind != TERM_REFUSED)
			string_list_add(names, common_terms[i].name);
}

static struct error *apply_text(const struct event_term *term, char **field)
{
	if (!term->value || !*term->value)
		return error_usage("'%s' needs a value", term->name);
	free(*field);
	*field = copy_string(term->value);
	return NULL;
}

struct error *event_term_apply_common(const struct event_term *term, struct event_request *request)
{
	const struct common_term *common = find_common(term->name);
	void *field = (char *)request + common->offset;
	uint64_t number;

	if (common->kind == TERM_REFUSED)
		return error_usage("the term '%s' is not supported", term->name);
	if (common->kind == TERM_TEXT)
		return apply_text(term, field);
	TRY(event_term_number(term, &number));
	if (common->kind == TERM_POSITIVE) {
		if (!number)
			return error_usage("'%s' must be above 0", term->name);
		if (field == &request->settings.period || field == &request->settings.frequency)
			request->settings.period = request->settings.frequency = 0;
		*(uint64_t *)field = number;
	} else if (number > 1) {
		return error_usage("'%s' takes 0 or 1", term->name);
	} else if (common->kind == TERM_FLAG) {
		*(bool *)field = number;
	} else {
		*(enum event_switch *)field =
			number == (common->kind == TERM_SWITCH) ? EVENT_SWITCH_ON : EVENT_SWITCH_OFF;
	}
	return NULL;
}
