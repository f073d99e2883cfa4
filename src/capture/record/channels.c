#include "capture/record/channels.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "capture/record/buffer_size.h"

enum { SMALLEST_FALLBACK_RING = 16 * 1024 };

/* Events that only count need a ring for the counts of threads that end. */
static bool writes_records(const struct planned_event *event)
{
	return planned_event_is_stored(event) || event->role == ROLE_WATCH || event->attribute.inherit_stat;
}

static enum channel_kind kind_of(const struct planned_event *event)
{
	if (!planned_event_is_stored(event))
		return CHANNEL_WATCH;
	return event->attribute.write_backward ? CHANNEL_BACKWARD : CHANNEL_DATA;
}

static void assign(struct channels *channels, struct hash_table *shared, const struct planned_event *event)
{
	CLEANUP(hash_table_deinit) struct hash_table own = { 0 };
	struct hash_table *by_place = planned_event_needs_own_ring(event) ? &own : shared;
	enum channel_kind kind = kind_of(event);

	VECTOR_FOR_EACH (opened, &event->opened.descriptors) {
		uint64_t key =
			(uint64_t)kind << 32 | (uint32_t)(opened->cpu >= 0 ? opened->cpu : -opened->tid);
		struct channel *channel = hash_table_get(by_place, key);

		if (!channel) {
			channel = NEW(struct channel);
			channel->kind = kind;
			hash_table_put(by_place, key, channel);
			VECTOR_PUSH(channels, channel);
		}
		VECTOR_PUSH(&channel->descriptors, opened->descriptor);
	}
}

/* Returns errno, or 0. */
static int map_all(struct channels *channels)
{
	int code = 0;

	for (size_t i = 0; i < channels->count && !code; i++) {
		struct channel *channel = channels->items[i];
		size_t size = channel->kind == CHANNEL_WATCH ? buffer_size_for_watch(channels->ring_size) :
							       channels->ring_size;

		code = ring_map(&channel->ring, channel->descriptors.items[0], size,
				channel->kind == CHANNEL_BACKWARD);
	}
	if (code)
		VECTOR_FOR_EACH (channel, channels)
			ring_unmap(&(*channel)->ring);
	return code;
}

static struct error *explain_failure(const struct channels *channels, int code)
{
	if (code != EPERM)
		return error_system(code, "cannot map buffers of %zu KiB", channels->ring_size / 1024);
	return error_create(
		"cannot lock a buffer of %zu KiB for each CPU: this user may lock %ju KiB over all "
		"recordings; raise 'ulimit -l' or kernel.perf_event_mlock_kb, or give a smaller -m",
		channels->ring_size / 1024, (uintmax_t)(buffer_size_lock_limit() / 1024));
}

static struct error *map_largest(struct channels *channels, const struct plan *plan)
{
	size_t smallest = SMALLEST_FALLBACK_RING;
	int code;

	VECTOR_FOR_EACH (event, &plan->events)
		smallest = MAXIMUM(smallest, 2 * (size_t)(*event)->attribute.sample_stack_user);
	channels->ring_size = buffer_size_choose(plan);
	while ((code = map_all(channels))) {
		if ((code != EPERM && code != ENOMEM) || plan->options->buffer_bytes ||
		    channels->ring_size <= smallest)
			return explain_failure(channels, code);
		channels->ring_size /= 2;
	}
	VECTOR_FOR_EACH (event, &plan->events)
		if ((*event)->attribute.sample_stack_user >= channels->ring_size)
			return error_create(
				"a buffer of %zu KiB cannot hold one copy of the stack: raise -m or "
				"'ulimit -l'",
				channels->ring_size / 1024);
	return NULL;
}

struct error *channels_init(struct channels *channels, const struct plan *plan)
{
	CLEANUP(hash_table_deinit) struct hash_table by_place = { 0 };

	/* The watch goes first, so that a thread's start is read before its counts. */
	VECTOR_FOR_EACH (event, &plan->events)
		if ((*event)->role == ROLE_WATCH)
			assign(channels, &by_place, *event);
	VECTOR_FOR_EACH (event, &plan->events)
		if ((*event)->role != ROLE_WATCH && writes_records(*event))
			assign(channels, &by_place, *event);
	TRY(map_largest(channels, plan));
	VECTOR_FOR_EACH (channel, channels)
		for (size_t i = 1; i < (*channel)->descriptors.count; i++)
			if (ioctl((*channel)->descriptors.items[i], PERF_EVENT_IOC_SET_OUTPUT,
				  (*channel)->ring.descriptor))
				return error_system(errno, "cannot make the events share a buffer");
	return NULL;
}

void channels_deinit(struct channels *channels)
{
	VECTOR_FOR_EACH (channel, channels) {
		ring_unmap(&(*channel)->ring);
		VECTOR_DEINIT(&(*channel)->descriptors);
		free(*channel);
	}
	VECTOR_DEINIT(channels);
}
