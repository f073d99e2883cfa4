#include "events/modifiers.h"

#define LETTERS "ukhIGHpPSDWebR"

enum { MOST_PRECISE = 3 };

bool event_modifiers_are_valid(const char *text)
{
	return *text && !text[strspn(text, LETTERS)];
}

static struct error *check(const char *text, unsigned *precision)
{
	if (!event_modifiers_are_valid(text))
		return error_usage("'%s' are not modifiers; those are u k h I G H p P S D W e", text);
	for (const char *letter = text; *letter; letter++) {
		if (*letter == 'b')
			return error_usage("the modifier b, which counts through BPF, is not supported");
		if (*letter == 'R')
			return error_usage(
				"the modifier R, which samples retirement latency, is not supported");
		if (*letter == 'p')
			++*precision;
		else if (strchr(letter + 1, *letter))
			return error_usage("the modifier %c is given twice", *letter);
	}
	return *precision > MOST_PRECISE ? error_usage("the modifier p may be given at most three times") :
					   NULL;
}

static void apply_privilege_levels(const char *text, struct event_request *request)
{
	struct perf_event_attr *attribute = &request->attribute;

	if (!strpbrk(text, "ukh"))
		return;
	if (!request->has_privilege_levels)
		attribute->exclude_user = attribute->exclude_kernel = attribute->exclude_hv = 1;
	request->has_privilege_levels = true;
	attribute->exclude_user &= !strchr(text, 'u');
	attribute->exclude_kernel &= !strchr(text, 'k');
	attribute->exclude_hv &= !strchr(text, 'h');
}

/* As in perf, an event's own modifiers include guests unless there is a u, p or H among them. */
static void apply_guest_and_host(const char *text, bool are_of_group, struct event_request *request)
{
	struct perf_event_attr *attribute = &request->attribute;

	if (strpbrk(text, "GH")) {
		bool adds = are_of_group && request->has_guest_or_host;

		attribute->exclude_guest = !strchr(text, 'G') && (!adds || attribute->exclude_guest);
		attribute->exclude_host = !strchr(text, 'H') && (!adds || attribute->exclude_host);
		request->has_guest_or_host = true;
	} else if (!request->has_guest_or_host && (!are_of_group || strpbrk(text, "up"))) {
		attribute->exclude_guest = strpbrk(text, "up") != NULL;
	}
}

struct error *event_modifiers_apply(const char *text, bool are_of_group, struct event_request *request)
{
	struct perf_event_attr *attribute = &request->attribute;
	unsigned precision = attribute->precise_ip;

	TRY(check(text, &precision));
	attribute->precise_ip = precision;
	apply_privilege_levels(text, request);
	apply_guest_and_host(text, are_of_group, request);
	attribute->exclude_idle |= !!strchr(text, 'I');
	/* The kernel takes these two from a group's leader only. */
	if (request->leader == request) {
		attribute->pinned |= !!strchr(text, 'D');
		attribute->exclusive |= !!strchr(text, 'e');
	}
	request->wants_most_precise |= !!strchr(text, 'P');
	request->reads_in_samples |= !!strchr(text, 'S');
	request->has_weak_group |= !!strchr(text, 'W');
	return NULL;
}

void event_request_restrict_to_user(struct event_request *request)
{
	const char *name = request->name, *colon = strrchr(name, ':');
	bool ends_in_modifiers = strchr(name, '/') || (colon && event_modifiers_are_valid(colon + 1));
	char *restricted = format_string("%s%su", name, ends_in_modifiers ? "" : ":");

	free(request->name);
	request->name = restricted;
	request->attribute.exclude_kernel = request->attribute.exclude_hv = 1;
	request->has_privilege_levels = true;
}
