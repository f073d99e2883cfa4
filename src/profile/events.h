/*
 * Which event a view shows. A hybrid processor has an event for each kind of core, as cpu_core/cycles/ and
 * cpu_atom/cycles/. Such siblings form a family, which is one more event: "cycles".
 */
#pragma once

#include "base/notes.h"
#include "profile/wall_time.h"

#define NO_EVENT UINT32_MAX

/* For whoever makes a profile: takes its events as its own, and adds their families. */
void profile_add_families(struct profile *profile);

/* Whether the name is that of an event whose periods are CPU time, or nanoseconds of any kind. */
bool event_name_is_clock(const char *name);
bool event_name_is_time(const char *name);

static inline bool event_has_samples(const struct profile_event *event)
{
	return event->total.samples || event->total.weight;
}

/* Appends a weight as its input gave it: as a fraction, if the event has decimals. */
void event_add_weight(const struct profile_event *event, uint64_t weight, struct buffer *out);

/*
 * The event that a name stands for, which may leave out the modifiers; or NO_EVENT. For NULL it is wall time,
 * or else the one that the user named first among those with samples, or its family.
 */
uint32_t profile_event_named(const struct profile *profile, const char *name);

/* The same for an event that must have samples, if a name is given. */
MUST_USE struct error *profile_find_event(const struct profile *profile, const char *name, uint32_t *out);

/* The name by which to find the baseline's event in another profile; NULL if either names none. */
const char *event_to_compare(const struct profile_event *baseline, const struct profile *other);

/* Notes which of several events is shown, when the user named none. */
void profile_note_event(const struct profile *profile, uint32_t event, struct notes *notes);
