/* The metrics that this machine has: those of the imported tables, the top-down ones, and a generic set. */
#pragma once

#include "events/catalog.h"

/* On a hybrid processor one name may occur once for each kind of core. */
struct metric_set {
	const struct metric **items;
	size_t count, capacity;
	size_t imported_count; /* these come first */
};

/* The metrics live as long as the catalog. A generic one gives way to an imported one of its name. */
MUST_USE struct error *metric_set_init(struct metric_set *set, struct event_catalog *catalog);
void metric_set_deinit(struct metric_set *set);

#define AUTO_METRIC_SET CLEANUP(metric_set_deinit) struct metric_set

/*
 * Appends the metric or the group with that name, ignoring case, unless `chosen` has them. Where
 * the tables define a group, its generic members are left out. An unknown name is an error.
 */
MUST_USE struct error *metric_set_choose(const struct metric_set *set, const char *name,
					 struct metric_set *chosen);

bool metric_set_has_group(const struct metric_set *set, const char *name);

/* Adds the names of all groups, sorted. */
void metric_set_list_groups(const struct metric_set *set, struct string_list *names);
