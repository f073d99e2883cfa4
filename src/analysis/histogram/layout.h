/* What --sort and --fields say: the keys that tell rows apart, the columns, and the order of rows. */
#pragma once

#include "analysis/histogram/sort_key.h"

/* What an entry has of one event. "Inclusive" adds the samples of everything that it calls. */
struct entry_counts {
	struct tally self, inclusive;
	uint64_t kernel_period, user_period, guest_kernel_period, guest_user_period;
	uint64_t latency, inclusive_latency; /* see row_latency */
	uint64_t weights[3]; /* sums of the parts of the samples' weights, where the ledger keeps them */
	double period_squares;
	uint64_t *accesses; /* NULL, or the weight of each kind in access_kinds.h */
};

static inline void entry_counts_include(struct entry_counts *counts, const struct profile *profile,
					const struct profile_row *row)
{
	tally_add(&counts->inclusive, row->tally);
	counts->inclusive_latency += row_latency(profile, row);
}

/* A column of numbers. */
struct measure {
	const char *name, *title;
	size_t offset; /* in struct entry_counts */
	bool is_share; /* shown as a percentage of the total period */
	bool is_latency; /* or of the total latency */
	unsigned details; /* not 0 for a sum that is shown as a mean: the DETAIL_BIT that it adds up */
	const struct access_field *field; /* NULL, or the one in access_kinds.h of which it is a kind */
	unsigned kind;
};

/* A mean is in tenths. */
static inline uint64_t measure_value(const struct measure *measure, const struct entry_counts *counts)
{
	if (measure->field)
		return counts->accesses ? counts->accesses[measure->kind] : 0;
	uint64_t value = load_u64((const char *)counts + measure->offset);

	return measure->details ? (10 * value + counts->self.samples / 2) / (counts->self.samples ?: 1) :
				  value;
}

struct column {
	const struct measure *measure; /* NULL for a key */
	size_t key; /* an index into the layout's keys and an entry's cells */
};

struct columns {
	struct column *items;
	size_t count, capacity;
};

struct layout {
	struct sort_keys keys;
	struct columns columns; /* from left to right */
	struct columns order; /* the first in which two rows differ decides */
	bool has_children; /* callers get entries, and inclusive counts */
	bool has_latency, prefers_latency, has_accesses;
	char *sort_text; /* the keys as they were asked for, with the defaults filled in */
};

struct layout_request {
	const char *sort, *fields; /* as typed, or NULL; a leading '+' adds to the default */
	const char *default_sort; /* NULL for that of the mode */
	enum ledger_mode mode;
	bool has_children, has_parent, prefers_latency;
	bool shows_samples, shows_period, shows_cpu_modes, shows_guest_modes;
	const struct filter *filter; /* or NULL; hides the column of a key that it leaves one value */
};

/* Fills a zeroed layout. Deinitialise it also on error. */
MUST_USE struct error *layout_parse(struct layout *layout, const struct layout_request *request,
				    const struct key_context *context);
void layout_deinit(struct layout *layout);

/* The DETAIL_BITs that the keys need. */
unsigned layout_details(const struct layout *layout);
bool layout_has_flag(const struct layout *layout, enum key_flag flag);

/* The index of the key with this whole name, or -1. */
int layout_find_key(const struct layout *layout, const char *name);

const char *layout_title(const struct layout *layout, struct column column);

/* The one value that a filter leaves a key, or NULL. */
const char *key_filtered_value(const struct sort_key *key, const struct filter *filter);
