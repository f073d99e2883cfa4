#include "profile/events.h"

#include "perfdata/event.h"

static const char *family_name(const char *name, struct string_pool *pool)
{
	AUTO_FREE char *joined = event_name_for_all_cores(name);

	return joined ? string_pool_add_string(pool, joined) : NULL;
}

static void join_family(struct profile *profile, uint32_t first, uint32_t sibling, const char *name)
{
	if (profile->events.items[first].family == first) {
		profile->events.items[first].family = (uint32_t)profile->events.count;
		VECTOR_PUSH(&profile->events, profile->events.items[first]);
		VECTOR_LAST(&profile->events).name = arena_copy_string(&profile->arena, name);
	}
	struct profile_event *events = profile->events.items, *family = &events[events[first].family];

	events[sibling].family = events[first].family;
	family->has_stacks |= events[sibling].has_stacks;
	tally_add(&family->total, events[sibling].total);
}

void profile_add_families(struct profile *profile)
{
	CLEANUP(string_pool_deinit) struct string_pool names = { 0 };
	AUTO_NUMBERS firsts = { 0 }; /* by the number of the name */

	profile->own_event_count = (uint32_t)profile->events.count;
	for (uint32_t i = 0; i < profile->own_event_count; i++) {
		const char *own = profile->events.items[i].name, *name = family_name(own, &names);

		profile->events.items[i].family = i;
		if (!name)
			continue;
		if (pooled_number(name) == firsts.count)
			VECTOR_PUSH(&firsts, i);
		uint32_t first = firsts.items[pooled_number(name)];

		if (!text_equal(profile->events.items[first].name, own))
			join_family(profile, first, i, name);
	}
}

bool event_name_is_clock(const char *name)
{
	return text_starts_with(name, "cpu-clock") || text_starts_with(name, "task-clock");
}

bool event_name_is_time(const char *name)
{
	return event_name_is_clock(name) || stretch_kind_of(name) || text_equal(name, WALL_TIME_EVENT_NAME);
}

/* "cycles" stands for "cycles:u" and "cycles/period=9/", but "sched" not for "sched:sched_switch". */
static bool is_name_with_modifiers(const char *full, const char *name)
{
	if (!text_starts_with(full, name))
		return false;
	const char *rest = full + strlen(name);

	return *rest == '/' || (*rest == ':' && !rest[1 + strspn(rest + 1, "ukhIGHpPSDWeb")]);
}

void event_add_weight(const struct profile_event *event, uint64_t weight, struct buffer *out)
{
	uint64_t unit = 1;

	for (uint8_t i = 0; i < event->decimals; i++)
		unit *= 10;
	buffer_add_unsigned(out, weight / unit, 0);
	if (weight % unit) {
		buffer_add_char(out, '.');
		buffer_add_zero_padded(out, weight % unit, event->decimals);
		while (out->data[out->size - 1] == '0')
			out->size--;
	}
}

uint32_t profile_event_named(const struct profile *profile, const char *name)
{
	uint32_t found = NO_EVENT;

	for (uint32_t i = 0; !name && i < profile->events.count; i++)
		if (event_has_samples(&profile->events.items[i]) &&
		    text_equal(profile->events.items[i].name, WALL_TIME_EVENT_NAME))
			return i;
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];

		if (!name && event_has_samples(event) && !event->is_baseline)
			return event->family;
		if (name && text_equal(event->name, name))
			return i;
		if (name && found == NO_EVENT && is_name_with_modifiers(event->name, name))
			found = i;
	}
	return found;
}

/* Returns false if there are none. */
static bool list_sampled_events(const struct profile *profile, uint32_t except, struct buffer *out)
{
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];

		if (i != except && *event->name && event_has_samples(event))
			buffer_printf(out, "%s%s", out->size ? ", " : "", event->name);
	}
	return out->size;
}

struct error *profile_find_event(const struct profile *profile, const char *name, uint32_t *out)
{
	AUTO_BUFFER listed = { 0 };

	*out = profile_event_named(profile, name);
	if (!name || (*out != NO_EVENT && event_has_samples(&profile->events.items[*out])))
		return NULL;
	if (!list_sampled_events(profile, NO_EVENT, &listed))
		return error_create("no samples of the event '%s': the input names no events", name);
	return error_create("no samples of the event '%s'; there are samples of %s", name,
			    buffer_string(&listed));
}

void profile_note_event(const struct profile *profile, uint32_t event, struct notes *notes)
{
	AUTO_BUFFER others = { 0 };

	if (event == NO_EVENT || !list_sampled_events(profile, event, &others))
		return;
	const char *name = profile->events.items[event].name;

	notes_add(notes, "showing %s%s; --event-filter can choose %s", name,
		  text_equal(name, WALL_TIME_EVENT_NAME) ? ", both running and waiting" :
		  event >= profile->own_event_count	 ? ", on all kinds of core" :
							   " only",
		  buffer_string(&others));
}

const char *event_to_compare(const struct profile_event *baseline, const struct profile *other)
{
	uint32_t first = profile_event_named(other, NULL);

	return *baseline->name && first != NO_EVENT && *other->events.items[first].name ? baseline->name :
											  NULL;
}
