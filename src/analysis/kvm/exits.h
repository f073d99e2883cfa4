/* How often, and for how long, virtual CPUs left their guests: by reason, MMIO address or I/O port. */
#pragma once

#include "analysis/spread.h"
#include "base/number_ranges.h"
#include "base/string_pool.h"
#include "replay/consumer.h"
#include "tracefmt/catalog.h"

enum exit_grouping { EXITS_BY_REASON, EXITS_BY_ADDRESS, EXITS_BY_PORT };

enum { ANY_VCPU = -1 };

struct exit_options {
	enum exit_grouping grouping;
	int vcpu;
	struct number_ranges pids; /* empty: all */
	bool sorts_by_time; /* the average; otherwise by count */
	uint64_t long_microseconds; /* an exit that takes longer, other than a halt, is reported; 0: none */
};

struct exit_row {
	const char *name;
	struct spread times;
};

struct exit_rows {
	struct exit_row *items;
	size_t count, capacity;
};

struct exits {
	const struct exit_options *options;
	struct buffer long_exits; /* one line for each; the owner may empty it */

	const struct trace_catalog *catalog;
	struct exit_source *sources; /* by the event's index */
	struct hash_table vcpus; /* by tid */
	struct hash_table rows_by_key;
	struct string_pool names;
	struct exit_rows rows; /* by the number of the pooled name */
	uint32_t losses;
};

/* Deinitialise it also on error. */
MUST_USE struct error *exits_init(struct exits *exits, const struct exit_options *options,
				  const struct recording *recording, const struct trace_catalog *catalog);
void exits_deinit(struct exits *exits);

struct consumer exits_consumer(struct exits *exits);

/* Hands over what has been counted since the last call, sorted. The caller frees `items`. */
struct exit_rows exits_take_rows(struct exits *exits);
