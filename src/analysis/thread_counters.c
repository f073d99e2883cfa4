#include "analysis/thread_counters.h"

#include "base/cursor.h"

static size_t column_of(struct thread_counters *counters, const struct event *event)
{
	for (size_t i = 0; i < counters->columns.count; i++)
		if (counters->columns.items[i] == event)
			return i;
	VECTOR_PUSH(&counters->columns, event);
	return counters->columns.count - 1;
}

static struct thread_counts *counts_of(struct thread_counters *counters, uint32_t pid, uint32_t tid)
{
	uint64_t key = (uint64_t)pid << 32 | tid;
	struct thread_counts *counts = hash_table_get(&counters->by_thread, key);

	if (!counts) {
		counts =
			allocate_zeroed(1, sizeof(*counts) + counters->event_count * sizeof(*counts->values));
		counts->pid = (int32_t)pid;
		counts->tid = (int32_t)tid;
		hash_table_add(&counters->by_thread, key, counts);
		VECTOR_PUSH(&counters->threads, counts);
	}
	return counts;
}

static struct error *add_reading(struct thread_counters *counters, const struct item *item)
{
	struct cursor cursor = cursor_over(item->record->body, record_body_size(item->record), false);
	struct counter_values values;
	uint32_t pid, tid;

	TRY(cursor_u32(&cursor, &pid));
	TRY(cursor_u32(&cursor, &tid));
	TRY(counter_values_read(&cursor, item->event->attribute.read_format, &values));

	/* A member's record holds its whole group's values, the leader's first. */
	size_t own = values.format & PERF_FORMAT_GROUP ? item->event->index - item->event->leader->index : 0;
	if (own < values.count)
		counts_of(counters, pid, tid)->values[column_of(counters, item->event)] +=
			counter_values_at(&values, own).value;
	return NULL;
}

static struct error *commit(void *context, struct item *item, UNUSED struct buffer *output)
{
	if (item->record->type != PERF_RECORD_READ)
		return NULL;
	return error_prefix(add_reading(context, item), "a READ record is damaged");
}

struct consumer thread_counters_consumer(struct thread_counters *counters)
{
	return (struct consumer){ counters, .record_types[PERF_RECORD_READ] = true, .commit = commit };
}

void thread_counters_deinit(struct thread_counters *counters)
{
	VECTOR_DEINIT(&counters->columns);
	VECTOR_DEINIT(&counters->threads);
	hash_table_deinit_freeing(&counters->by_thread);
}
