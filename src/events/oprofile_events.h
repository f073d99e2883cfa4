/* Events as OProfile presents and spells them: a name with unit masks, and name:count:mask:kernel:user. */
#pragma once

#include "events/entries.h"

#define OPROFILE_CYCLES "CPU_CLK_UNHALTED"
enum { OPROFILE_DEFAULT_COUNT = 100000 };

struct masked_event {
	const char *name, *description;
	const char *native; /* for -e, without a mask; NULL if it needs one */
	char separator; /* between the name and a mask's, for -e */
	bool has_code;
	uint64_t code;
	VECTOR(struct unit_mask) masks;
};

/* A zeroed list is empty. */
struct masked_events {
	VECTOR(struct masked_event) events;

	/* Private. */
	struct event_list list;
	struct event_entries entries;
	struct event_table table;
};

/* Those of this machine. A NULL probe accepts all. */
MUST_USE struct error *masked_events_load(struct masked_events *known, event_probe *probe);

/* Those of another processor: a name of OProfile's or libpfm4's, or an id in the imported tables. */
MUST_USE struct error *masked_events_load_for(struct masked_events *known, const char *cpu_type);
void masked_events_deinit(struct masked_events *known);

#define AUTO_MASKED_EVENTS CLEANUP(masked_events_deinit) struct masked_events

/* Ignores case. The error lists near names. */
MUST_USE struct error *masked_events_find(const struct masked_events *known, const char *name,
					  const struct masked_event **out);

/* NULL if the event is counted without one. */
const struct unit_mask *masked_event_default_mask(const struct masked_event *event);

/* The generic event that stands for one of OProfile's common names, or NULL. */
const char *oprofile_generic_name(const char *name);

struct event_spec {
	char *name; /* as typed, with its mask if it has one */
	char *native; /* for -e, without modifiers */
	uint64_t count; /* 0 for an event that is only counted */
	bool counts_kernel, counts_user;
};

struct event_specs {
	struct event_spec *items;
	size_t count, capacity;
};

/* Adds one specification. `has_count` says whether the name is followed by a period. */
MUST_USE struct error *event_specs_add(struct event_specs *specs, const struct masked_events *known,
				       const char *text, bool has_count);
void event_specs_deinit(struct event_specs *specs);

#define AUTO_EVENT_SPECS CLEANUP(event_specs_deinit) struct event_specs

/* The argument for -e. The caller frees it. */
MUST_USE char *event_spec_native(const struct event_spec *spec, bool with_period);
