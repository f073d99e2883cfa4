/*
 * The rows of a report: a profile's samples of one event or group, added up by the layout's keys
 * and put in order. A histogram never changes; to zoom, make another from the same profile.
 */
#pragma once

#include "analysis/histogram/layout.h"
#include "base/string_pool.h"

enum call_order {
	CALLEE_FIRST, /* an entry's call tree shows who calls it */
	CALLER_FIRST, /* it shows what the entry calls, and the whole stacks of its own samples */
};

/* A zeroed zoom keeps everything. */
struct histogram_zoom {
	bool has_tid, has_pid;
	int32_t tid, pid;
	const char *comm; /* or NULL */

	const char *binary_name; /* a place's, or NULL */
	const char *symbol_part; /* or NULL */
	bool hides_kernel, hides_user;
};

/* Whether the ledger's filters and the zoom keep a row's thread, and a place. */
bool zoom_keeps_row(const struct histogram_zoom *zoom, const struct profile *profile,
		    const struct profile_row *row);
bool zoom_keeps_place(const struct histogram_zoom *zoom, const struct profile_frame *place);

/* The layout and what the context points to must outlive the histogram. */
struct histogram_options {
	const struct layout *layout;
	struct key_context context;
	struct histogram_zoom zoom;
	enum call_order call_order;
	bool keeps_stacks; /* for call trees */
	bool is_hierarchy; /* one level of entries for each key */
	bool is_relative; /* shares are of what the filters and the zoom keep */
	bool merges_equal_names; /* functions with one name share an entry, and so does all code without one */
	size_t ordering_event; /* whose counts order the rows first */
};

/* The identity of all code without a name, where that is merged. It shows its lowest offset. */
#define UNNAMED_CODE (UINT64_C(1) << 63)

/* An entry's value of one key. Texts come from the recording: escape them. */
struct cell {
	const char *text; /* "" for a key that the event lacks */
	uint64_t identity;
	uint32_t width; /* that perf's table gives it, without the level */
	char level; /* with KEY_HAS_LEVEL */
};

struct entry_list {
	struct histogram_entry **items;
	size_t count, capacity;
};

#define END_OF_LIST UINT32_MAX

struct histogram_entry {
	/* Of its first sample: what to zoom into or annotate. */
	const struct profile_row *row;
	const struct profile_frame *place;

	struct cell *cells; /* by key */
	struct entry_counts *counts; /* by the histogram's events */
	uint32_t longest_stack; /* of the first event that has any; 0 if it has no call graph */

	/* In a hierarchy. Only the cells up to `key` hold for the entry, and only leaves have stacks. */
	uint32_t key;
	struct entry_list children;

	/* Private: see entries.h and callers.h. */
	uint32_t first_row, step;
	uint32_t own_rows, calls, counted_until;
};

struct histogram_event {
	uint32_t index; /* in the profile; it may be a family */
	struct tally all, kept; /* before and after the filters and the zoom */
	uint64_t all_latency, kept_latency;
	double all_squares, kept_squares; /* of the periods, for the sampling error */
};

struct histogram {
	struct histogram_options options;
	const struct profile *profile;
	VECTOR(struct histogram_event) events;
	size_t stack_event; /* which of `events` the call trees are of */
	uint64_t *accesses; /* NULL, or the sums of those of all entries */
	struct entry_list entries; /* in order; the top level of a hierarchy */
	struct entry_list leaves; /* all but a hierarchy's inner entries, in no order */

	/* Private. */
	struct arena arena;
	struct string_pool texts; /* of identities */
	VECTOR(struct string_pool) cell_texts; /* by the thread that filled the cells */
	struct callers *callers; /* or NULL */
};

/* `events` are indexes in the profile, at least one. The profile must outlive the histogram. */
struct histogram *histogram_create(const struct profile *profile, const uint32_t *events, size_t event_count,
				   const struct histogram_options *options);
void histogram_destroy(struct histogram *histogram);

/* What the shares of one of the histogram's events are taken of. */
static inline const struct tally *histogram_total(const struct histogram *histogram, size_t event)
{
	const struct histogram_event *counted = &histogram->events.items[event];

	return histogram->options.is_relative ? &counted->kept : &counted->all;
}

/* An entry's value of a measure that is a share, in percent. */
double histogram_share(const struct histogram *histogram, size_t event, const struct measure *measure,
		       const struct histogram_entry *entry);

/* What --percent-limit is held against: the inclusive share in the event that orders the rows. */
double histogram_percent(const struct histogram *histogram, const struct histogram_entry *entry);

/* False for a tracepoint field of another event. */
bool histogram_has_key(const struct histogram *histogram, size_t key);

/* The same, and false for a hidden key and for a kind of access that no entry has. */
bool histogram_shows(const struct histogram *histogram, struct column column);

/* Whether the key makes a level of a hierarchy. */
bool histogram_has_level(const struct histogram *histogram, size_t key);

const char *histogram_event_name(const struct histogram *histogram, size_t event);
bool histogram_has_samples(const struct histogram *histogram);

/* Orders two cells of one key. */
int cell_compare(const struct sort_key *key, const struct cell *a, const struct cell *b);
