/*
 * The events of `record --off-cpu`. A sample is a stretch of one thread's life: its time is the end, and its
 * period the nanoseconds. With the samples of a clock they add up to that life.
 */
#pragma once

#include "base/text.h"
#include "perfdata/recording.h"
#include "perfdata/sample.h"

#define OFF_CPU_EVENT_NAME "offcpu-time" /* blocked; perf has this name too */
#define RUNNABLE_EVENT_NAME "runnable-time" /* ready, but without a CPU */
#define UNSAMPLED_EVENT_NAME "unsampled-time" /* running where the clock took no sample */

enum stretch_kind { NO_STRETCH, STRETCH_BLOCKED, STRETCH_RUNNABLE, STRETCH_UNSAMPLED, STRETCH_LIMIT };

static inline enum stretch_kind stretch_kind_of(const char *event_name)
{
	if (!event_name)
		return NO_STRETCH;
	return text_equal(event_name, OFF_CPU_EVENT_NAME)   ? STRETCH_BLOCKED :
	       text_equal(event_name, RUNNABLE_EVENT_NAME)  ? STRETCH_RUNNABLE :
	       text_equal(event_name, UNSAMPLED_EVENT_NAME) ? STRETCH_UNSAMPLED :
							      NO_STRETCH;
}

static inline bool event_is_stretch(const struct event *event)
{
	return event->attribute.config == PERF_COUNT_SW_BPF_OUTPUT && stretch_kind_of(event->name);
}

/* Whether it has a record of each context switch. */
static inline bool recording_has_switches(const struct recording *recording)
{
	VECTOR_FOR_EACH (event, &recording->events)
		if ((*event)->attribute.context_switch)
			return true;
	return false;
}

static inline bool recording_has_stretches(const struct recording *recording, enum stretch_kind kind)
{
	VECTOR_FOR_EACH (event, &recording->events)
		if (stretch_kind_of((*event)->name) == kind)
			return true;
	return false;
}

/* The values are stored. */
enum wait_kind {
	WAIT_UNKNOWN,
	WAIT_MUTEX,
	WAIT_READ_WRITE_LOCK,
	WAIT_FUTEX, /* of some other kind */
	WAIT_CPU,
	WAIT_PAGE_FAULT,
	WAIT_FILE,
	WAIT_CONDITION,
	WAIT_BARRIER,
	WAIT_JOIN,
	WAIT_CHILD,
	WAIT_PIPE,
	WAIT_SOCKET,
	WAIT_POLL,
	WAIT_SLEEP,
	WAIT_KIND_LIMIT,
};

/* What the recorder knows of a wait besides its stack. The sample's address is the system call's first argument. */
struct wait_detail {
	enum wait_kind kind;
	int32_t holder; /* a tid, or 0 */
	bool holder_woke_it; /* at the end; otherwise it owned the lock soon after the start */
	bool is_sum; /* of several short waits, from some time before */
};

/* It is stored as the sample's stream id, which has no other use here. */
enum { WAIT_DETAIL_VERSION = 1 };

static inline uint64_t wait_detail_pack(struct wait_detail detail)
{
	return (uint64_t)WAIT_DETAIL_VERSION << 56 | (uint64_t)detail.is_sum << 41 |
	       (uint64_t)detail.holder_woke_it << 40 | (uint64_t)detail.kind << 32 | (uint32_t)detail.holder;
}

static inline struct wait_detail wait_detail_of(const struct sample *sample)
{
	uint64_t word = sample->stream_id;
	uint8_t kind = (uint8_t)(word >> 32);

	if (word >> 56 != WAIT_DETAIL_VERSION)
		return (struct wait_detail){ 0 };
	return (struct wait_detail){ kind < WAIT_KIND_LIMIT ? kind : WAIT_UNKNOWN, (int32_t)word,
				     word >> 40 & 1, word >> 41 & 1 };
}
