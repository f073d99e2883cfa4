#include "analysis/waits/wait_log.h"

#include "profile/events.h"
#include "replay/variables.h"

static bool is_same_address(const void *value, const void *wanted)
{
	const struct wait_address *a = value, *b = wanted;

	return a->pid == b->pid && a->address == b->address;
}

static const struct wait_address *address_of(struct wait_log *log, const struct item *item)
{
	/* Smaller arguments are descriptors and the like. */
	enum { LEAST_ADDRESS = 1 << 16 };
	struct wait_address wanted = { item->thread->pid, item->sample.address };
	uint64_t hash = hash_combine(hash_combine(1, (uint32_t)wanted.pid), wanted.address);
	struct wait_address *found = hash_table_find(&log->addresses, hash, is_same_address, &wanted);

	if (found || wanted.address < LEAST_ADDRESS)
		return found;
	wanted.symbol = data_place_variable(data_place_find(item->thread, wanted.address), &wanted.offset);
	hash_table_add(&log->addresses, hash, found = arena_copy(&log->arena, &wanted, sizeof(wanted)));
	return found;
}

struct error *wait_log_add_sample(void *context, const struct item *item, const struct profile_row *row,
				  uint64_t weight)
{
	struct wait_log *log = context;
	enum stretch_kind kind = stretch_kind_of(item->event->name);
	struct logged_stretch stretch = { item->sample.time, MINIMUM(weight, item->sample.time), row };
	struct wait_detail detail = kind ? wait_detail_of(&item->sample) : (struct wait_detail){ 0 };
	struct logged_thread *thread = hash_table_get(&log->threads, (uint32_t)item->thread->tid);

	if (!thread)
		hash_table_add(&log->threads, (uint32_t)item->thread->tid,
			       thread = NEW(struct logged_thread));
	if (kind ? !detail.is_sum : event_name_is_clock(item->event->name))
		VECTOR_PUSH(&thread->stretches, stretch);
	if (kind == STRETCH_RUNNABLE)
		detail.kind = WAIT_CPU;
	if (kind == STRETCH_BLOCKED || kind == STRETCH_RUNNABLE)
		VECTOR_PUSH(&log->waits, (struct logged_wait){ stretch, address_of(log, item), detail });
	return NULL;
}

void wait_log_deinit(struct wait_log *log)
{
	HASH_TABLE_FOR_EACH (slot, &log->threads)
		VECTOR_DEINIT(&((struct logged_thread *)slot->value)->stretches);
	hash_table_deinit_freeing(&log->threads);
	hash_table_deinit(&log->addresses);
	VECTOR_DEINIT(&log->waits);
	arena_deinit(&log->arena);
}
