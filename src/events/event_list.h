/*
 * The events that the user asked for, parsed from the grammar that every command shares
 * (docs/events.md). Parsing opens no event: it says what to pass to perf_event_open.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/text.h"
#include "events/pmu.h"

/* Values that `stat` measures by itself. Their attribute is that of the dummy event. */
enum event_tool { EVENT_TOOL_NONE, EVENT_TOOL_DURATION, EVENT_TOOL_USER_TIME, EVENT_TOOL_SYSTEM_TIME };

enum event_switch { EVENT_SWITCH_UNSET, EVENT_SWITCH_OFF, EVENT_SWITCH_ON };

/* Terms such as cycles/period=1000/, which override the command's options. Zero is "not given". */
struct event_settings {
	uint64_t period, frequency; /* at most one is set */
	uint64_t default_period; /* from an event table: for when neither a term nor an option says */
	char *call_graph; /* as for --call-graph, or "no"; not checked */
	char *branch_type; /* as for --branch-filter, or "no"; not checked */
	uint64_t stack_size, max_stack;
	enum event_switch time, inherit, overwrite;
};

struct event_request {
	char *name; /* as perf records and prints it */
	/*
	 * Has size, type, the configs, bp_*, exclude_*, precise_ip, pinned and exclusive. The rest,
	 * which depends on whether the event is sampled or counted, is zero.
	 */
	struct perf_event_attr attribute;
	/* NULL if the kernel picks the PMU. Otherwise open the event only on `pmu->cpus`, if any. */
	const struct pmu *pmu;
	enum event_tool tool;

	/* Members follow their leader in the list. */
	struct event_request *leader; /* itself, outside a group */
	unsigned group_size; /* of a leader, with itself; 1 outside a group */
	char *group_name; /* of a leader, or NULL */

	bool has_privilege_levels; /* :u, :k or :h was given */
	bool has_guest_or_host; /* :G or :H was given */
	bool wants_most_precise; /* :P; try precise_ip from 3 down */
	bool reads_in_samples; /* :S; in a group, only the leader samples */
	bool has_weak_group; /* :W; if the group cannot be opened, open its members alone */
	struct event_settings settings;
	char *filter; /* for PERF_EVENT_IOC_SET_FILTER, or NULL */

	/* A count times `scale` is in `unit`. */
	double scale;
	const char *unit; /* "" if none */
	bool is_snapshot; /* a level, not a running total */
	bool sums_per_core; /* the term percore */
	/* Shared by the requests that one typed event became, on several PMUs or by a wildcard. */
	unsigned origin;
};

/* A zeroed list is empty. Requests do not move, and live as long as the list. */
struct event_list {
	struct event_request **items;
	size_t count, capacity;
	struct string_list warnings; /* from parsing, for whoever opens the events to show */

	/* Private to src/events. */
	struct event_catalog *catalog;
	size_t last_parse_start;
	unsigned origin_count;
};

enum { EVENT_LIST_MOST = 16384 };

/* Adds the events of one -e argument. After an error the list is as it was. */
MUST_USE struct error *event_list_parse(struct event_list *list, const char *text);

/* --filter: applies to the events of the last parse. Several filters must all hold. */
MUST_USE struct error *event_list_add_filter(struct event_list *list, const char *filter);

/* The same two, as option callbacks for a field of type struct event_list. */
struct error *event_list_option(void *list, const char *value);
struct error *event_list_filter_option(void *list, const char *value);

/* What this machine knows by name. It is made at the first call and lives as long as the list. */
struct event_catalog *event_list_catalog(struct event_list *list);

/* Appends an event outside any group, with a scale of 1 and no name yet. */
struct event_request *event_list_add(struct event_list *list, uint32_t type, uint64_t config);

/* Appends a copy of the first `count` requests, which must end with a whole group. */
void event_list_repeat(struct event_list *list, size_t count);

/* Destroys the requests from `count` on. */
void event_list_truncate(struct event_list *list, size_t count);
void event_list_deinit(struct event_list *list);

#define AUTO_EVENT_LIST CLEANUP(event_list_deinit) struct event_list

/* For users who may not watch the kernel: excludes it, and adds "u" to the name as perf does. */
void event_request_restrict_to_user(struct event_request *request);
