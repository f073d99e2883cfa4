#include "perfdata/counts/stat_reader.h"

#include "perfdata/counts/topology.h"
#include "perfdata/generic_events.h"

enum { MOST_EVENTS_BETWEEN_SIBLINGS = 256, MOST_CPUS = 65536 };

#define TOOL_PMU_TYPE (UINT32_MAX - 1)

static bool are_siblings(const struct counted_event *a, const struct counted_event *b)
{
	bool is_same_pmu =
		a->attribute.type == b->attribute.type &&
		a->attribute.config >> PERF_PMU_TYPE_SHIFT == b->attribute.config >> PERF_PMU_TYPE_SHIFT;

	return !is_same_pmu && text_equal(counted_event_name_within_core(a) ?: a->name,
					  counted_event_name_within_core(b) ?: b->name);
}

/* perf 7 lists its duration_time once for each metric, and stores no reading of it. */
static bool is_duration(const struct counted_event *event)
{
	return event->attribute.type == TOOL_PMU_TYPE && text_equal(event->name, "duration_time");
}

/* The file does not say which events were typed as one, but their names do. */
static unsigned find_origin(const struct count_sheet *sheet, size_t index)
{
	for (size_t back = 1; back <= MINIMUM(index, (size_t)MOST_EVENTS_BETWEEN_SIBLINGS); back++) {
		const struct counted_event *earlier = &sheet->events.items[index - back];

		if (are_siblings(earlier, &sheet->events.items[index]) ||
		    (is_duration(earlier) && is_duration(&sheet->events.items[index])))
			return earlier->origin;
		if (text_equal(earlier->name, sheet->events.items[index].name))
			break;
	}
	return (unsigned)index;
}

void stat_reader_init(struct stat_reader *reader, const struct recording *recording)
{
	*reader = (struct stat_reader){
		.style = { .grouping = COUNTS_IN_TOTAL, .scales = true },
		.recording = recording,
		.own_cpus = NEW_ARRAY(struct cpu_numbers, recording->events.count),
		.cell_numbers = NEW_ARRAY(struct hash_table, recording->events.count),
	};
	VECTOR_FOR_EACH (item, &recording->events) {
		const struct event *event = *item;
		bool is_clock = generic_event_is_clock(event->attribute.type, event->attribute.config);

		VECTOR_PUSH(&reader->sheet.events, (struct counted_event){
							   .name = copy_string(event->name),
							   .unit = copy_string(is_clock	   ? "msec" :
									       event->unit ?:
											     ""),
							   .scale = is_clock	     ? 1e-6 :
								    event->scale > 0 ? event->scale :
										       1,
							   .attribute = event->attribute,
							   .leader = event->leader->index,
						   });
		VECTOR_LAST(&reader->sheet.events).origin = find_origin(&reader->sheet, event->index);
	}
}

void stat_reader_deinit(struct stat_reader *reader)
{
	for (size_t i = 0; i < reader->sheet.events.count; i++) {
		VECTOR_DEINIT(&reader->own_cpus[i]);
		hash_table_deinit(&reader->cell_numbers[i]);
	}
	free(reader->own_cpus);
	free(reader->cell_numbers);
	count_sheet_deinit(&reader->sheet);
}

static struct error *read_cpu_mask(struct cursor *cursor, struct cpu_numbers *cpus)
{
	uint16_t count, word_size;

	TRY(cursor_u16(cursor, &count));
	TRY(cursor_u16(cursor, &word_size));
	if (word_size != 4 && word_size != 8)
		return error_create("a mask has words of %u bytes", word_size);
	TRY(cursor_skip(cursor, word_size - 4));
	for (int first = 0; count-- && first < MOST_CPUS; first += word_size * 8) {
		uint64_t word;

		TRY(cursor_unsigned(cursor, word_size, &word));
		for (; word; word &= word - 1)
			VECTOR_PUSH(cpus, first + __builtin_ctzll(word));
	}
	return NULL;
}

static struct error *read_cpus(struct cursor *cursor, struct cpu_numbers *cpus)
{
	uint16_t kind, count, first, last;
	uint8_t has_any;

	cpus->count = 0;
	TRY(cursor_u16(cursor, &kind));
	switch (kind) {
	case CPU_MAP_AS_LIST:
		TRY(cursor_u16(cursor, &count));
		while (count--) {
			TRY(cursor_u16(cursor, &first));
			VECTOR_PUSH(cpus, first == UINT16_MAX ? -1 : first);
		}
		return NULL;
	case CPU_MAP_AS_MASK:
		return read_cpu_mask(cursor, cpus);
	case CPU_MAP_AS_RANGE:
		TRY(cursor_u8(cursor, &has_any) ?: cursor_skip(cursor, 1));
		TRY(cursor_u16(cursor, &first) ?: cursor_u16(cursor, &last));
		if (has_any)
			VECTOR_PUSH(cpus, -1);
		for (int cpu = first; cpu <= last && cpu != UINT16_MAX; cpu++)
			VECTOR_PUSH(cpus, cpu);
		return NULL;
	default:
		return error_create("a list of CPUs is of unknown kind %u", kind);
	}
}

static struct error *add_cpu_map(struct stat_reader *reader, struct cursor *cursor)
{
	struct cpu_numbers cpus = { 0 };
	struct error *error = read_cpus(cursor, &cpus);

	if (!reader->sheet.cpus.count)
		VECTOR_FOR_EACH (cpu, &cpus)
			VECTOR_PUSH(&reader->sheet.cpus, *cpu);
	VECTOR_DEINIT(&cpus);
	return error;
}

static struct error *add_thread_map(struct stat_reader *reader, struct cursor *cursor)
{
	uint64_t count;

	/* Cells refer to the first one, which is also the one that perf keeps. */
	if (reader->sheet.threads.count)
		return NULL;
	TRY(cursor_u64(cursor, &count));
	while (count--) {
		struct named_thread thread = { 0 };
		const uint8_t *comm;
		uint64_t tid;

		TRY(cursor_u64(cursor, &tid) ?: cursor_bytes(cursor, sizeof(thread.comm), &comm));
		thread.tid = (int32_t)tid;
		memcpy(thread.comm, comm, sizeof(thread.comm) - 1);
		VECTOR_PUSH(&reader->sheet.threads, thread);
	}
	return NULL;
}

static struct error *add_event_update(struct stat_reader *reader, struct cursor *cursor)
{
	uint64_t kind, id;

	TRY(cursor_u64(cursor, &kind) ?: cursor_u64(cursor, &id));
	const struct event *event = recording_event_by_id(reader->recording, id);

	return event && kind == EVENT_UPDATE_CPUS ? read_cpus(cursor, &reader->own_cpus[event->index]) : NULL;
}

static enum count_grouping newer_grouping(uint64_t stored, const char *version)
{
	bool lacks_clusters = version && strverscmp(version, "6.5") >= 0 && strverscmp(version, "6.9") < 0;

	switch (stored + (lacks_clusters && stored >= STORED_AS_CLUSTER)) {
	case STORED_AS_CLUSTER:
		return COUNTS_BY_CLUSTER;
	case STORED_AS_CACHE:
		return COUNTS_BY_CACHE;
	case STORED_AS_CORE:
		return COUNTS_BY_CORE;
	case STORED_AS_THREAD:
		return COUNTS_BY_THREAD;
	case STORED_AS_NODE:
		return COUNTS_BY_NODE;
	default:
		return stored < STORED_AS_CLUSTER ? (enum count_grouping)stored : COUNTS_IN_TOTAL;
	}
}

static struct error *add_config(struct stat_reader *reader, struct cursor *cursor)
{
	uint64_t grouping = COUNTS_IN_TOTAL;
	uint64_t count, tag, value;

	TRY(cursor_u64(cursor, &count));
	while (count--) {
		TRY(cursor_u64(cursor, &tag) ?: cursor_u64(cursor, &value));
		if (tag == STAT_CONFIG_GROUPING)
			grouping = value;
		if (tag == STAT_CONFIG_GROUPING && (value <= COUNTS_BY_THREAD || value == COUNTS_BY_NODE))
			reader->style.grouping = (enum count_grouping)value;
		else if (tag == STAT_CONFIG_INTERVAL)
			reader->style.interval_milliseconds = value;
		else if (tag == STAT_CONFIG_SCALE)
			reader->style.scales = value;
		if (tag == STAT_CONFIG_CACHE_LEVEL) {
			reader->style.grouping =
				newer_grouping(grouping, reader->recording->features.version);
			reader->style.cache_level = value <= MOST_CACHE_LEVELS ? (unsigned)value : 0;
		}
	}
	return NULL;
}

static bool has_cpu(const struct cpu_numbers *cpus, int cpu)
{
	VECTOR_FOR_EACH (listed, cpus)
		if (*listed == cpu)
			return true;
	return false;
}

/* A record holds its CPU's number. Older versions of perf stored its position in the list. */
static struct error *find_cpu(struct stat_reader *reader, unsigned event, uint32_t stored, int *cpu)
{
	const struct cpu_numbers all = { reader->sheet.cpus.items, reader->sheet.cpus.count };
	const struct cpu_numbers *own = &reader->own_cpus[event];

	*cpu = (int)stored;
	if (!reader->has_cpu_positions && (has_cpu(own, *cpu) || has_cpu(&all, *cpu)))
		return NULL;
	if (stored >= own->count && stored >= all.count)
		return error_create("CPU %d is not among those that were counted", *cpu);
	reader->has_cpu_positions = true;
	*cpu = stored < own->count ? own->items[stored] : all.items[stored];
	return NULL;
}

static struct error *add_reading(struct stat_reader *reader, struct cursor *cursor)
{
	struct count_cell cell = { 0 };
	uint32_t stored_cpu;

	TRY(cursor_u64(cursor, &cell.id)	    ?:
		    cursor_u32(cursor, &stored_cpu) ?:
						      cursor_u32(cursor, &cell.thread));
	TRY(cursor_u64(cursor, &cell.total.value) ?: cursor_u64(cursor, &cell.total.enabled));
	TRY(cursor_u64(cursor, &cell.total.running));
	const struct event *described = recording_event_by_id(reader->recording, cell.id);

	/* perf 7 also writes empty readings of the events that it could not open. */
	if (!described && !cell.id)
		return NULL;
	if (!described)
		return error_create("no event has the id %llu", (unsigned long long)cell.id);
	if (cell.thread >= reader->sheet.threads.count)
		return error_create("it names thread number %u of %zu", cell.thread,
				    reader->sheet.threads.count);

	struct counted_event *event = &reader->sheet.events.items[described->index];
	struct hash_table *numbers = &reader->cell_numbers[described->index];
	uint64_t key = (uint64_t)stored_cpu << 32 | cell.thread;
	size_t number = (uintptr_t)hash_table_get(numbers, key);

	if (number) {
		event->cells.items[number - 1].total = cell.total;
	} else {
		TRY(find_cpu(reader, described->index, stored_cpu, &cell.cpu));
		VECTOR_PUSH(&event->cells, cell);
		hash_table_add(numbers, key, (void *)(uintptr_t)event->cells.count);
	}
	return NULL;
}

static void fill_in_duration(struct count_sheet *sheet)
{
	VECTOR_FOR_EACH (event, &sheet->events) {
		if (!is_duration(event) || !sheet->cpus.count || !sheet->threads.count)
			continue;
		if (!event->cells.count)
			VECTOR_PUSH(&event->cells, (struct count_cell){ sheet->cpus.items[0] });
		event->cells.items[0].total =
			(struct counter_reading){ sheet->time, sheet->time, sheet->time };
		return;
	}
}

static struct error *end_round(struct stat_reader *reader, struct cursor *cursor)
{
	uint64_t kind;

	TRY(cursor_u64(cursor, &kind) ?: cursor_u64(cursor, &reader->sheet.time));
	fill_in_duration(&reader->sheet);
	reader->has_round_ended = true;
	reader->is_round_final = kind == STAT_ROUND_FINAL;
	return NULL;
}

typedef struct error *record_handler(struct stat_reader *reader, struct cursor *cursor);

static record_handler *const handlers[] = {
	[RECORD_THREAD_MAP] = add_thread_map, [RECORD_CPU_MAP] = add_cpu_map,
	[RECORD_STAT_CONFIG] = add_config,    [RECORD_STAT] = add_reading,
	[RECORD_STAT_ROUND] = end_round,      [RECORD_EVENT_UPDATE] = add_event_update,
};

bool stat_reader_wants(uint32_t record_type)
{
	return record_type < COUNT_OF(handlers) && handlers[record_type];
}

struct error *stat_reader_add(struct stat_reader *reader, const struct record *record)
{
	if (reader->has_round_ended)
		count_sheet_begin_round(&reader->sheet);
	reader->has_round_ended = false;
	if (!stat_reader_wants(record->type))
		return NULL;
	struct cursor cursor = cursor_over(record->body, record_body_size(record), false);

	return error_prefix(handlers[record->type](reader, &cursor), "%s: a %s record is damaged",
			    reader->recording->name, record_type_name(record->type));
}
