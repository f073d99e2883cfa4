/* speedscope's own format: one "sampled" profile for each thread, with each distinct stack once. */

#include "base/buckets.h"
#include "output/export/format.h"
#include "perfdata/heap.h"

struct writer {
	const struct profile *profile;
	const struct profile_event *event;
	struct sink *sink;
	struct json json;
	struct renumbering threads, frames;
	struct buckets rows; /* by the id of their thread */
	uint64_t *weights; /* by the same */
	struct numbers path;
};

static struct error *write_thread(struct writer *writer, uint32_t id)
{
	const struct profile *profile = writer->profile;
	const struct profile_thread *thread = &profile->threads.items[writer->threads.numbers.items[id]];
	const uint32_t *first = writer->rows.order + writer->rows.starts[id],
		       *end = writer->rows.order + writer->rows.starts[id + 1];
	AUTO_FREE char *name = thread->tid == PROFILE_NO_ID ?
				       copy_string(thread->comm ?: "all") :
				       format_string("%s %d", thread->comm ?: "", thread->tid);
	struct json *json = &writer->json;

	json->line_break = "\n";
	json_open(json, NULL, '{');
	json_text(json, "type", "sampled");
	json_text(json, "name", name);
	json_text(json, "unit",
		  writer->event->is_time		   ? "nanoseconds" :
		  event_name_is_bytes(writer->event->name) ? "bytes" :
							     "none");
	json_unsigned(json, "startValue", 0);
	json_unsigned(json, "endValue", writer->weights[id]);
	json_open(json, "samples", '[');
	for (const uint32_t *row = first; row < end; row++) {
		stack_list_frames(profile, profile->rows.items[*row]->stack, &writer->path);
		json_open(json, NULL, '[');
		while (writer->path.count)
			json_unsigned(json, NULL,
				      renumber(&writer->frames, writer->path.items[--writer->path.count]));
		json_close(json, ']');
		TRY(sink_flush_if_full(writer->sink, json->out));
	}
	json_close(json, ']');
	json_open(json, "weights", '[');
	for (const uint32_t *row = first; row < end; row++)
		json_unsigned(json, NULL, profile->rows.items[*row]->tally.weight);
	json_close(json, ']');
	json_close(json, '}');
	return NULL;
}

static int compare_by_weight(const void *first, const void *second, void *context)
{
	const uint64_t *weights = context;
	uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;

	return COMPARE(weights[b], weights[a]) ?: COMPARE(a, b);
}

/* The viewer opens the first. */
static struct error *write_threads(struct writer *writer)
{
	AUTO_NUMBERS ids = { 0 };

	for (uint32_t id = 0; id < writer->threads.numbers.count; id++)
		if (writer->weights[id])
			VECTOR_PUSH(&ids, id);
	if (ids.count)
		qsort_r(ids.items, ids.count, sizeof(*ids.items), compare_by_weight, writer->weights);
	VECTOR_FOR_EACH (id, &ids)
		TRY(write_thread(writer, *id));
	return NULL;
}

static struct error *write_frame(struct writer *writer, const struct profile_frame *frame)
{
	AUTO_BUFFER name = { 0 };

	frame_describe(frame, false, &name);
	writer->json.line_break = "\n";
	json_open(&writer->json, NULL, '{');
	json_text(&writer->json, "name", buffer_string(&name));
	if (frame->binary_path)
		json_text(&writer->json, "file", frame->binary_path);
	json_close(&writer->json, '}');
	return sink_flush_if_full(writer->sink, writer->json.out);
}

static struct error *write_document(struct writer *writer, const char *title)
{
	AUTO_FREE char *name =
		*writer->event->name ? format_string("%s: %s", title, writer->event->name) : NULL;
	struct json *json = &writer->json;

	json_open(json, NULL, '{');
	json_text(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_text(json, "exporter", "brisk " BRISK_VERSION);
	json_text(json, "name", name ?: title);
	json_open(json, "profiles", '[');
	TRY(write_threads(writer));
	json_close(json, ']');
	json_open(json, "shared", '{');
	json_open(json, "frames", '[');
	VECTOR_FOR_EACH (frame, &writer->frames.numbers)
		TRY(write_frame(writer, writer->profile->frames.items[*frame]));
	json_close(json, ']');
	json_close(json, '}');
	json_close(json, '}');
	buffer_add_char(json->out, '\n');
	return sink_flush(writer->sink, json->out);
}

struct error *export_speedscope(const struct export_job *job, const struct profile *profile, uint32_t event)
{
	AUTO_FREE uint32_t *ids = NEW_ARRAY(uint32_t, profile->rows.count);
	AUTO_FREE uint64_t *weights = NEW_ARRAY(uint64_t, profile->threads.count);
	AUTO_BUFFER out = { 0 };
	struct writer writer = {
		profile, &profile->events.items[event], job->sink, { &out }, .weights = weights
	};

	renumber_threads(&writer.threads, profile);
	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct profile_row *row = profile->rows.items[i];

		ids[i] =
			row_is_of(profile, row, event) ? renumbered(&writer.threads, row->thread) : NO_BUCKET;
		if (ids[i] != NO_BUCKET)
			weights[ids[i]] += row->tally.weight;
	}
	writer.rows = buckets_of(ids, profile->rows.count, profile->threads.count);
	struct error *error = write_document(&writer, job->title);

	renumbering_deinit(&writer.threads);
	renumbering_deinit(&writer.frames);
	buckets_deinit(&writer.rows);
	VECTOR_DEINIT(&writer.path);
	return error;
}
