/* What the rows of a histogram can be told apart by. A new key is a row in one of the tables. */
#pragma once

#include "analysis/comparison/binary_pairing.h"
#include "perfdata/counts/topology.h"
#include "profile/events.h"

/* What keys need besides the sample. */
struct key_context {
	const struct recording *recording; /* NULL for other inputs */
	const struct trace_catalog *catalog; /* or NULL */
	const struct binary_aliases *aliases; /* or NULL */
	const struct cpu_topology *topology; /* or NULL */
	bool shows_nanoseconds, shows_full_paths, shows_raw_trace;
};

/* What a key is asked about. */
struct key_subject {
	const struct sort_key *key;
	const struct key_context *context;
	const struct profile *profile;
	const struct profile_row *row;
	const struct profile_frame *place;
	bool is_caller; /* the place comes from the stack */
	uint64_t samples; /* of the whole entry, in `describe` */
};

/* What a key's value depends on. It is worked out once for each such thing. */
enum key_scope { KEY_OF_SAMPLE, KEY_OF_FUNCTION, KEY_OF_PLACE };

enum key_flag {
	KEY_IS_NUMERIC = 1 << 0, /* told apart and ordered by `identify`, or else by its one detail */
	KEY_HAS_LEVEL = 1 << 1, /* shown after "[.] " or "[k] " */
	KEY_ALIGNS_RIGHT = 1 << 2,
	KEY_IS_RAGGED = 1 << 3, /* not padded at the end of a line */
	KEY_NEEDS_STACKS = 1 << 4,
	KEY_NEEDS_BRANCHES = 1 << 5,
	KEY_IS_PLACEHOLDER = 1 << 6, /* a column of perf's tables that holds no data */
	KEY_IS_HIDDEN = 1 << 7, /* set by the layout: a filter leaves the key only one value */
};

struct sort_key {
	const char *name, *title;
	void (*describe)(const struct key_subject *subject, struct buffer *out);
	/* Optional: equal numbers share an entry. Otherwise equal texts do. */
	uint64_t (*identify)(const struct key_subject *subject);
	/* Optional: how wide its column must be for this value, if that is not the text's length. */
	size_t (*measure)(const struct key_subject *subject);
	enum key_scope scope;
	unsigned flags;
	unsigned details; /* DETAIL_BITs that the ledger must keep */
	unsigned least_width;

	/* Instead of `describe`, for a key that only puts its one detail into words. */
	void (*describe_number)(struct buffer *out, uint64_t number);

	/* For a key of one tracepoint's field, which other events lack. */
	const struct event *event;
	const struct trace_field *field;
	bool is_raw;
};

struct sort_keys {
	struct sort_key *items;
	size_t count, capacity;
};

/* The keys that any recording may use. The table ends with a NULL name. */
extern const struct sort_key sort_key_table[];

static inline union detail_value key_detail(const struct key_subject *subject, enum ledger_detail detail)
{
	return row_detail(subject->row, subject->profile->details, detail);
}

/* A subject for the key. A key about a branch's source or a data address gets that place instead. */
struct key_subject key_subject_for(struct key_subject subject, const struct sort_key *key);

void key_describe(const struct key_subject *subject, struct buffer *out);

/* For `report -v`: a binary is shown by its path, and a function after an address in it. */
void key_make_verbose(struct sort_key *key);

/* False if the key goes by its text. */
bool key_identify(const struct key_subject *subject, uint64_t *identity);

/* The letter between brackets before a symbol: '.', 'k', 'g', 'u' or 'H'. */
char cpu_mode_level(uint8_t cpu_mode);
