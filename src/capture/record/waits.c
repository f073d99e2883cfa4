#include "capture/record/waits.h"

struct wait {
	const struct event *event;
	struct buffer sample; /* empty while the thread runs */
	bool has_exited;
};

static void forget(struct waits *waits, int32_t tid)
{
	struct wait *wait = hash_table_remove(&waits->threads, (uint32_t)tid);

	if (wait)
		buffer_deinit(&wait->sample);
	free(wait);
}

void waits_deinit(struct waits *waits)
{
	HASH_TABLE_FOR_EACH (slot, &waits->threads)
		buffer_deinit(&((struct wait *)slot->value)->sample);
	hash_table_deinit_freeing(&waits->threads);
}

static struct wait *wait_of(struct waits *waits, int32_t tid)
{
	struct wait *wait = hash_table_get(&waits->threads, (uint32_t)tid);

	if (!wait)
		hash_table_put(&waits->threads, (uint32_t)tid, wait = NEW(struct wait));
	return wait;
}

void waits_hold(struct waits *waits, const struct event *stored, const struct record *sample)
{
	int32_t tid = (int32_t)load_u32(sample->body + stored->offsets.thread + sizeof(uint32_t));

	/* The idle task waits for nothing. */
	if (tid <= 0)
		return;

	struct wait *wait = wait_of(waits, tid);
	wait->event = stored;
	wait->sample.size = 0;
	if (!wait->has_exited)
		buffer_add(&wait->sample, sample, sample->size);
}

static void put_wait(struct wait *wait, uint64_t end, struct buffer *out)
{
	if (!wait->sample.size)
		return;

	uint8_t *body = ((struct record *)wait->sample.data)->body;
	uint64_t start = load_u64(body + wait->event->offsets.time);
	if (end <= start)
		return;
	store_u64(body + wait->event->offsets.time, end);
	store_u64(body + wait->event->offsets.period, end - start);
	buffer_add(out, wait->sample.data, wait->sample.size);
}

void waits_follow(struct waits *waits, const struct event *event, const struct record *record,
		  struct buffer *out)
{
	struct sample ids;

	sample_decode_trailer(event, record, &ids);
	if (record->type == PERF_RECORD_EXIT) {
		/* An event that watches a whole CPU still sees the thread leave it for good. */
		if (waits->is_system_wide)
			wait_of(waits, ids.tid)->has_exited = true;
		else
			forget(waits, ids.tid);
		return;
	}

	struct wait *wait = hash_table_get(&waits->threads, (uint32_t)ids.tid);
	if (!wait)
		return;
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		put_wait(wait, ids.time, out);
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT) ||
	    record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		wait->sample.size = 0;
	else if (wait->has_exited)
		forget(waits, ids.tid);
}

void waits_cut(struct waits *waits, uint64_t now, struct buffer *out)
{
	HASH_TABLE_FOR_EACH (slot, &waits->threads)
		put_wait(slot->value, now, out);
}

void waits_forget(struct waits *waits)
{
	HASH_TABLE_FOR_EACH (slot, &waits->threads)
		((struct wait *)slot->value)->sample.size = 0;
}
