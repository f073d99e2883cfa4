#include "rewriting/repair.h"
#include "perfdata/write/sections.h"

#include "perfdata/record_stream.h"
#include "perfdata/write/records.h"
#include "perfdata/write/writer.h"
#include "tracefmt/tracing_data.h"

struct repair {
	struct recording *recording;
	struct recording *later; /* a run that is joined to it, or NULL */
	struct writer *writer;
	struct notes *notes;
	struct buffer build_ids, plain;
	struct hash_table listed_ids;
	uint64_t samples, first_time, last_time;
	bool output_has_failed;
};

static void list_build_id(struct repair *repair, const struct build_id_record *entry)
{
	uint64_t key = hash_bytes(hash_bytes(0, entry->path, strlen(entry->path)), entry->build_id.bytes,
				  entry->build_id.size);

	if (entry->build_id.size && !hash_table_put(&repair->listed_ids, key, repair))
		section_put_build_id(&repair->build_ids, entry);
}

static void note_sample(struct repair *repair, const struct record *record)
{
	const struct event *event = recording_event_of(repair->recording, record);
	uint64_t time = event && sample_seems_whole(event, record) ? record_time(event, record) : NO_TIME;

	repair->samples++;
	if (time == NO_TIME)
		return;
	repair->first_time = repair->first_time ? MINIMUM(repair->first_time, time) : time;
	repair->last_time = MAXIMUM(repair->last_time, time);
}

/* Returns whether the record stays in the data. */
static bool review(struct repair *repair, const struct record *record)
{
	struct build_id_record entry;
	struct mmap_record mapping;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		note_sample(repair, record);
		return true;
	case PERF_RECORD_MMAP2:
		if (!error_discard(mmap_record_decode(record, &mapping)))
			list_build_id(repair, &(struct build_id_record){ -1, record_cpu_mode(record),
									 mapping.build_id, mapping.path });
		return true;
	case RECORD_HEADER_BUILD_ID:
		if (!error_discard(build_id_record_decode(record, &entry)))
			list_build_id(repair, &entry);
		return writer_is_pipe_mode(repair->writer);
	case RECORD_AUXTRACE:
	case RECORD_AUXTRACE_INFO:
		notes_add(repair->notes, "the hardware trace is left out");
		return false;
	case RECORD_FINISHED_ROUND:
		/* The files of a folder come one after the other, so their rounds no longer hold. */
		return !repair->recording->features.present[FEATURE_DIR_FORMAT];
	case RECORD_EVENT_UPDATE:
		return record_body_size(record) >= sizeof(uint64_t) &&
		       load_u64(record->body) == EVENT_UPDATE_CPUS;
	case RECORD_HEADER_EVENT_TYPE:
		return !repair->later; /* the totals of one run */
	case RECORD_HEADER_ATTR:
	case RECORD_HEADER_FEATURE:
	case RECORD_HEADER_TRACING_DATA:
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		return false;
	default:
		return true;
	}
}

static struct error *copy_record(void *context, const struct record *record)
{
	struct repair *repair = context;
	struct error *error;

	if (!review(repair, record))
		return NULL;
	if (record->type >= RECORD_FIRST_TOOL_TYPE && record->type != RECORD_HEADER_EVENT_TYPE) {
		buffer_add(&repair->plain, record, record->size);
		error = writer_add_plain(repair->writer, &repair->plain);
	} else {
		error = writer_add(repair->writer, record, record->size);
	}
	repair->output_has_failed = error;
	return error;
}

/* perf writes the tracepoints' formats last, and reads no tracepoint without them. */
static struct error *restore_formats(struct repair *repair)
{
	const struct recording *recording = repair->recording;
	AUTO_FREE struct tracepoint_reference *tracepoints =
		NEW_ARRAY(struct tracepoint_reference, recording->events.count);
	size_t count = 0;

	VECTOR_FOR_EACH (event, &recording->events)
		if ((*event)->attribute.type == PERF_TYPE_TRACEPOINT)
			tracepoints[count++] = (struct tracepoint_reference){ (*event)->attribute.config };
	if (!count || recording->features.present[FEATURE_TRACING_DATA])
		return NULL;
	TRY(error_prefix(
		tracing_data_build(tracepoints, count,
				   writer_set_feature(repair->writer, FEATURE_TRACING_DATA)),
		"%s has lost the formats of its tracepoints; repair it as root on the kernel that it was recorded on",
		recording->name));
	notes_add(repair->notes,
		  "%s had lost the formats of its tracepoints, and got this kernel's: they are right only "
		  "if it was recorded since the last boot",
		  recording->name);
	return NULL;
}

static struct error *add_later_run(struct repair *repair)
{
	/* A round holds records back until the next, and none may wait beyond its own run. */
	record_put_empty(&repair->plain, RECORD_FINISHED_ROUND);
	record_put_empty(&repair->plain, RECORD_FINISHED_ROUND);
	TRY(writer_add_plain(repair->writer, &repair->plain));
	VECTOR_FOR_EACH (entry, &repair->later->features.build_ids)
		list_build_id(repair, entry);
	repair->recording = repair->later;
	return recording_for_each_record(repair->later, copy_record, repair);
}

static struct error *rewrite(struct repair *repair)
{
	struct recording *recording = repair->recording;

	TRY(error_prefix(writer_copy_features(repair->writer, &recording->features), "%s", recording->name));
	TRY(restore_formats(repair));
	VECTOR_FOR_EACH (entry, &recording->features.build_ids)
		list_build_id(repair, entry);
	TRY(writer_begin(repair->writer, recording->events.items, recording->events.count));

	struct error *error = recording_for_each_record(recording, copy_record, repair);
	if (repair->later && !error)
		error = add_later_run(repair);
	if (repair->output_has_failed || (repair->later && error))
		return error;
	notes_add_error(repair->notes, error_append(error, "; what precedes that is kept"));
	if (repair->build_ids.size)
		buffer_add(writer_set_feature(repair->writer, FEATURE_BUILD_ID), repair->build_ids.data,
			   repair->build_ids.size);

	struct buffer *times = writer_set_feature(repair->writer, FEATURE_SAMPLE_TIME);
	put_u64(times, repair->first_time);
	put_u64(times, repair->last_time);
	return writer_finish(repair->writer);
}

static struct error *write_file(struct recording *recording, struct recording *later, const char *output_path,
				struct notes *notes, uint64_t *samples)
{
	struct writer_options options = { .compression_level =
						  recording->features.present[FEATURE_COMPRESSED],
					  .sink_flags = later ? SINK_REPLACES_INPUT : 0 };
	struct repair repair = { .recording = recording, .later = later, .notes = notes };
	struct error *error = writer_open(output_path, &options, &repair.writer) ?: rewrite(&repair);

	*samples = repair.samples;
	writer_destroy(repair.writer);
	buffer_deinit(&repair.build_ids);
	buffer_deinit(&repair.plain);
	hash_table_deinit(&repair.listed_ids);
	return error;
}

struct error *repair_recording(struct recording *recording, const char *output_path, struct notes *notes,
			       uint64_t *samples)
{
	return write_file(recording, NULL, output_path, notes, samples);
}

static bool are_alike(const struct event *a, const struct event *b)
{
	struct perf_event_attr attribute = b->attribute;

	/* These say only how the run was started and buffered. */
	attribute.disabled = a->attribute.disabled;
	attribute.enable_on_exec = a->attribute.enable_on_exec;
	attribute.inherit = a->attribute.inherit;
	attribute.wakeup_watermark = a->attribute.wakeup_watermark;
	return text_equal(a->name, b->name) && !memcmp(&attribute, &a->attribute, sizeof(attribute));
}

/* Whether records of both can be told apart, and end in the same fields. */
static bool can_share_file(const struct event *a, const struct event *b)
{
	return event_has(a, PERF_SAMPLE_IDENTIFIER) && event_has(b, PERF_SAMPLE_IDENTIFIER) &&
	       a->trailer_size == b->trailer_size && a->trailer.time == b->trailer.time &&
	       b->group_size == 1 && b->leader == b && b->attribute.type != PERF_TYPE_TRACEPOINT;
}

static struct error *adopt_event(struct recording *recording, const struct event *event)
{
	struct event *twin = NULL;

	VECTOR_FOR_EACH (own, &recording->events)
		if (!twin && are_alike(*own, event))
			twin = *own;
	if (!twin && !can_share_file(recording->events.items[0], event))
		return error_create("%s is recorded differently in the two", event->name);
	if (!twin) {
		twin = event_create(event->attribute_bytes, sizeof(event->attribute_bytes),
				    (unsigned)recording->events.count);
		twin->name = copy_string(event->name);
		VECTOR_PUSH(&recording->events, twin);
	}
	VECTOR_FOR_EACH (id, &event->ids) {
		const struct event *holder = recording_event_by_id(recording, *id);

		if (holder && holder != twin)
			return error_create("they come from two boots, which gave two events one id");
		if (!holder)
			VECTOR_PUSH(&twin->ids, *id);
	}
	return NULL;
}

struct error *join_recordings(struct recording *first, struct recording *second, const char *output_path,
			      struct notes *notes, uint64_t *samples)
{
	bool is_reversed = second->features.first_sample_time < first->features.first_sample_time;
	struct recording *earlier = is_reversed ? second : first, *later = is_reversed ? first : second;
	struct error *error = NULL;

	if (first->is_foreign_order || second->is_foreign_order ||
	    recording_machine(first) != recording_machine(second))
		error = error_create("one is of another byte order or architecture");
	for (size_t i = 0; !error && i < later->events.count; i++)
		error = adopt_event(earlier, later->events.items[i]);
	TRY(error_prefix(error, "cannot join %s and %s", first->name, second->name));
	return write_file(earlier, later, output_path, notes, samples);
}
