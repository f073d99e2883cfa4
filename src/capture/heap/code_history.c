#include "capture/heap/code_history.h"

#include "perfdata/sample.h"
#include "perfdata/side_band.h"

/* Beyond this, a program loads and unloads in a loop, and its later libraries are named as they are at the end. */
enum { MOST_MAPPINGS = 4096 };

static bool overlap(const struct past_mapping *a, const struct past_mapping *b)
{
	return a->start < b->end && b->start < a->end;
}

void code_history_add(struct code_history *history, const struct event *layout, const struct record *record)
{
	struct mmap_record mmap;

	if (history->mappings.count == MOST_MAPPINGS || record->misc & PERF_RECORD_MISC_MMAP_DATA ||
	    error_discard(mmap_record_decode(record, &mmap)) || mmap.path[0] != '/' || mmap.path[1] == '/')
		return;
	struct past_mapping new = { mmap.start,
				    mmap.start + mmap.length,
				    record_time(layout, record),
				    0,
				    copy_bytes(record, record->size),
				    record_body_size(record) - layout->trailer_size + layout->trailer.time };

	VECTOR_FOR_EACH (old, &history->mappings)
		if (!old->replaced_time && overlap(old, &new))
			history->last_replaced_time = old->replaced_time = new.time;
	VECTOR_PUSH(&history->mappings, new);
}

static bool is_needed(const struct past_mapping *mapping, struct span chain, uint64_t then, uint64_t now)
{
	if (mapping->time > then || mapping->replaced_time <= then || mapping->replaced_time > now)
		return false;
	for (size_t offset = 0; offset < chain.size; offset += sizeof(uint64_t))
		if (load_u64(chain.data + offset) - mapping->start < mapping->end - mapping->start)
			return true;
	return false;
}

static void put(const struct past_mapping *mapping, uint64_t time, struct buffer *out)
{
	size_t body = out->size + sizeof(struct record);

	buffer_add(out, mapping->record, mapping->record->size);
	store_u64(out->data + body + mapping->time_offset, time);
}

bool code_history_rewind(const struct code_history *history, struct span chain, uint64_t then, uint64_t now,
			 struct buffer *out)
{
	size_t start = out->size;

	if (LIKELY(history->last_replaced_time <= then))
		return false;
	VECTOR_FOR_EACH (mapping, &history->mappings)
		if (is_needed(mapping, chain, then, now))
			put(mapping, now, out);
	return out->size > start;
}

void code_history_restore(const struct code_history *history, struct span chain, uint64_t then, uint64_t now,
			  struct buffer *out)
{
	VECTOR_FOR_EACH (old, &history->mappings) {
		if (!is_needed(old, chain, then, now))
			continue;
		VECTOR_FOR_EACH (new, &history->mappings)
			if (new->time <= now && (!new->replaced_time || new->replaced_time > now) &&
			    overlap(old, new))
				put(new, now, out);
	}
}

void code_history_deinit(struct code_history *history)
{
	VECTOR_FOR_EACH (mapping, &history->mappings)
		free(mapping->record);
	VECTOR_DEINIT(&history->mappings);
}
