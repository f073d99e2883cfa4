/* A gzipped Profile message, as profile.proto of github.com/google/pprof defines it. */

#define ZLIB_CONST
#include <zlib.h>

#include "base/escape.h"
#include "output/export/format.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_DEFAULT_TYPE = 14
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, GZIP_WINDOW_BITS = 15 + 16, CHUNK_SIZE = 128 * 1024 };

struct encoder {
	struct sink *sink;
	z_stream gzip;
	struct string_pool strings, binaries;
	struct buffer out, message, inner; /* the three levels of nesting */
};

static void put_varint(struct buffer *out, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		buffer_add_char(out, (char)(value | 0x80));
	buffer_add_char(out, (char)value);
}

static void put_number(struct buffer *out, unsigned field, uint64_t value)
{
	put_varint(out, field << 3 | WIRE_NUMBER);
	put_varint(out, value);
}

/* Empties `part`. */
static void put_part(struct buffer *out, unsigned field, struct buffer *part)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, part->size);
	buffer_add(out, part->data, part->size);
	part->size = 0;
}

static uint64_t string_number(struct encoder *encoder, const char *text)
{
	return pooled_number(string_pool_add_string(&encoder->strings, text));
}

static struct error *compress_output(struct encoder *encoder, int mode)
{
	AUTO_BUFFER packed = { 0 };

	encoder->gzip.next_in = (const Bytef *)encoder->out.data;
	encoder->gzip.avail_in = (uInt)encoder->out.size;
	encoder->out.size = 0;
	do {
		encoder->gzip.next_out = (Bytef *)buffer_reserve(&packed, CHUNK_SIZE);
		encoder->gzip.avail_out = CHUNK_SIZE;
		deflate(&encoder->gzip, mode);
		TRY(sink_write(encoder->sink, packed.data, CHUNK_SIZE - encoder->gzip.avail_out));
	} while (!encoder->gzip.avail_out);
	return NULL;
}

static struct error *end_message(struct encoder *encoder, unsigned field)
{
	put_part(&encoder->out, field, &encoder->message);
	return encoder->out.size < CHUNK_SIZE ? NULL : compress_output(encoder, Z_NO_FLUSH);
}

static struct error *put_type(struct encoder *encoder, const char *name, const char *unit)
{
	put_number(&encoder->message, TYPE_NAME, string_number(encoder, name));
	put_number(&encoder->message, TYPE_UNIT, string_number(encoder, unit));
	return end_message(encoder, PROFILE_SAMPLE_TYPE);
}

static const char *name_of(const struct profile_event *event)
{
	return *event->name ? event->name : "weight";
}

/* Each event has two values: its samples, and their weight. */
static struct error *put_types(struct encoder *encoder, const struct profile_event *const *events,
			       size_t count)
{
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *samples =
			count > 1 ? format_string("%s_samples", name_of(events[i])) : copy_string("samples");

		TRY(put_type(encoder, samples, "count"));
		TRY(put_type(encoder, name_of(events[i]),
			     export_event_is_time(events[i]->name) ? "nanoseconds" : "count"));
	}
	put_number(&encoder->out, PROFILE_DEFAULT_TYPE, string_number(encoder, name_of(events[0])));
	return NULL;
}

static void put_label(struct encoder *encoder, const char *key, unsigned field, uint64_t value)
{
	put_number(&encoder->inner, LABEL_KEY, string_number(encoder, key));
	put_number(&encoder->inner, field, value);
	put_part(&encoder->message, SAMPLE_LABEL, &encoder->inner);
}

static struct error *put_sample(struct encoder *encoder, const struct profile_entry *entry,
				const struct profile_event *const *events, size_t count)
{
	const struct profile_thread *thread = entry->thread;

	for (uint32_t i = entry->stack->depth; i--;)
		put_varint(&encoder->inner, entry->stack->frames[i]->number + 1);
	put_part(&encoder->message, SAMPLE_LOCATIONS, &encoder->inner);
	for (size_t i = 0; i < count; i++) {
		put_varint(&encoder->inner, events[i] == entry->event ?
						    MINIMUM(entry->tally.samples, (uint64_t)INT64_MAX) :
						    0);
		put_varint(&encoder->inner,
			   events[i] == entry->event ? MINIMUM(entry->tally.weight, (uint64_t)INT64_MAX) : 0);
	}
	put_part(&encoder->message, SAMPLE_VALUES, &encoder->inner);
	if (thread->comm)
		put_label(encoder, "thread", LABEL_TEXT, string_number(encoder, thread->comm));
	if (thread->pid != PROFILE_NO_ID)
		put_label(encoder, "pid", LABEL_NUMBER, (uint64_t)thread->pid);
	if (thread->tid != PROFILE_NO_ID)
		put_label(encoder, "tid", LABEL_NUMBER, (uint64_t)thread->tid);
	return end_message(encoder, PROFILE_SAMPLE);
}

static struct error *put_frame(struct encoder *encoder, const struct profile *profile,
			       const struct profile_frame *frame)
{
	AUTO_BUFFER name = { 0 };

	profile_describe_frame(profile, frame, &name);
	put_number(&encoder->message, FUNCTION_ID, frame->number + 1);
	put_number(&encoder->message, FUNCTION_NAME, string_number(encoder, buffer_string(&name)));
	TRY(end_message(encoder, PROFILE_FUNCTION));
	put_number(&encoder->message, LOCATION_ID, frame->number + 1);
	put_number(&encoder->message, LOCATION_MAPPING,
		   pooled_number(string_pool_add_string(&encoder->binaries, frame->binary ?: "")) + 1);
	put_number(&encoder->inner, LINE_FUNCTION, frame->number + 1);
	put_part(&encoder->message, LOCATION_LINE, &encoder->inner);
	return end_message(encoder, PROFILE_LOCATION);
}

static struct error *put_tables(struct encoder *encoder)
{
	VECTOR_FOR_EACH (binary, &encoder->binaries.strings) {
		put_number(&encoder->message, MAPPING_ID, pooled_number(*binary) + 1);
		put_number(&encoder->message, MAPPING_FILE, string_number(encoder, *binary));
		/* Or pprof would look for the file, and name addresses that we did not give. */
		put_number(&encoder->message, MAPPING_HAS_FUNCTIONS, true);
		TRY(end_message(encoder, PROFILE_MAPPING));
	}
	VECTOR_FOR_EACH (text, &encoder->strings.strings) {
		escape_terminal(&encoder->message, *text, pooled_length(*text));
		TRY(end_message(encoder, PROFILE_STRING));
	}
	return compress_output(encoder, Z_FINISH);
}

static struct error *encode(struct encoder *encoder, const struct profile *profile,
			    const struct profile_event *only)
{
	const struct profile_event *const *events =
		only ? &only : (const struct profile_event *const *)profile->events.items;
	size_t count = only ? 1 : profile->events.count;

	string_number(encoder, "");
	TRY(put_types(encoder, events, count));
	VECTOR_FOR_EACH (entry, &profile->entries)
		if (!only || (*entry)->event == only)
			TRY(put_sample(encoder, *entry, events, count));
	VECTOR_FOR_EACH (frame, &profile->frames)
		TRY(put_frame(encoder, profile, *frame));
	return put_tables(encoder);
}

struct error *export_pprof(const struct export_job *job, const struct profile *profile,
			   const struct profile_event *event)
{
	struct encoder encoder = { .sink = job->sink };

	if (deflateInit2(&encoder.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return error_create("out of memory for compression");
	struct error *error = encode(&encoder, profile, event);

	deflateEnd(&encoder.gzip);
	string_pool_deinit(&encoder.strings);
	string_pool_deinit(&encoder.binaries);
	buffer_deinit(&encoder.out);
	buffer_deinit(&encoder.message);
	buffer_deinit(&encoder.inner);
	return error;
}
