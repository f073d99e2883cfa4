#include "capture/record/buffer_size.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/launcher.h"
#include "capture/proc.h"
#include "capture/refusal.h"

enum {
	KIBIBYTE = 1024,
	MEBIBYTE = 1024 * KIBIBYTE,
	PERFS_RING = 512 * KIBIBYTE,
	LARGEST_RING = 32 * MEBIBYTE,
	SMALLEST_RING = 16 * KIBIBYTE,
	LARGEST_RING_OF_COUNTS = 256 * KIBIBYTE,
	MOST_FOR_COUNTS = 4 * MEBIBYTE,
	MOST_IN_ALL = 512 * MEBIBYTE,
	SHARE_OF_MEMORY = 32,
	SHARE_FOR_ELSEWHERE = 4,
	RINGS_PER_SECOND = 4,
	LEAST_STACKS_IN_RING = 4,
	DEFAULT_LOCK_KIBIBYTES = 516,
};

/* What one of several ranks on a node gets, however small its share. */
enum {
	LEAST_FOR_RANK = 8 * MEBIBYTE,
	SMALLEST_USUAL_RING_OF_RANK = 256 * KIBIBYTE,
	SMALLEST_OTHER_RING_OF_RANK = 128 * KIBIBYTE,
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

/* The limit of `ulimit -l` is for each process, but the allowance for each CPU is for all of a user's. */
static uint64_t lock_limit_among(unsigned processes)
{
	struct rlimit limit = { 0 };
	uint64_t per_cpu =
		(uint64_t)proc_kernel_setting("perf_event_mlock_kb", DEFAULT_LOCK_KIBIBYTES) * KIBIBYTE;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY || rights_include(CAP_IPC_LOCK) ||
	    proc_kernel_setting("perf_event_paranoid", 0) < 0)
		return UINT64_MAX;
	return limit.rlim_cur + per_cpu * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) / processes;
}

uint64_t buffer_size_lock_limit(void)
{
	return lock_limit_among(1);
}

bool buffer_size_has_room_for(size_t small_rings)
{
	uint64_t page = (uint64_t)getpagesize();

	return buffer_size_lock_limit() >=
	       (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * (PERFS_RING + page) + small_rings * 2 * page;
}

/* How many rings there are of each size. */
struct ring_counts {
	uint64_t usual, elsewhere, counts, watches;
};

static struct ring_counts count_rings(const struct plan *plan)
{
	const struct target *target = plan->target;
	uint64_t threads = MAXIMUM(target->threads.count, 1), cpus = plan->online_cpus.count;
	struct ring_counts rings = { target->usual_cpus.count, cpus - target->usual_cpus.count };

	if (plan->options->per_thread && !target->is_system_wide && !target->has_cpu_list)
		rings = (struct ring_counts){ threads };
	VECTOR_FOR_EACH (event, &plan->events) {
		if (planned_event_needs_own_ring(*event))
			rings.counts += plan_opens_on_any_cpu(plan, *event) ? threads : cpus;
		if ((*event)->role == ROLE_WATCH)
			rings.watches = target->usual_cpus.count;
	}
	return rings;
}

static uint64_t locked_bytes(const struct ring_counts *rings, struct buffer_sizes sizes)
{
	uint64_t page = (uint64_t)getpagesize();

	return rings->usual * (sizes.usual + page) + rings->elsewhere * (sizes.elsewhere + page) +
	       rings->counts * (sizes.counts + page) + rings->watches * 2 * page;
}

static size_t largest_stack(const struct plan *plan)
{
	size_t largest = 0;

	VECTOR_FOR_EACH (event, &plan->events)
		largest = MAXIMUM(largest, (*event)->attribute.sample_stack_user);
	return largest;
}

static size_t halved_to_fit(size_t size, uint64_t rings, uint64_t budget, size_t smallest)
{
	while (size * rings > budget && size / 2 >= smallest)
		size /= 2;
	return size;
}

static struct buffer_sizes fit_share_of_memory(const struct plan *plan, const struct ring_counts *rings,
					       unsigned ranks, size_t wanted)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
	uint64_t budget = MINIMUM(memory / SHARE_OF_MEMORY, (uint64_t)MOST_IN_ALL) / ranks;
	size_t for_stacks = LEAST_STACKS_IN_RING * largest_stack(plan);
	size_t least_usual = ranks > 1 ? SMALLEST_USUAL_RING_OF_RANK : PERFS_RING;
	size_t least_elsewhere = ranks > 1 ? SMALLEST_OTHER_RING_OF_RANK : PERFS_RING;
	size_t usual = halved_to_fit(wanted, rings->usual, MAXIMUM(budget, (uint64_t)LEAST_FOR_RANK),
				     MAXIMUM(least_usual, for_stacks));

	return (struct buffer_sizes){ usual,
				      halved_to_fit(usual, rings->elsewhere, budget / SHARE_FOR_ELSEWHERE,
						    MAXIMUM(least_elsewhere, for_stacks)) };
}

/* Every ring of samples gets perf's size before a usual one gets more. The rings of counts get what is left. */
static struct buffer_sizes fit_lock_limit(const struct ring_counts *rings, uint64_t lockable,
					  struct buffer_sizes sizes)
{
	size_t page = (size_t)getpagesize(), modest = MINIMUM(sizes.usual, (size_t)PERFS_RING);

	sizes.counts = page;
	while (rings->elsewhere && sizes.elsewhere > page &&
	       locked_bytes(rings, (struct buffer_sizes){ MAXIMUM(modest, sizes.elsewhere), sizes.elsewhere,
							  page }) > lockable) {
		sizes.elsewhere /= 2;
		if (sizes.elsewhere < SMALLEST_OTHER_RING_OF_RANK / 2)
			modest /= 2;
	}
	while (sizes.usual > page && locked_bytes(rings, sizes) > lockable)
		sizes.usual /= 2;
	sizes.elsewhere = MINIMUM(sizes.elsewhere, sizes.usual);
	sizes.counts = MAXIMUM(MINIMUM(sizes.elsewhere / 2, (size_t)LARGEST_RING_OF_COUNTS), page);
	sizes.counts = halved_to_fit(sizes.counts, rings->counts, MOST_FOR_COUNTS, page);
	while (sizes.counts > page && locked_bytes(rings, sizes) > lockable)
		sizes.counts /= 2;
	return sizes;
}

static struct buffer_sizes largest_allowed(const struct plan *plan, size_t wanted)
{
	struct ring_counts rings = count_rings(plan);
	unsigned ranks = launcher_local_ranks(plan->online_cpus.count / plan->target->usual_cpus.count);

	return fit_lock_limit(&rings, lock_limit_among(ranks),
			      fit_share_of_memory(plan, &rings, ranks, wanted));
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

static uint64_t bytes_per_second(const struct plan *plan)
{
	uint64_t sum = 0;

	VECTOR_FOR_EACH (event, &plan->events)
		if (planned_event_measures(*event) && planned_event_is_stored(*event) &&
		    ((*event)->role != ROLE_WAITS || plan->samples_switches))
			sum += samples_per_second(&(*event)->attribute) * sample_bytes(&(*event)->attribute);
	return sum;
}

uint64_t buffer_size_nanoseconds(const struct plan *plan, size_t size)
{
	return size * NANOSECONDS_PER_SECOND / (bytes_per_second(plan) ?: 1);
}

struct buffer_sizes buffer_sizes_choose(const struct plan *plan)
{
	/* Unwinding stalls whenever it meets a binary for the first time. */
	uint64_t needed = bytes_per_second(plan) / (plan->needs_order ? 1 : RINGS_PER_SECOND);
	size_t wanted = PERFS_RING, given = plan->options->buffer_bytes;

	while (wanted < LARGEST_RING && wanted < needed)
		wanted *= 2;

	struct buffer_sizes sizes = largest_allowed(plan, wanted);
	return given ? (struct buffer_sizes){ given, given, sizes.counts } : sizes;
}

bool buffer_sizes_shrink(struct buffer_sizes *sizes, const struct plan *plan)
{
	size_t smallest = MAXIMUM((size_t)SMALLEST_RING, 2 * largest_stack(plan));
	bool is_free = !plan->options->buffer_bytes;

	if (sizes->counts > (size_t)getpagesize() && (!is_free || sizes->counts >= sizes->elsewhere / 2))
		sizes->counts /= 2;
	else if (is_free && sizes->usual > MAXIMUM(sizes->elsewhere, (size_t)PERFS_RING))
		sizes->usual /= 2;
	else if (is_free && sizes->usual > smallest)
		*sizes = (struct buffer_sizes){ sizes->usual / 2,
						sizes->elsewhere > smallest ? sizes->elsewhere / 2 :
									      sizes->elsewhere,
						sizes->counts };
	else
		return false;
	return true;
}

uint32_t buffer_size_affordable_stack(const struct plan *plan)
{
	enum { SMALLEST = 8 * KIBIBYTE, USUAL = 32 * KIBIBYTE, LARGEST = 65528, SAMPLES_IN_RING = 256 };
	/* Node's event loop alone takes half the usual copy, and loading modules goes deeper than a chain. */
	size_t wanted = plan->options->adds_jit_flags ? LARGEST : USUAL;
	struct buffer_sizes sizes = largest_allowed(plan, LARGEST_RING);
	size_t size = plan->options->buffer_bytes ?
			      plan->options->buffer_bytes / SAMPLES_IN_RING :
			      MINIMUM(sizes.usual / SAMPLES_IN_RING, sizes.elsewhere / LEAST_STACKS_IN_RING);

	return (uint32_t)MAXIMUM(MINIMUM(size, wanted), (size_t)SMALLEST);
}
