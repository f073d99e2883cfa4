/* The ring buffers of a recording. The events of one CPU, or with --per-thread of one thread, share most. */
#pragma once

#include "capture/record/buffer_size.h"
#include "capture/ring.h"

enum channel_kind {
	CHANNEL_DATA,
	CHANNEL_BACKWARD, /* --overwrite */
	CHANNEL_COUNTS, /* of threads that end */
	CHANNEL_WATCH, /* only wakes us */
};

struct channel {
	enum channel_kind kind;
	struct ring ring;
	bool is_elsewhere; /* on a CPU where the target could not run at the start */
	/* Of the events that write to it. Any of them can be polled until its threads have ended. */
	VECTOR(int) descriptors;
	size_t ended;

	/* Private. */
	const struct perf_event_attr *attribute; /* of the first event */
	int cpu;
	pid_t tid;
	int holder; /* an idle event that owns the ring where the first one cannot, or -1 */
};

struct channels {
	struct channel **items;
	size_t count, capacity;
	struct buffer_sizes sizes;
};

/* Whether the kernel lets an inherited event for all CPUs write to a ring. Linux 6.18 does, and 7.3 does not. */
bool channels_can_follow_any_cpu(void);

/* Without -m, takes smaller rings if that is all that may be locked. */
MUST_USE struct error *channels_init(struct channels *channels, const struct plan *plan);
void channels_deinit(struct channels *channels);

/* What to poll, or -1 once every thread that could write to it has ended. */
static inline int channel_descriptor(const struct channel *channel)
{
	return channel->ended < channel->descriptors.count ? channel->descriptors.items[channel->ended] : -1;
}
