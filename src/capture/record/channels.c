#include "capture/record/channels.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/refusal.h"

/* Events that only count need a ring for the counts of threads that end. */
static bool writes_records(const struct planned_event *event)
{
	return planned_event_is_sampled(event) || event->role == ROLE_WATCH || event->attribute.inherit_stat;
}

static enum channel_kind kind_of(const struct planned_event *event)
{
	if (!planned_event_is_sampled(event))
		return event->role == ROLE_WATCH ? CHANNEL_WATCH : CHANNEL_COUNTS;
	return event->attribute.write_backward ? CHANNEL_BACKWARD : CHANNEL_DATA;
}

static void assign(struct channels *channels, struct hash_table *shared, const struct target *target,
		   const struct planned_event *event)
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
			*channel = (struct channel){
				.kind = kind,
				.is_elsewhere = opened->cpu >= 0 &&
						!cpu_list_contains(&target->usual_cpus, opened->cpu),
				.attribute = &event->attribute,
				.cpu = opened->cpu,
				.tid = opened->tid,
				.holder = -1,
			};
			hash_table_put(by_place, key, channel);
			VECTOR_PUSH(channels, channel);
		}
		VECTOR_PUSH(&channel->descriptors, opened->descriptor);
	}
}

static size_t size_of(const struct channel *channel, const struct buffer_sizes *sizes)
{
	if (channel->kind == CHANNEL_WATCH)
		return (size_t)getpagesize();
	if (channel->kind == CHANNEL_COUNTS)
		return sizes->counts;
	return channel->is_elsewhere ? sizes->elsewhere : sizes->usual;
}

/*
 * An inherited event for all CPUs has no ring of its own, and at best writes to that of another event of its thread.
 * And a ring wakes us as its owner says, which is too late for a ring that is smaller than that event expects.
 */
static bool needs_holder(const struct channel *channel, size_t size)
{
	const struct perf_event_attr *attribute = channel->attribute;

	if (channel->cpu < 0)
		return attribute->inherit;
	return attribute->watermark && attribute->wakeup_watermark > size / WAKEUPS_PER_RING_OF_STACKS;
}

static const struct perf_event_attr idle_event = {
	.type = PERF_TYPE_SOFTWARE,
	.size = sizeof(idle_event),
	.config = PERF_COUNT_SW_DUMMY,
	.disabled = 1,
	.exclude_kernel = 1,
	.exclude_hv = 1,
};

/* Returns a descriptor, or -errno. One for a CPU is opened on ourselves, where it costs the target nothing. */
static int open_holder(const struct channel *channel, size_t size)
{
	struct perf_event_attr attribute = idle_event;

	attribute.watermark = channel->attribute->watermark;
	attribute.wakeup_watermark = (uint32_t)(size / WAKEUPS_PER_RING_OF_STACKS);
	attribute.use_clockid = 1;
	attribute.clockid = channel->attribute->clockid;
	return event_open_once(&attribute, channel->cpu < 0 ? channel->tid : 0, channel->cpu, -1, 0);
}

bool channels_can_follow_any_cpu(void)
{
	struct perf_event_attr inherited = idle_event;
	struct ring ring = { 0 };

	inherited.inherit = 1;
	AUTO_CLOSE int holder = event_open_once(&idle_event, 0, -1, -1, 0);
	AUTO_CLOSE int writer = event_open_once(&inherited, 0, -1, -1, 0);
	bool can = !ring_map(&ring, holder, (size_t)getpagesize(), false) &&
		   !ioctl(writer, PERF_EVENT_IOC_SET_OUTPUT, holder);

	ring_unmap(&ring);
	return can;
}

/* Returns errno, or 0. */
static int map_channel(struct channel *channel, size_t size)
{
	int owner = channel->descriptors.items[0];

	if (needs_holder(channel, size))
		owner = channel->holder = open_holder(channel, size);
	return owner < 0 ? -owner : ring_map(&channel->ring, owner, size, channel->kind == CHANNEL_BACKWARD);
}

static void unmap_channel(struct channel *channel)
{
	ring_unmap(&channel->ring);
	descriptor_close(&channel->holder);
}

/* Returns errno, or 0. */
static int map_all(struct channels *channels)
{
	int code = 0;

	for (size_t i = 0; i < channels->count && !code; i++)
		code = map_channel(channels->items[i], size_of(channels->items[i], &channels->sizes));
	if (code)
		VECTOR_FOR_EACH (channel, channels)
			unmap_channel(*channel);
	return code;
}

static struct error *explain_failure(const struct channels *channels, int code)
{
	if (code == EMFILE)
		return refusal_explain(code, "the buffers", channels->items[0]->attribute, 0);
	if (code != EPERM)
		return error_system(code, "cannot map buffers of %zu KiB", channels->sizes.usual / 1024);
	return error_create(
		"cannot lock a buffer of %zu KiB for each CPU: this user may lock %ju KiB over all "
		"recordings; raise 'ulimit -l' or kernel.perf_event_mlock_kb, or give a smaller -m",
		channels->sizes.usual / 1024, (uintmax_t)(buffer_size_lock_limit() / 1024));
}

static struct error *map_largest(struct channels *channels, const struct plan *plan)
{
	int code;

	channels->sizes = buffer_sizes_choose(plan);
	while ((code = map_all(channels)))
		if ((code != EPERM && code != ENOMEM) || !buffer_sizes_shrink(&channels->sizes, plan))
			return explain_failure(channels, code);
	VECTOR_FOR_EACH (event, &plan->events)
		if ((*event)->attribute.sample_stack_user >= channels->sizes.elsewhere)
			return error_create(
				"a buffer of %zu KiB cannot hold one copy of the stack: raise -m or "
				"'ulimit -l'",
				channels->sizes.elsewhere / 1024);
	return NULL;
}

static struct error *direct_to_ring(const struct channel *channel)
{
	VECTOR_FOR_EACH (descriptor, &channel->descriptors)
		if (*descriptor != channel->ring.descriptor &&
		    ioctl(*descriptor, PERF_EVENT_IOC_SET_OUTPUT, channel->ring.descriptor))
			return error_system(errno, "cannot make the events share a buffer");
	return NULL;
}

static bool has_system_calls(const struct plan *plan)
{
	VECTOR_FOR_EACH (event, &plan->stored)
		if (text_starts_with((*event)->name, "raw_syscalls:") ||
		    text_starts_with((*event)->name, "syscalls:"))
			return event_has(*event, PERF_SAMPLE_TIME);
	return false;
}

struct error *channels_init(struct channels *channels, const struct plan *plan)
{
	CLEANUP(hash_table_deinit) struct hash_table by_place = { 0 };

	VECTOR_FOR_EACH (event, &plan->events)
		if (writes_records(*event))
			assign(channels, &by_place, plan->target, *event);
	TRY(map_largest(channels, plan));
	bool notes_gaps = has_system_calls(plan);

	VECTOR_FOR_EACH (channel, channels) {
		struct ring *ring = &(*channel)->ring;

		ring->notes_gaps = notes_gaps && (*channel)->kind == CHANNEL_DATA;
		ring->clock_id = plan->clock_id;
		ring->cpu = (uint32_t)MAXIMUM((*channel)->cpu, 0);
		TRY(direct_to_ring(*channel));
	}
	return NULL;
}

void channels_deinit(struct channels *channels)
{
	VECTOR_FOR_EACH (channel, channels) {
		unmap_channel(*channel);
		VECTOR_DEINIT(&(*channel)->descriptors);
		free(*channel);
	}
	VECTOR_DEINIT(channels);
}
