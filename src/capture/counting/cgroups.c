#include "capture/counting/cgroups.h"

#include <regex.h>

#include "base/folder.h"
#include "capture/target.h"

struct error *events_assign_cgroups(struct events_in_cgroups *set, const char *names)
{
	const struct event_list *events = &set->events;
	bool is_single = !strchr(names, ',');

	for (const char *name = names;; name += strcspn(name, ",") + 1) {
		size_t length = strcspn(name, ","), first = set->cgroups.count;

		if (first == events->count)
			return error_usage(
				"each cgroup belongs to an event that comes before it, as in -e cycles -G NAME");
		for (size_t i = first; i < events->count; i++) {
			if (!is_single && events->items[i]->origin != events->items[first]->origin)
				break;
			VECTOR_PUSH(&set->cgroups, length ? copy_string_part(name, length) : NULL);
		}
		if (!name[length])
			return NULL;
	}
}

/* `name` is "" for the root. Entries that cannot be listed are files, not cgroups. */
static void add_matches(const char *root, const char *name, const regex_t *pattern, struct string_list *out)
{
	AUTO_FREE char *path = format_string("%s/%s", root, name);
	const char *shown = *name ? name : "/";
	AUTO_STRING_LIST entries = { 0 };

	if (folder_list(path, &entries))
		return;
	if (regexec(pattern, shown, 0, NULL, 0) == 0 && !string_list_contains(out, shown))
		string_list_add(out, shown);
	VECTOR_FOR_EACH (entry, &entries) {
		AUTO_FREE char *child = format_string("%s%s%s", name, *name ? "/" : "", *entry);

		add_matches(root, child, pattern, out);
	}
}

static struct error *expand(const char *pattern, struct string_list *names)
{
	size_t count = names->count;
	regex_t expression;

	if (!strpbrk(pattern, "{}[]()|*+?^$")) {
		string_list_add(names, pattern);
		return NULL;
	}
	if (regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB))
		return error_usage("'%s' is not a regular expression", pattern);
	AUTO_FREE char *root = cgroup_root();

	if (root)
		add_matches(root, "", &expression, names);
	regfree(&expression);
	return names->count > count ? NULL : error_create("no further cgroup matches '%s'", pattern);
}

struct error *events_repeat_for_cgroups(struct events_in_cgroups *set, const struct string_list *patterns)
{
	size_t count = set->events.count;
	AUTO_STRING_LIST names = { 0 };

	if (patterns->count && set->cgroups.count)
		return error_usage("-G and --for-each-cgroup exclude each other");
	VECTOR_FOR_EACH (pattern, patterns)
		TRY(expand(*pattern, &names));
	if (names.count * count > EVENT_LIST_MOST)
		return error_usage("%zu cgroups make more than %d events", names.count, EVENT_LIST_MOST);
	VECTOR_FOR_EACH (name, &names) {
		if (name != names.items)
			event_list_repeat(&set->events, count);
		for (size_t i = 0; i < count; i++)
			VECTOR_PUSH(&set->cgroups, copy_string(*name));
	}
	return NULL;
}

void events_in_cgroups_deinit(struct events_in_cgroups *set)
{
	VECTOR_FOR_EACH (cgroup, &set->cgroups)
		free(*cgroup);
	VECTOR_DEINIT(&set->cgroups);
	event_list_deinit(&set->events);
}
