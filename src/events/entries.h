/* The events that can be asked for by name, with what is known about each. */
#pragma once

#include "events/catalog.h"

/* In the order of `brisk list`. */
enum event_kind {
	EVENT_KIND_HARDWARE,
	EVENT_KIND_SOFTWARE,
	EVENT_KIND_TOOL,
	EVENT_KIND_CACHE,
	EVENT_KIND_SYSFS,
	EVENT_KIND_TABLE,
	EVENT_KIND_LIBPFM,
	EVENT_KIND_SYNTAX, /* no event, but a way to write one, such as rNNN */
	EVENT_KIND_TRACEPOINT,
	EVENT_KIND_SDT,
	EVENT_KIND_COUNT,
};

/* Chosen as EVENT:MASK. The imported tables have none: there, each is an event named EVENT.MASK. */
struct unit_mask {
	const char *name, *description;
	uint64_t value;
	bool is_default;
};

/* A string that is not known is NULL. */
struct event_entry {
	enum event_kind kind;
	const char *name, *alias; /* both are accepted by -e */
	const char *pmu, *topic;
	const char *description, *long_description;
	const char *encoding; /* as terms */
	bool is_deprecated;
	const struct unit_mask *unit_masks;
	size_t unit_mask_count;
};

/* A zeroed list is empty. Its strings live as long as it and the catalog. */
struct event_entries {
	struct event_entry *items;
	size_t count, capacity;
	struct arena arena;
};

/* Says whether this machine can count a hardware or cache event. */
typedef bool event_probe(const char *name);

/* Appends the events of one kind, sorted by topic and name. A NULL probe accepts all. */
MUST_USE struct error *event_entries_add(struct event_entries *entries, struct event_catalog *catalog,
					 enum event_kind kind, event_probe *probe);
void event_entries_deinit(struct event_entries *entries);

/* Such as "Software event". */
const char *event_kind_label(enum event_kind kind);

/* A string that lives as long as the list. */
PRINTF_LIKE(2) const char *event_entries_format(struct event_entries *entries, const char *format, ...);
