/* Which samples a command looks at. A zeroed filter accepts all. */
#pragma once

#include "base/number_ranges.h"
#include "base/text.h"
#include "perfdata/off_cpu.h"
#include "replay/consumer.h"

/* Both ends count. */
struct time_range {
	uint64_t first, last;
};

struct filter {
	struct string_list comms, binaries, symbols;
	struct string_list processes; /* names or pids; a name takes all the process's threads */
	struct number_ranges pids, tids, cpus;
	VECTOR(struct time_range) times;
	enum side side;
	uint64_t address_range; /* bytes from an address in `symbols` that count as that address */
};

/* Adds perf's --time: "START,STOP" in seconds, or shares such as "10%/2" and "0%-10%". */
MUST_USE struct error *filter_add_times(struct filter *filter, const char *text,
					const struct recording *recording);

bool filter_is_empty(const struct filter *filter);
bool filter_accepts_time(const struct filter *filter, uint64_t time);

/* These two take plain values, so that they serve every kind of input. Any name may be NULL. */
bool filter_accepts_thread(const struct filter *filter, int32_t pid, int32_t tid, const char *comm,
			   const char *process_comm);
bool filter_accepts_code(const struct filter *filter, const char *binary_path, const char *binary_name,
			 const char *name, uint64_t address);

/* Cuts a stretch of --off-cpu to the part that lies within the times, if there is one. */
void filter_cut_stretch(const struct filter *filter, struct item *item);

/* By time, CPU, side and thread. */
bool filter_accepts_context(const struct filter *filter, const struct item *item);

/* By binary and symbol. */
bool filter_needs_location(const struct filter *filter);
bool filter_accepts_location(const struct filter *filter, const struct frame *location);

void filter_deinit(struct filter *filter);
