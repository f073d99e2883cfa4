/* A gzipped Profile message, as profile.proto of github.com/google/pprof defines it. */

#define ZLIB_CONST
#include <zlib.h>

#include "base/escape.h"
#include "output/export/format.h"
#include "perfdata/heap.h"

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
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, GZIP_WINDOW_BITS = 15 + 16, CHUNK_SIZE = 128 * 1024 };

struct encoder {
	const struct profile *profile;
	struct numbers events; /* those that have values; the viewer opens the first */
	struct renumbering frames;
	struct sink *sink;
	uint32_t rank;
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

static const char *name_of(const struct encoder *encoder, uint32_t event)
{
	const char *name = encoder->profile->events.items[event].name;

	return *name ? name : "weight";
}

/* Each event has two values: its samples, and their weight. */
static struct error *put_types(struct encoder *encoder)
{
	VECTOR_FOR_EACH (event, &encoder->events) {
		const char *name = name_of(encoder, *event);
		AUTO_FREE char *samples =
			encoder->events.count > 1 ? format_string("%s_samples", name) : NULL;

		TRY(put_type(encoder, samples ?: "samples", "count"));
		TRY(put_type(encoder, name,
			     encoder->profile->events.items[*event].is_time ? "nanoseconds" :
			     event_name_is_bytes(name)			    ? "bytes" :
									      "count"));
	}
	put_number(&encoder->out, PROFILE_DEFAULT_TYPE,
		   string_number(encoder, name_of(encoder, encoder->events.items[0])));
	return NULL;
}

static void put_label(struct encoder *encoder, const char *key, unsigned field, uint64_t value)
{
	put_number(&encoder->inner, LABEL_KEY, string_number(encoder, key));
	put_number(&encoder->inner, field, value);
	put_part(&encoder->message, SAMPLE_LABEL, &encoder->inner);
}

static struct error *put_sample(struct encoder *encoder, const struct profile_row *row)
{
	const struct profile *profile = encoder->profile;
	const struct profile_thread *thread = row_thread(profile, row);

	STACK_FOR_EACH (stack, profile, row->stack)
		put_varint(&encoder->inner,
			   renumber(&encoder->frames, profile->stacks.items[stack].frame) + 1);
	put_part(&encoder->message, SAMPLE_LOCATIONS, &encoder->inner);
	VECTOR_FOR_EACH (event, &encoder->events) {
		struct tally tally = row_is_of(profile, row, *event) ? row->tally : (struct tally){ 0 };

		put_varint(&encoder->inner, MINIMUM(tally.samples, (uint64_t)INT64_MAX));
		put_varint(&encoder->inner, MINIMUM(tally.weight, (uint64_t)INT64_MAX));
	}
	put_part(&encoder->message, SAMPLE_VALUES, &encoder->inner);
	if (thread->comm)
		put_label(encoder, "thread", LABEL_TEXT, string_number(encoder, thread->comm));
	if (thread->pid != PROFILE_NO_ID)
		put_label(encoder, "pid", LABEL_NUMBER, (uint64_t)thread->pid);
	if (thread->tid != PROFILE_NO_ID)
		put_label(encoder, "tid", LABEL_NUMBER, (uint64_t)thread->tid);
	/* As text, since pprof drops a number that is 0. */
	if (encoder->rank != NO_RANK) {
		AUTO_FREE char *rank = format_string("%u", encoder->rank);

		put_label(encoder, "rank", LABEL_TEXT, string_number(encoder, rank));
	}
	return end_message(encoder, PROFILE_SAMPLE);
}

static struct error *put_frame(struct encoder *encoder, const struct profile_frame *frame)
{
	uint32_t id = renumbered(&encoder->frames, frame->number) + 1;
	const char *colon = frame->source_line ? strrchr(frame->source_line, ':') : NULL;
	AUTO_FREE char *file =
		colon ? copy_string_part(frame->source_line, (size_t)(colon - frame->source_line)) : NULL;
	AUTO_BUFFER name = { 0 };

	frame_describe(frame, false, &name);
	put_number(&encoder->message, FUNCTION_ID, id);
	put_number(&encoder->message, FUNCTION_NAME, string_number(encoder, buffer_string(&name)));
	if (file)
		put_number(&encoder->message, FUNCTION_FILE, string_number(encoder, file));
	TRY(end_message(encoder, PROFILE_FUNCTION));
	put_number(&encoder->message, LOCATION_ID, id);
	put_number(&encoder->message, LOCATION_MAPPING,
		   pooled_number(string_pool_add_string(&encoder->binaries, frame->binary_path ?: "")) + 1);
	put_number(&encoder->inner, LINE_FUNCTION, id);
	if (file)
		put_number(&encoder->inner, LINE_NUMBER, strtoul(colon + 1, NULL, 10));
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

/* Libraries are told by their names, which is all that text and summaries have. */
static bool may_be_program(const struct profile_frame *frame)
{
	const char *name = frame->binary_path ? path_base_name(frame->binary_path) : "[";

	return frame->kind == FRAME_NATIVE && *name != '[' && !text_ends_with(name, ".so") &&
	       !strstr(name, ".so.");
}

/* pprof takes the first mapping for the main program. Here it is the one on the most stacks. */
static void put_program_first(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	CLEANUP(string_pool_deinit) struct string_pool paths = { 0 };
	AUTO_FREE uint64_t *samples = NEW_ARRAY(uint64_t, profile->frames.count);
	AUTO_FREE const char **programs = NEW_ARRAY(const char *, profile->frames.count);
	const char *busiest = NULL;

	VECTOR_FOR_EACH (frame, &profile->frames)
		if (may_be_program(*frame))
			programs[(*frame)->number] = string_pool_add_string(&paths, (*frame)->binary_path);
	VECTOR_FOR_EACH (row, &profile->rows) {
		const char *program = NULL;

		STACK_FOR_EACH (stack, profile, (*row)->stack)
			if ((program = programs[profile->stacks.items[stack].frame]))
				break;
		if (!program)
			continue;
		samples[pooled_number(program)] += (*row)->tally.samples;
		if (!busiest || samples[pooled_number(program)] > samples[pooled_number(busiest)])
			busiest = program;
	}
	string_pool_add_string(&encoder->binaries, busiest ?: "");
}

static struct error *encode(struct encoder *encoder, uint32_t only)
{
	const struct profile *profile = encoder->profile;
	uint32_t first = only != NO_EVENT ? only : profile_event_named(profile, NULL);

	VECTOR_PUSH(&encoder->events, first);
	for (uint32_t i = 0; only == NO_EVENT && i < profile->events.count; i++)
		if (i != first && event_has_samples(&profile->events.items[i]))
			VECTOR_PUSH(&encoder->events, i);
	string_number(encoder, "");
	put_program_first(encoder);
	TRY(put_types(encoder));
	VECTOR_FOR_EACH (row, &profile->rows)
		if (only == NO_EVENT || row_is_of(profile, *row, only))
			TRY(put_sample(encoder, *row));
	VECTOR_FOR_EACH (frame, &encoder->frames.numbers)
		TRY(put_frame(encoder, profile->frames.items[*frame]));
	return put_tables(encoder);
}

struct error *export_pprof(const struct export_job *job, const struct profile *profile, uint32_t event)
{
	struct encoder encoder = { profile, .sink = job->sink, .rank = job->rank };

	if (deflateInit2(&encoder.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return error_create("out of memory for compression");
	struct error *error = encode(&encoder, event);

	deflateEnd(&encoder.gzip);
	VECTOR_DEINIT(&encoder.events);
	renumbering_deinit(&encoder.frames);
	string_pool_deinit(&encoder.strings);
	string_pool_deinit(&encoder.binaries);
	buffer_deinit(&encoder.out);
	buffer_deinit(&encoder.message);
	buffer_deinit(&encoder.inner);
	return error;
}
