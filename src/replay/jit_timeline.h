/* Finds the jitdumps that a recording's processes mapped, and gives their loads and moves in time order. */
#pragma once

#include "perfdata/recording.h"
#include "symbols/jit/binaries.h"

/* From `time` on, the code lies at `address` in that process. Without `code`, it is not known what does. */
struct jit_change {
	int32_t pid, tid;
	uint64_t time, address, size;
	uint64_t old_address; /* where it lay until then, or 0 */
	struct binary *binary;
	struct jit_code *code;
};

/* What turns the processor's counter into the kernel's sample clock. */
struct counter_conversion {
	bool is_known;
	uint64_t shift, multiplier, zero;
};

struct jit_timeline {
	uint64_t next_time; /* jit_timeline_take has nothing to do before this */

	/* Private. */
	const struct perf_event_attr *attribute;
	bool is_live;
	struct binary_store *binaries;
	struct counter_conversion conversion;
	VECTOR(struct jit_source *) sources; /* those that may have more to give */
	VECTOR(struct jit_dump *) dumps;
};

/* The attribute says which clock the records have. Dumps are read again as they grow if it `is_live`. */
void jit_timeline_init(struct jit_timeline *timeline, const struct perf_event_attr *attribute, bool is_live,
		       struct binary_store *binaries);

static inline void jit_timeline_init_for(struct jit_timeline *timeline, const struct recording *recording,
					 struct binary_store *binaries)
{
	jit_timeline_init(timeline, &recording->events.items[0]->attribute,
			  recording->is_pipe_mode && !recording->modified_seconds, binaries);
}

/* The dumps' binaries must not be used afterwards. */
void jit_timeline_deinit(struct jit_timeline *timeline);

/* Give it every record but samples, with its time or NO_TIME. Damaged ones are passed over. */
void jit_timeline_observe(struct jit_timeline *timeline, const struct record *record, uint64_t time);

/* Whether the process has mapped a dump. */
bool jit_timeline_has_dump(const struct jit_timeline *timeline, int32_t pid);

/* Gives the earliest change that is not later than `time`, if there is one. */
bool jit_timeline_take(struct jit_timeline *timeline, uint64_t time, struct jit_change *out);
