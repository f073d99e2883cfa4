#include "capture/record/buffer_size.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/proc.h"
#include "capture/refusal.h"

enum {
	KIBIBYTE = 1024,
	MEBIBYTE = 1024 * KIBIBYTE,
	USUAL_RING = 512 * KIBIBYTE,
	LARGEST_RING = 32 * MEBIBYTE,
	LARGEST_WATCH_RING = 256 * KIBIBYTE,
	MOST_IN_ALL = 512 * MEBIBYTE,
	SHARE_OF_MEMORY = 32,
	RINGS_PER_SECOND = 4,
	DEFAULT_LOCK_KIBIBYTES = 516,
};

/* Guesses, for what only the run will show. */
enum {
	FIXED_BYTES = 64,
	CALL_CHAIN_BYTES = 200,
	BRANCH_BYTES = 800,
	RAW_BYTES = 100,
	HARDWARE_EVENTS_PER_SECOND = 2000000000,
	OTHER_EVENTS_PER_SECOND = 100000,
};

uint64_t buffer_size_lock_limit(void)
{
	struct rlimit limit = { 0 };
	uint64_t per_cpu =
		(uint64_t)proc_kernel_setting("perf_event_mlock_kb", DEFAULT_LOCK_KIBIBYTES) * KIBIBYTE;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY || rights_include(CAP_IPC_LOCK) ||
	    proc_kernel_setting("perf_event_paranoid", 0) < 0)
		return UINT64_MAX;
	return limit.rlim_cur + per_cpu * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
}

size_t buffer_size_for_watch(size_t sample_ring_size)
{
	return MAXIMUM(MINIMUM(sample_ring_size / 8, (size_t)LARGEST_WATCH_RING), (size_t)getpagesize());
}

static size_t largest_allowed(const struct plan *plan)
{
	const struct target *target = plan->target;
	uint64_t page = (uint64_t)getpagesize(), memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * page;
	uint64_t rings = plan->options->per_thread ? MAXIMUM(target->threads.count, 1) : target->cpus.count;
	uint64_t polite = MINIMUM(memory / SHARE_OF_MEMORY, (uint64_t)MOST_IN_ALL) / rings;
	uint64_t lockable = buffer_size_lock_limit() / rings;
	uint64_t small_rings = 1;
	size_t size = LARGEST_RING;

	VECTOR_FOR_EACH (event, &plan->events)
		small_rings += planned_event_needs_own_ring(*event);
	while (size > USUAL_RING && size > polite)
		size /= 2;
	while (size > page && size + page + small_rings * (buffer_size_for_watch(size) + page) > lockable)
		size /= 2;
	return size;
}

static uint64_t sample_bytes(const struct perf_event_attr *attribute)
{
	uint64_t fields = attribute->sample_type;
	int registers = __builtin_popcountll(attribute->sample_regs_user) +
			__builtin_popcountll(attribute->sample_regs_intr);

	return FIXED_BYTES + attribute->sample_stack_user + (uint64_t)registers * sizeof(uint64_t) +
	       (fields & PERF_SAMPLE_CALLCHAIN ? CALL_CHAIN_BYTES : 0) +
	       (fields & PERF_SAMPLE_BRANCH_STACK ? BRANCH_BYTES : 0) +
	       (fields & PERF_SAMPLE_RAW ? RAW_BYTES : 0);
}

static uint64_t samples_per_second(const struct perf_event_attr *attribute)
{
	uint64_t events = HARDWARE_EVENTS_PER_SECOND;

	if (attribute->freq || !attribute->sample_period)
		return attribute->sample_freq;
	if (attribute->type == PERF_TYPE_SOFTWARE && attribute->config <= PERF_COUNT_SW_TASK_CLOCK)
		events = NANOSECONDS_PER_SECOND;
	else if (attribute->type == PERF_TYPE_SOFTWARE || attribute->type == PERF_TYPE_TRACEPOINT)
		events = OTHER_EVENTS_PER_SECOND;
	return MINIMUM(events / attribute->sample_period, (uint64_t)OTHER_EVENTS_PER_SECOND);
}

size_t buffer_size_choose(const struct plan *plan)
{
	uint64_t bytes_per_second = 0;
	size_t size = USUAL_RING, largest = largest_allowed(plan);

	if (plan->options->buffer_bytes)
		return plan->options->buffer_bytes;
	VECTOR_FOR_EACH (event, &plan->events)
		if (planned_event_measures(*event) && planned_event_is_stored(*event))
			bytes_per_second +=
				samples_per_second(&(*event)->attribute) * sample_bytes(&(*event)->attribute);
	/* Unwinding stalls whenever it meets a binary for the first time. */
	while (size < largest && size < bytes_per_second / (plan->needs_order ? 1 : RINGS_PER_SECOND))
		size *= 2;
	return MINIMUM(size, largest);
}

uint32_t buffer_size_affordable_stack(const struct plan *plan)
{
	enum { SMALLEST = 8 * KIBIBYTE, LARGEST = 32 * KIBIBYTE, SAMPLES_IN_RING = 256 };
	size_t size = (plan->options->buffer_bytes ?: largest_allowed(plan)) / SAMPLES_IN_RING;

	return (uint32_t)MAXIMUM(MINIMUM(size, (size_t)LARGEST), (size_t)SMALLEST);
}
