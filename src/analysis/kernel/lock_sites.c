#include "analysis/kernel/lock_sites.h"

struct addresses {
	uint64_t items[LOCK_MOST_FRAMES];
	uint32_t count;
};

/* The tracepoint itself, kernel/locking, and the scheduler's ways to wait. */
static bool is_locking_code(const struct kernel_place *place)
{
	static const char *const prefixes[] = {
		"perf_trace_contention",
		"traceiter_contention",
		"trace_contention",
		"raw_spin_lock",
		"raw_spin_trylock",
		"raw_read_",
		"raw_write_",
		"queued_spin_lock",
		"queued_read_lock",
		"queued_write_lock",
		"native_queued_spin",
		"pv_queued_spin",
		"resilient_queued_spin",
		"mutex_lock",
		"mutex_unlock",
		"ww_mutex_",
		"rt_mutex_",
		"rt_spin_lock",
		"rt_read_lock",
		"rt_write_lock",
		"rtlock_",
		"rwbase_",
		"rwsem_down_",
		"percpu_down_",
		"ldsem_down_",
		"down_",
		"schedule_timeout",
		"schedule_hrtimeout",
		"schedule_idle",
		"schedule_preempt_disabled",
		"preempt_schedule",
		"io_schedule",
		"cond_resched",
		"wait_for_completion",
		"wait_for_common",
		"do_nanosleep",
		NULL,
	};
	const char *name = place->name ? place->name + strspn(place->name, "_") : "";

	return kernel_place_is_among(place, prefixes) || text_equal(name, "down") ||
	       text_equal(name, "schedule");
}

static bool is_in_wanted_function(const struct lock_site *site, const struct string_list *functions)
{
	for (uint32_t i = 0; i < site->count; i++)
		VECTOR_FOR_EACH (function, functions)
			if (site->frames[i].name && strstr(site->frames[i].name, *function))
				return true;
	return !functions->count;
}

static struct lock_site *create_site(struct lock_sites *sites, const struct addresses *stack,
				     const struct thread_view *thread)
{
	struct lock_site *site =
		arena_allocate(&sites->arena, sizeof(*site) + stack->count * sizeof(*site->frames));

	site->count = stack->count;
	for (uint32_t i = 0; i < stack->count; i++) {
		struct kernel_place *frame = &site->frames[i];

		*frame = kernel_function_at(thread, stack->items[i], sites->notes);
		if (i < (uint32_t)sites->options->skipped_frames || is_locking_code(frame))
			continue;
		site->identity = hash_combine(site->identity + 1, frame->address);
		if (!site->caller && frame->name)
			site->caller = frame;
	}
	site->is_wanted = is_in_wanted_function(site, &sites->options->functions);
	return site;
}

static bool has_addresses(const void *value, const void *wanted)
{
	const struct lock_site *site = value;
	const struct addresses *stack = wanted;
	bool is_same = site->count == stack->count;

	for (uint32_t i = 0; is_same && i < stack->count; i++)
		is_same = site->frames[i].address == stack->items[i];
	return is_same;
}

struct lock_site *lock_sites_find(struct lock_sites *sites, const struct hit *hit)
{
	uint32_t most = (uint32_t)sites->options->most_frames, count = 0;
	struct addresses stack;
	uint64_t hash = 0;

	for (uint32_t i = 0; i < hit->callchain_count && count < most; i++) {
		uint64_t address = hit->callchain[i];

		if (address >= (uint64_t)PERF_CONTEXT_MAX)
			continue;
		stack.items[count++] = address;
		hash = (hash << 11 | hash >> 53) + address;
	}
	stack.count = count;

	struct lock_site *site = hash_table_find(&sites->by_stack, hash, has_addresses, &stack);

	if (LIKELY(site))
		return site;
	site = create_site(sites, &stack, hit->thread);
	hash_table_add(&sites->by_stack, hash, site);
	return site;
}

void lock_sites_deinit(struct lock_sites *sites)
{
	hash_table_deinit(&sites->by_stack);
	arena_deinit(&sites->arena);
}
