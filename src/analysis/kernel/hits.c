#include "analysis/kernel/hits.h"

#include "replay/sequencer.h"
#include "tracefmt/print.h"

void hit_reader_init(struct hit_reader *reader, const struct recording *recording,
		     const struct trace_catalog *catalog)
{
	*reader = (struct hit_reader){
		.recording = recording,
		.catalog = catalog,
		.sources = NEW_ARRAY(struct hit_source, recording->events.count),
		.unwanted_events = NEW_ARRAY(bool, recording->events.count),
	};
	for (size_t i = 0; i < recording->events.count; i++)
		reader->unwanted_events[i] = true;
}

void hit_reader_deinit(struct hit_reader *reader)
{
	free(reader->sources);
	free(reader->unwanted_events);
}

static void plan_shortcuts(struct hit_source *source)
{
	source->least_size = sizeof(uint64_t);
	for (size_t i = 0; i < HIT_VALUES; i++) {
		const struct trace_field *field = source->fields[i];

		if (!field || !trace_is_integer_size(field->size))
			continue;

		uint64_t end = (uint64_t)field->offset + field->size;

		if (end < sizeof(uint64_t) || field->swap || HOST_IS_BIG_ENDIAN)
			end = UINT64_MAX;
		source->least_size = MAXIMUM(source->least_size, end);
		source->shortcuts[i].word_at = (uint32_t)(end - sizeof(uint64_t));
		source->shortcuts[i].shift = 64 - 8 * field->size;
		source->shortcuts[i].mask = UINT64_MAX;
	}
}

static inline void read_values(const struct hit_source *source, struct span raw, uint64_t *restrict values)
{
	if (UNLIKELY(raw.size < source->least_size)) {
		for (size_t i = 0; i < HIT_VALUES; i++)
			values[i] = trace_field_unsigned(source->fields[i], raw);
		return;
	}
#pragma GCC unroll 5
	for (size_t i = 0; i < HIT_VALUES; i++)
		values[i] = load_u64(raw.data + source->shortcuts[i].word_at) >> source->shortcuts[i].shift &
			    source->shortcuts[i].mask;
}

static bool want_rule(struct hit_reader *reader, const struct hit_rule *rule)
{
	bool is_recorded = false;

	VECTOR_FOR_EACH (event, &reader->recording->events) {
		const struct trace_format *format = trace_catalog_format_of(reader->catalog, *event);
		struct hit_source source = { rule->kind, format };

		if (!format || !event_has(*event, PERF_SAMPLE_RAW) || !text_equal(format->name, rule->name) ||
		    !text_equal(format->system, rule->system))
			continue;
		for (size_t i = 0; i < HIT_VALUES && rule->fields[i]; i++)
			source.fields[i] = trace_format_field(format, rule->fields[i]);
		plan_shortcuts(&source);
		reader->sources[(*event)->index] = source;
		reader->unwanted_events[(*event)->index] = false;
		is_recorded = true;
	}
	return is_recorded;
}

bool hit_reader_want(struct hit_reader *reader, const struct hit_rule *rules)
{
	bool has_first = want_rule(reader, rules);

	while ((++rules)->name)
		want_rule(reader, rules);
	return has_first;
}

/* Returns false for a sample that holds counters, or is not whole. */
static inline bool find_parts(const struct event *event, const struct record *record, struct hit *hit)
{
	size_t size = record_body_size(record), at = event->offsets.end;
	uint64_t frames = 0;

	if (UNLIKELY(event_has(event, PERF_SAMPLE_READ) || size < at + 8))
		return false;
	if (event_has(event, PERF_SAMPLE_CALLCHAIN)) {
		frames = load_u64(record->body + at);
		if (UNLIKELY(frames >= (size - at - 4) / 8))
			return false;
		hit->callchain = (const unaligned_u64 *)(record->body + at + 8);
		at += 8 + 8 * (size_t)frames;
	}
	hit->time = event->offsets.time == NO_FIELD ? 0 : load_u64(record->body + event->offsets.time);
	hit->cpu = event->offsets.cpu == NO_FIELD ? 0 : load_u32(record->body + event->offsets.cpu);
	hit->callchain_count = (uint32_t)frames;
	hit->raw_size = load_u32(record->body + at);
	hit->raw = record->body + at + 4;
	return hit->raw_size <= size - at - 4;
}

/* The same for any record, by the general decoder. */
static struct error *decode_parts(const struct event *event, const struct record *record, struct hit *hit)
{
	struct sample sample;

	if (record->type == PERF_RECORD_SAMPLE)
		TRY(sample_decode(event, record, &sample));
	else
		sample_decode_trailer(event, record, &sample);
	*hit = (struct hit){ .cpu = sample.cpu == NO_CPU ? 0 : sample.cpu,
			     .time = sample.time == NO_TIME ? 0 : sample.time,
			     .raw = sample.raw.data,
			     .raw_size = (uint32_t)sample.raw.size,
			     .callchain = sample.callchain,
			     .callchain_count = sample.callchain_count };
	return NULL;
}

__attribute__((always_inline)) static inline struct error *
read_hit(const struct hit_reader *reader, const struct entry *entry, struct hit *hit)
{
	const struct hit_source *source = &reader->sources[entry->event->index];
	bool is_sample = entry->record->type == PERF_RECORD_SAMPLE;

	if (UNLIKELY(!is_sample || !find_parts(entry->event, entry->record, hit)))
		TRY(decode_parts(entry->event, entry->record, hit));
	if (UNLIKELY(hit->cpu >= HIT_MOST_CPUS))
		return error_create("%s has an event on CPU %u; the limit is %d CPUs",
				    reader->recording->name, hit->cpu, HIT_MOST_CPUS);
	if (UNLIKELY(!is_sample))
		return NULL;
	hit->kind = source->kind;
	hit->thread = entry->thread;
	hit->source = source;
	hit->item = NULL;
	read_values(source, hit_raw(hit), hit->values);
	return NULL;
}

/* A group's leader holds only the counts of its members, and not their fields. */
static inline bool is_own_record(const struct entry *entry)
{
	return !entry->layout || entry->layout == entry->event;
}

static struct error *store_hits(void *context, const struct entry *entries, size_t count,
				struct buffer *output)
{
	struct hit *hit = (void *)buffer_reserve(output, count * sizeof(*hit));
	struct error *error = NULL;

	for (const struct entry *entry = entries; entry < entries + count; entry++) {
		if (UNLIKELY(!is_own_record(entry)))
			continue;
		if (UNLIKELY(error = read_hit(context, entry, hit)))
			break;
		hit++;
	}
	output->size = (size_t)((char *)hit - output->data);
	return error;
}

static struct entry entry_of(const struct hit_reader *reader, const struct item *item)
{
	return (struct entry){ item->record, item->event, item->thread,
			       .layout = recording_event_of(reader->recording, item->record) };
}

static struct error *store_hit(void *context, struct item *item, struct buffer *output)
{
	struct entry entry = entry_of(context, item);

	return store_hits(context, &entry, 1, output);
}

/* A resolved stack lasts only as long as its item, so such hits come one by one. */
static struct error *take_item(void *context, struct item *item, UNUSED struct buffer *output)
{
	const struct hit_reader *reader = context;
	struct entry entry = entry_of(reader, item);
	struct hit hit = { 0 };

	if (!is_own_record(&entry))
		return NULL;
	TRY(read_hit(reader, &entry, &hit));
	hit.item = item;
	reader->take(reader->context, &hit, 1);
	return NULL;
}

static struct error *take_stored_hits(void *context, struct buffer *output)
{
	const struct hit_reader *reader = context;

	if (output->size)
		reader->take(reader->context, (void *)output->data, output->size / sizeof(struct hit));
	return reader->end_batch ? reader->end_batch(reader->context) : NULL;
}

struct consumer hit_reader_consumer(struct hit_reader *reader)
{
	return (struct consumer){
		.context = reader,
		.needs = reader->wants_stacks ? NEED_STACK | NEED_SYMBOLS : 0,
		.record_types = { [PERF_RECORD_LOST] = true },
		.unwanted_events = reader->unwanted_events,
		.work = reader->wants_stacks ? NULL : store_hit,
		.work_on_entries = store_hits,
		.commit = reader->wants_stacks ? take_item : NULL,
		.commit_output = take_stored_hits,
	};
}

bool hit_describe(const struct hit_reader *reader, const struct hit *hit, size_t field, struct buffer *out)
{
	return hit->source->fields[field] &&
	       trace_print_field_name(&(struct trace_printer){ reader->catalog }, hit->source->format,
				      hit->source->fields[field], hit_raw(hit), out);
}
