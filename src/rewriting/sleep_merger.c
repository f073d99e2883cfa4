#include "rewriting/sleep_merger.h"

#define SWITCH "sched:sched_switch"
#define DURATIONS "sched:sched_stat_"

struct kept_switch {
	const struct event *event;
	struct record *record;
};

struct error *sleep_merger_init(struct sleep_merger *merger, const struct recording *recording,
				struct notes *notes)
{
	const uint64_t needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
	bool has_switches = false, has_durations = false;

	TRY(trace_catalog_read(&merger->catalog, recording, notes));
	VECTOR_FOR_EACH (slot, &recording->events) {
		const struct event *event = *slot;
		bool is_switch = text_equal(event->name, SWITCH),
		     is_duration = text_starts_with(event->name, DURATIONS);

		if ((is_switch || is_duration) && ((event->attribute.sample_type & needed) != needed ||
						   !trace_catalog_format_of(&merger->catalog, event)))
			return error_create(
				"--sched-stat: %s lacks the thread, time, period or fields of %s; "
				"record without -c, or with -P",
				recording->name, event->name);
		has_switches |= is_switch;
		has_durations |= is_duration;
	}
	if (!has_switches || !has_durations)
		return error_create("--sched-stat: %s lacks the events; record with -g -e " SWITCH
				    " -e " DURATIONS "sleep, or use `brisk record --off-cpu`",
				    recording->name);
	return NULL;
}

static void destroy_switch(struct kept_switch *kept)
{
	if (kept)
		free(kept->record);
	free(kept);
}

void sleep_merger_deinit(struct sleep_merger *merger)
{
	HASH_TABLE_FOR_EACH (slot, &merger->switches)
		destroy_switch(slot->value);
	hash_table_deinit(&merger->switches);
	trace_catalog_deinit(&merger->catalog);
}

static void put_merged(const struct kept_switch *kept, const struct sample *duration, struct buffer *out)
{
	size_t body = out->size + sizeof(*kept->record);

	buffer_add(out, kept->record, kept->record->size);
	memcpy(out->data + body + kept->event->offsets.time, &duration->time, sizeof(duration->time));
	memcpy(out->data + body + kept->event->offsets.period, &duration->period, sizeof(duration->period));
}

bool sleep_merger_take(struct sleep_merger *merger, const struct item *item, struct buffer *out)
{
	const char *name = item->event->name;
	uint32_t tid = (uint32_t)item->sample.tid;

	if (text_equal(name, SWITCH)) {
		struct kept_switch kept = { item->event, copy_bytes(item->record, item->record->size) };

		destroy_switch(hash_table_put(&merger->switches, tid, copy_bytes(&kept, sizeof(kept))));
		return true;
	}
	if (text_equal(name, "sched:sched_process_exit")) {
		destroy_switch(hash_table_remove(&merger->switches, tid));
		return true;
	}
	if (!text_starts_with(name, DURATIONS))
		return false;
	const struct trace_field *pid =
		trace_format_field(trace_catalog_format_of(&merger->catalog, item->event), "pid");
	const struct kept_switch *kept =
		pid ? hash_table_get(&merger->switches,
				     (uint32_t)trace_field_unsigned(pid, item->sample.raw)) :
		      NULL;

	if (kept)
		put_merged(kept, &item->sample, out);
	return true;
}
