#include "perfdata/counts/stat_writer.h"

/* Cells come by CPU. Puts each of their CPUs as a 16-bit number, and returns how many there are. */
static size_t put_cpus_of(const struct counted_event *event, struct buffer *out)
{
	size_t count = 0;

	VECTOR_FOR_EACH (cell, &event->cells) {
		if (cell == event->cells.items || cell->cpu != cell[-1].cpu) {
			put_u16(out, (uint16_t)cell->cpu);
			count++;
		}
	}
	return count;
}

/* Says which CPUs the event counts on, if those are not the sheet's. */
static void put_own_cpus(const struct count_sheet *sheet, const struct counted_event *event,
			 struct buffer *out)
{
	AUTO_BUFFER own = { 0 };
	AUTO_BUFFER all = { 0 };
	size_t count = put_cpus_of(event, &own);

	VECTOR_FOR_EACH (cpu, &sheet->cpus)
		put_u16(&all, (uint16_t)*cpu);
	if (!count || (own.size <= all.size && memcmp(own.data, all.data, own.size) == 0))
		return;
	size_t start = record_begin(out, RECORD_EVENT_UPDATE, 0);

	put_u64(out, EVENT_UPDATE_CPUS);
	put_u64(out, event->cells.items[0].id);
	put_u16(out, CPU_MAP_AS_LIST);
	put_u16(out, (uint16_t)count);
	buffer_add(out, own.data, own.size);
	record_end(out, start);
}

static void put_config(const struct count_style *style, struct buffer *out)
{
	/* The older form, which every perf reads, serves the groupings that it has. */
	bool is_newer = style->grouping > COUNTS_BY_NODE;
	const uint64_t terms[][2] = {
		{ STAT_CONFIG_GROUPING, !is_newer			   ? style->grouping :
					style->grouping == COUNTS_BY_CACHE ? STORED_AS_CACHE :
									     STORED_AS_CLUSTER },
		{ STAT_CONFIG_INTERVAL, style->interval_milliseconds },
		{ STAT_CONFIG_SCALE, style->scales },
		{ STAT_CONFIG_CACHE_LEVEL, style->cache_level },
	};
	size_t count = COUNT_OF(terms) - !is_newer;
	size_t start = record_begin(out, RECORD_STAT_CONFIG, 0);

	put_u64(out, count);
	buffer_add(out, terms, count * sizeof(terms[0]));
	record_end(out, start);
}

static struct error *write_header(struct writer *writer, const struct count_sheet *sheet)
{
	AUTO_FREE struct event **events = NEW_ARRAY(struct event *, sheet->events.count);

	for (unsigned i = 0; i < sheet->events.count; i++) {
		const struct counted_event *counted = &sheet->events.items[i];
		struct event *event = event_create(&counted->attribute, sizeof(counted->attribute), i);

		events[i] = event;
		event->name = copy_string(counted->name);
		event->unit = copy_string(counted->unit);
		event->scale = counted->scale;
		event->leader = events[counted->leader];
		event->leader->group_size += event->leader != event;
		VECTOR_FOR_EACH (cell, &counted->cells)
			VECTOR_PUSH(&event->ids, cell->id);
	}
	writer_set_feature(writer, FEATURE_STAT);
	struct error *error = writer_begin(writer, events, sheet->events.count);

	for (size_t i = 0; i < sheet->events.count; i++)
		event_destroy(events[i]);
	return error;
}

struct error *stat_write_begin(struct writer *writer, const struct count_sheet *sheet,
			       const struct count_style *style)
{
	AUTO_BUFFER records = { 0 };

	record_put_thread_map(&records, sheet->threads.items, sheet->threads.count);
	if (!records.size)
		return error_create(
			"a recording cannot hold the counts of %zu threads; count fewer, or use -a",
			sheet->threads.count);
	VECTOR_FOR_EACH (event, &sheet->events)
		put_own_cpus(sheet, event, &records);
	record_put_cpu_map(&records, sheet->cpus.items, sheet->cpus.count);
	put_config(style, &records);
	TRY(write_header(writer, sheet));
	return writer_add_buffer(writer, &records);
}

struct error *stat_write_round(struct writer *writer, const struct count_sheet *sheet, bool is_final)
{
	AUTO_BUFFER records = { 0 };
	size_t start;

	VECTOR_FOR_EACH (event, &sheet->events) {
		VECTOR_FOR_EACH (cell, &event->cells) {
			start = record_begin(&records, RECORD_STAT, 0);
			put_u64(&records, cell->id);
			put_u32(&records, (uint32_t)cell->cpu);
			put_u32(&records, cell->thread);
			buffer_add(&records, &cell->total, sizeof(cell->total));
			record_end(&records, start);
		}
	}
	start = record_begin(&records, RECORD_STAT_ROUND, 0);
	put_u64(&records, is_final ? STAT_ROUND_FINAL : STAT_ROUND_INTERVAL);
	put_u64(&records, sheet->time);
	record_end(&records, start);
	TRY(writer_add_buffer(writer, &records));
	return writer_flush(writer);
}
