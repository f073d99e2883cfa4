#include "perfdata/write/records.h"

enum { WORD = 8, CPU_MAP_LIST = 0, MOST_LIST_BYTES = RECORD_MOST_BYTES - 4 * WORD };

void put_padded_text(struct buffer *out, const char *text, size_t alignment)
{
	size_t length = strlen(text);

	buffer_add(out, text, length);
	buffer_add_repeated(out, 0, ALIGN_UP(length + 1, alignment) - length);
}

size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc)
{
	struct record header = { .type = type, .misc = misc };
	size_t start = out->size;

	buffer_add(out, &header, sizeof(header));
	return start;
}

bool record_end(struct buffer *out, size_t start)
{
	size_t size = ALIGN_UP(out->size - start, WORD);

	if (size > RECORD_MOST_BYTES) {
		out->size = start;
		return false;
	}
	buffer_add_repeated(out, 0, start + size - out->size);
	((struct record *)(out->data + start))->size = (uint16_t)size;
	return true;
}

void record_put_empty(struct buffer *out, uint32_t type)
{
	record_end(out, record_begin(out, type, 0));
}

uint32_t events_attribute_size(struct event *const *events, size_t count)
{
	/* perf 6.1 refuses a larger attribute, so it grows only for a field that is in use. */
	uint32_t size = PERF_ATTR_SIZE_VER7;

	for (size_t i = 0; i < count; i++)
		for (uint32_t byte = size; byte < ATTRIBUTE_MOST_BYTES; byte++)
			if (events[i]->attribute_bytes[byte])
				size = ALIGN_UP(byte + 1, WORD);
	return size;
}

void put_attribute(struct buffer *out, const struct event *event, uint32_t size)
{
	size_t start = out->size;

	buffer_add(out, event->attribute_bytes, size);
	store_u32(out->data + start + offsetof(struct perf_event_attr, size), size);
}

void record_put_trailer(struct buffer *out, const struct trailer *trailer)
{
	const struct event *event = trailer->event;

	if (!event->attribute.sample_id_all)
		return;
	if (event_has(event, PERF_SAMPLE_TID)) {
		put_u32(out, (uint32_t)trailer->pid);
		put_u32(out, (uint32_t)trailer->tid);
	}
	if (event_has(event, PERF_SAMPLE_TIME))
		put_u64(out, trailer->time);
	if (event_has(event, PERF_SAMPLE_ID))
		put_u64(out, trailer->id);
	if (event_has(event, PERF_SAMPLE_STREAM_ID))
		put_u64(out, trailer->id);
	if (event_has(event, PERF_SAMPLE_CPU)) {
		put_u32(out, trailer->cpu);
		put_u32(out, 0);
	}
	if (event_has(event, PERF_SAMPLE_IDENTIFIER))
		put_u64(out, trailer->id);
}

void record_put_comm(struct buffer *out, const struct comm_record *comm, const struct trailer *trailer)
{
	size_t start = record_begin(out, PERF_RECORD_COMM, comm->is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	put_u32(out, (uint32_t)comm->pid);
	put_u32(out, (uint32_t)comm->tid);
	put_padded_text(out, comm->comm, WORD);
	record_put_trailer(out, trailer);
	record_end(out, start);
}

void record_put_task(struct buffer *out, uint32_t type, uint16_t misc, const struct task_record *task,
		     const struct trailer *trailer)
{
	size_t start = record_begin(out, type, misc);

	put_u32(out, (uint32_t)task->pid);
	put_u32(out, (uint32_t)task->parent_pid);
	put_u32(out, (uint32_t)task->tid);
	put_u32(out, (uint32_t)task->parent_tid);
	put_u64(out, task->time);
	record_put_trailer(out, trailer);
	record_end(out, start);
}

static void put_file_identity(struct buffer *out, const struct mmap_record *mapping)
{
	if (mapping->build_id.size) {
		buffer_add_char(out, (char)mapping->build_id.size);
		buffer_add_repeated(out, 0, 3);
		buffer_add(out, mapping->build_id.bytes, BUILD_ID_MOST_BYTES);
		return;
	}
	put_u32(out, mapping->major);
	put_u32(out, mapping->minor);
	put_u64(out, mapping->inode);
	put_u64(out, mapping->inode_generation);
}

void record_put_mmap(struct buffer *out, uint32_t type, uint16_t misc, const struct mmap_record *mapping,
		     const struct trailer *trailer)
{
	bool has_build_id = type == PERF_RECORD_MMAP2 && mapping->build_id.size;
	size_t start = record_begin(out, type, misc | (has_build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));

	put_u32(out, (uint32_t)mapping->pid);
	put_u32(out, (uint32_t)mapping->tid);
	put_u64(out, mapping->start);
	put_u64(out, mapping->length);
	put_u64(out, mapping->page_offset);
	if (type == PERF_RECORD_MMAP2) {
		put_file_identity(out, mapping);
		put_u32(out, mapping->protection);
		put_u32(out, mapping->flags);
	}
	put_padded_text(out, mapping->path, WORD);
	record_put_trailer(out, trailer);
	record_end(out, start);
}

static void put_event_update(struct buffer *out, const struct event *event, enum event_update_kind kind,
			     const void *value, size_t size)
{
	size_t start = record_begin(out, RECORD_EVENT_UPDATE, 0);

	put_u64(out, kind);
	put_u64(out, event->ids.items[0]);
	buffer_add(out, value, size);
	record_end(out, start);
}

void record_put_event_updates(struct buffer *out, const struct event *event, bool with_name)
{
	if (!event->ids.count)
		return;
	if (event->unit && *event->unit)
		put_event_update(out, event, EVENT_UPDATE_UNIT, event->unit, strlen(event->unit) + 1);
	if (event->scale != 0 && event->scale != 1)
		put_event_update(out, event, EVENT_UPDATE_SCALE, &event->scale, sizeof(event->scale));
	if (with_name && event->name)
		put_event_update(out, event, EVENT_UPDATE_NAME, event->name, strlen(event->name) + 1);
}

void record_put_thread_map(struct buffer *out, const struct named_thread *threads, size_t count)
{
	size_t start = record_begin(out, RECORD_THREAD_MAP, 0);

	put_u64(out, count);
	for (size_t i = 0; i < count; i++) {
		put_u64(out, (uint64_t)(int64_t)threads[i].tid);
		buffer_add(out, threads[i].comm, sizeof(threads[i].comm));
	}
	record_end(out, start);
}

void record_put_cpu_map(struct buffer *out, const int *cpus, size_t count)
{
	size_t start = record_begin(out, RECORD_CPU_MAP, 0);

	put_u16(out, CPU_MAP_LIST);
	put_u16(out, (uint16_t)count);
	for (size_t i = 0; i < count; i++)
		put_u16(out, (uint16_t)cpus[i]);
	record_end(out, start);
}

void record_put_id_index(struct buffer *out, const struct id_index_entry *entries, size_t count)
{
	while (count) {
		size_t taken = MINIMUM(count, MOST_LIST_BYTES / sizeof(*entries));
		size_t start = record_begin(out, RECORD_ID_INDEX, 0);

		put_u64(out, taken);
		buffer_add(out, entries, taken * sizeof(*entries));
		record_end(out, start);
		entries += taken;
		count -= taken;
	}
}
