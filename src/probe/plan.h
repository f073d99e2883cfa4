/* The events that definitions ask for, worked out but not yet given to the kernel. */
#pragma once

#include "probe/definition.h"
#include "probe/fetch.h"

/* One place at which an event fires. */
struct probe_placement {
	struct probe_target *target;
	uint64_t address;
	uint64_t semaphore_offset; /* in the file, or 0 */
	struct probe_arguments arguments; /* some of the event's columns */
};

struct probe_event {
	const char *group, *name;
	const char *spelling; /* the point, for messages */
	const char *typed_arguments; /* each after a space */
	bool is_return;
	bool is_from_wildcard; /* so the kernel's refusal of it need not stop the others */
	struct probe_arguments columns; /* names and types */
	VECTOR(struct probe_placement) placements;
};

/* Set the options and zero the rest. The strings of its events live as long as it. */
struct probe_plan {
	const struct probe_options *options;
	VECTOR(struct probe_event) events;

	/* Private. */
	VECTOR(struct probe_target *) targets;
	struct probe_target *main_target;
};

/* Adds one event for each function or marker that is named. Names may repeat, or be taken already. */
MUST_USE struct error *probe_plan_add(struct probe_plan *plan, const char *definition);
void probe_plan_deinit(struct probe_plan *plan);

#define AUTO_PROBE_PLAN CLEANUP(probe_plan_deinit) struct probe_plan

/*
 * Appends a line for kprobe_events or uprobe_events, without its end. `path` stands in for that of
 * the program, unless it is NULL.
 */
void probe_event_add_command(const struct probe_event *event, const struct probe_placement *placement,
			     const char *path, struct buffer *out);

void probe_event_drop_placements(struct probe_event *event);

/* Renames the event to NAME_1, NAME_2, ... until no earlier one has its name, and tracefs has none. */
void probe_plan_make_unique(struct probe_plan *plan, struct probe_event *event, const char *tracefs_root);
