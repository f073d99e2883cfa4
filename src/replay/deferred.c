#include "replay/deferred.h"

#include "perfdata/sample.h"

enum { ATTRIBUTE_FLAGS_OFFSET = 40, DEFER_CALLCHAIN_BIT = 38 };

bool event_defers_callchains(const struct event *event)
{
	return event->attribute_bytes[ATTRIBUTE_FLAGS_OFFSET + DEFER_CALLCHAIN_BIT / 8] >>
		       DEFER_CALLCHAIN_BIT % 8 &
	       1;
}

bool deferred_samples_hold(struct deferred_samples *samples, const struct ordered_record *sample)
{
	struct sample fields;

	if (error_discard(sample_decode(sample->event, sample->record, &fields)) ||
	    fields.callchain_count < 2 ||
	    fields.callchain[fields.callchain_count - 2] != CONTEXT_USER_DEFERRED)
		return false;
	VECTOR_PUSH(&samples->waiting, (struct waiting_sample){
					       .record = copy_bytes(sample->record, sample->record->size),
					       .event = sample->event,
					       .tid = fields.tid,
					       .cookie = fields.callchain[fields.callchain_count - 1],
					       .chain_offset = (size_t)((const char *)(fields.callchain - 1) -
									(const char *)sample->record),
				       });
	return true;
}

/* Puts the user's part in the place of the marker and the cookie. */
static struct record *join(const struct waiting_sample *sample, struct span addresses)
{
	const uint8_t *old = (const uint8_t *)sample->record;
	uint64_t count = load_u64(old + sample->chain_offset), marker = PERF_CONTEXT_USER;
	size_t chain_end = sample->chain_offset + 8 + 8 * (size_t)count;
	size_t room = (RECORD_MOST_BYTES - (size_t)sample->record->size) / 8 * 8;
	struct buffer joined = { 0 };

	addresses.size = MINIMUM(addresses.size, room);
	buffer_add(&joined, old, chain_end - 16);
	buffer_add(&joined, &marker, 8);
	buffer_add(&joined, addresses.data, addresses.size);
	buffer_add(&joined, old + chain_end, sample->record->size - chain_end);
	store_u64(joined.data + sample->chain_offset, count - 1 + addresses.size / 8);
	store_u16(joined.data + offsetof(struct record, size), (uint16_t)joined.size);
	free(sample->record);
	return (struct record *)joined.data;
}

struct error *deferred_samples_complete(struct deferred_samples *samples, const struct ordered_record *rest,
					deferred_receiver *receive, void *context)
{
	struct cursor cursor = cursor_over(rest->record->body, record_body_size(rest->record), false);
	struct span addresses;
	struct sample ids;
	uint64_t cookie, count;
	size_t kept = 0;

	TRY(cursor_u64(&cursor, &cookie));
	TRY(cursor_u64(&cursor, &count));
	TRY(cursor_array(&cursor, count, 8, &addresses.data));
	addresses.size = 8 * (size_t)count;
	sample_decode_trailer(rest->event, rest->record, &ids);
	VECTOR_FOR_EACH (sample, &samples->waiting) {
		if (sample->cookie == cookie && (ids.tid == -1 || sample->tid == ids.tid))
			receive(context, join(sample, addresses), sample->event);
		else if (sample->tid == ids.tid)
			receive(context, sample->record, sample->event);
		else
			samples->waiting.items[kept++] = *sample;
	}
	samples->waiting.count = kept;
	return NULL;
}

void deferred_samples_limit(struct deferred_samples *samples, size_t most, deferred_receiver *receive,
			    void *context)
{
	struct waiting_sample *waiting = samples->waiting.items;

	if (samples->waiting.count <= most)
		return;
	size_t excess = samples->waiting.count - most / 2;

	for (size_t i = 0; i < excess; i++)
		receive(context, waiting[i].record, waiting[i].event);
	samples->waiting.count -= excess;
	memmove(waiting, waiting + excess, samples->waiting.count * sizeof(*waiting));
}

void deferred_samples_deinit(struct deferred_samples *samples)
{
	VECTOR_FOR_EACH (sample, &samples->waiting)
		free(sample->record);
	VECTOR_DEINIT(&samples->waiting);
}
