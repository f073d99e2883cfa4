#include "perfdata/record_stream.h"

#include <inttypes.h>
#include <zstd.h>

#include "perfdata/byte_order.h"
#include "perfdata/header_records.h"

enum {
	BLOCK_SIZE = 256 * 1024,
	/* No writer uses a higher type, so one is damage and not a record from the future. */
	HIGHEST_PLAUSIBLE_TYPE = 0xffff,
	/* The emptiest real records, 64 KB copies of an idle stack, pack about 1,500 to 1. */
	MOST_EXPANSION = 4096,
	FREELY_UNPACKED_BYTES = 64 << 20,
};

/* Compressed pieces form one zstd stream, and records straddle the pieces. */
struct decompression {
	ZSTD_DCtx *context;
	struct buffer piece;
	ZSTD_inBuffer input;
	uint64_t piece_offset;
	uint64_t packed_total, unpacked_total;
	bool has_more;
	struct buffer output; /* not yet handed out */
};

struct record_stream {
	struct recording *recording;
	struct byte_source source;
	struct block_pool pool;
	struct decompression decompression;
	struct buffer swapped;
	bool in_prelude, has_ended;
	VECTOR(struct block *) read_ahead;
	size_t read_ahead_taken;
	struct error *read_ahead_error;
};

struct record_stream *record_stream_create(struct recording *recording, struct byte_source source)
{
	struct record_stream *stream = NEW(struct record_stream);

	stream->recording = recording;
	stream->source = source;
	block_pool_init(&stream->pool);
	return stream;
}

void record_stream_share_memory(struct record_stream *stream, size_t streams)
{
	block_pool_share_budget(&stream->pool, streams);
}

void record_stream_destroy(struct record_stream *stream)
{
	for (size_t i = stream->read_ahead_taken; i < stream->read_ahead.count; i++)
		block_release(stream->read_ahead.items[i]);
	VECTOR_DEINIT(&stream->read_ahead);
	error_discard(stream->read_ahead_error);
	ZSTD_freeDCtx(stream->decompression.context);
	buffer_deinit(&stream->decompression.piece);
	buffer_deinit(&stream->decompression.output);
	buffer_deinit(&stream->swapped);
	block_pool_deinit(&stream->pool);
	byte_source_deinit(&stream->source);
	free(stream);
}

struct error *damage_error(const char *name, uint64_t offset, struct error *cause)
{
	if (cause)
		cause->kind = ERROR_DAMAGE;
	return error_append(error_prefix(cause, "%s is damaged at offset %#" PRIx64, name, offset),
			    "; copy the file again from its source, or record again");
}

static inline struct perf_event_header header_at(const uint8_t *bytes, bool swap)
{
	struct perf_event_header header = { 0 };

	memcpy(&header, bytes, sizeof(header));
	if (swap)
		header = (struct perf_event_header){ __builtin_bswap32(header.type),
						     __builtin_bswap16(header.misc),
						     __builtin_bswap16(header.size) };
	return header;
}

static inline bool is_plausible(struct perf_event_header header)
{
	return header.size >= sizeof(header) && header.type - 1 < HIGHEST_PLAUSIBLE_TYPE;
}

/* Whether the record stands for more than its own bytes. */
static inline bool is_container(uint32_t type)
{
	return type >= RECORD_FIRST_TOOL_TYPE &&
	       (type == RECORD_AUXTRACE || type == RECORD_HEADER_TRACING_DATA || type == RECORD_COMPRESSED ||
		type == RECORD_COMPRESSED2);
}

/* The size of the whole, ordinary records with which the bytes begin, up to about a block. */
static ALWAYS_INLINE size_t measure_in_order(struct span bytes, bool swap)
{
	size_t size = 0, stop = MINIMUM(bytes.size - MINIMUM(bytes.size, sizeof(struct record) - 1),
					(size_t)BLOCK_SIZE);

	while (size < stop) {
		struct perf_event_header header = header_at(bytes.data + size, swap);

		if (UNLIKELY(header.type != PERF_RECORD_SAMPLE || header.size < sizeof(header)) &&
		    (!is_plausible(header) || is_container(header.type)))
			break;
		if (header.size > bytes.size - size)
			break;
		size += header.size;
		/* Each size is needed to find the next, so without this every cache line is waited for in turn. */
		prefetch_line(bytes.data + size + 16 * (size_t)header.size);
		prefetch_line(bytes.data + size + 2048);
		prefetch_line(bytes.data + size + 2048 + 64);
	}
	return size;
}

static size_t measure_records(struct span bytes, bool swap)
{
	return swap ? measure_in_order(bytes, true) : measure_in_order(bytes, false);
}

static struct error *implausible(const struct record_stream *stream, uint64_t offset,
				 struct perf_event_header header)
{
	return damage_error(
		stream->source.name, offset,
		error_create("no record has type %" PRIu32 " and size %u", header.type, header.size));
}

static struct error *apply_to_header(struct record_stream *stream, const struct record *record,
				     uint64_t offset)
{
	if (ends_prelude(record->type)) {
		stream->in_prelude = false;
		return NULL;
	}
	return damage_error(stream->source.name, offset, header_record_apply(stream->recording, record));
}

/* In pipe mode the layout of later records depends on earlier ones, so the two steps alternate. */
static struct error *prepare_records(struct record_stream *stream, struct span *records, uint64_t offset)
{
	bool swap = stream->recording->is_foreign_order;

	if (swap) {
		stream->swapped.size = 0;
		buffer_add(&stream->swapped, records->data, records->size);
		records->data = (const uint8_t *)stream->swapped.data;
	}
	for (size_t at = 0; at < records->size && (swap || stream->in_prelude);) {
		struct record *record = (void *)(records->data + at);

		if (swap)
			record_swap(stream->recording, record);
		if (stream->in_prelude)
			TRY(apply_to_header(stream, record, offset + at));
		at += record->size;
	}
	return NULL;
}

static struct span source_mapping(const struct record_stream *stream)
{
	return (struct span){ stream->source.map.data, stream->source.map.size };
}

static void advance(struct record_stream *stream, struct span bytes)
{
	if (stream->source.map.data)
		block_pool_note_use(&stream->pool, source_mapping(stream), bytes);
	byte_source_advance(&stream->source, bytes.size);
}

static struct error *take_plain(struct record_stream *stream, struct span stored, struct block **out)
{
	uint64_t offset = stream->source.offset;
	struct span records = stored;

	TRY(prepare_records(stream, &records, offset));
	if (stream->source.map.data && records.data == stored.data)
		*out = block_in_mapping(&stream->pool, source_mapping(stream), records);
	else
		TRY(block_copy(&stream->pool, records, out));
	(*out)->file_offset = offset;
	advance(stream, stored);
	return NULL;
}

static struct error *decompress_more(struct record_stream *stream)
{
	struct decompression *state = &stream->decompression;
	ZSTD_outBuffer room = { buffer_reserve(&state->output, BLOCK_SIZE), BLOCK_SIZE, 0 };
	size_t result = ZSTD_decompressStream(state->context, &room, &state->input);

	if (ZSTD_isError(result))
		return damage_error(stream->source.name, state->piece_offset,
				    error_create("cannot decompress: %s", ZSTD_getErrorName(result)));
	state->unpacked_total += room.pos;
	if (state->unpacked_total > FREELY_UNPACKED_BYTES + MOST_EXPANSION * state->packed_total)
		return damage_error(stream->source.name, state->piece_offset,
				    error_create("it unpacks to more than the limit of %d times its size",
						 MOST_EXPANSION));
	state->output.size += room.pos;
	state->has_more = state->input.pos < state->input.size || room.pos == room.size;
	return NULL;
}

/* Leaves `out` as NULL if no whole record has been decompressed. */
static struct error *take_decompressed(struct record_stream *stream, struct block **out)
{
	struct decompression *state = &stream->decompression;
	bool swap = stream->recording->is_foreign_order;
	struct span all = { (const uint8_t *)state->output.data, state->output.size };
	struct span records = { all.data, measure_records(all, swap) };

	if (!records.size) {
		struct perf_event_header header = all.size < sizeof(header) ?
							  (struct perf_event_header){ 1, 0, 8 } :
							  header_at(all.data, swap);

		return is_plausible(header) && !is_container(header.type) ?
			       NULL :
			       implausible(stream, state->piece_offset, header);
	}
	TRY(prepare_records(stream, &records, state->piece_offset));
	TRY(block_copy(&stream->pool, records, out));
	(*out)->file_offset = state->piece_offset;
	(*out)->is_decompressed = true;
	state->output.size -= records.size;
	memmove(state->output.data, all.data + records.size, state->output.size);
	return NULL;
}

/* A piece that was cut off still gives the records that it completes. */
static struct error *begin_piece(struct record_stream *stream, uint32_t type, struct cursor *body)
{
	struct decompression *state = &stream->decompression;
	uint64_t size = cursor_remaining(body);

	if (type == RECORD_COMPRESSED2)
		TRY(cursor_u64(body, &size));
	if (!state->context && !(state->context = ZSTD_createDCtx()))
		return error_create("out of memory for decompression");
	state->piece.size = 0;
	buffer_add(&state->piece, body->position, (size_t)MINIMUM(size, (uint64_t)cursor_remaining(body)));
	state->input = (ZSTD_inBuffer){ state->piece.data, state->piece.size, 0 };
	state->packed_total += sizeof(struct record) + state->piece.size;
	state->piece_offset = body->origin - sizeof(struct record);
	state->has_more = true;
	return NULL;
}

static struct error *end_early(struct record_stream *stream, uint64_t offset)
{
	struct recording *recording = stream->recording;

	stream->has_ended = true;
	recording->is_cut_short = true;
	if (stream->source.end != NO_END && stream->source.end <= stream->source.file_size)
		return damage_error(stream->source.name, offset,
				    error_create("the record there runs past the end of the data"));
	notes_add(recording->notes,
		  "%s %s: it ends at offset %#" PRIx64 ", and every whole record before that was read",
		  stream->source.name, recording->is_unfinished ? "was never finished" : "is truncated",
		  offset);
	return NULL;
}

static struct error *take_payload(struct record_stream *stream, uint32_t type, uint64_t size, uint64_t offset)
{
	bool keeps = type == RECORD_HEADER_TRACING_DATA && stream->in_prelude;
	uint64_t start = stream->source.offset;
	AUTO_BUFFER payload = { 0 };

	if (keeps)
		TRY(damage_error(stream->source.name, offset,
				 features_check_room(&stream->recording->features, size)));
	TRY(byte_source_take(&stream->source, size, keeps ? &payload : NULL));
	if (stream->source.offset - start < size)
		return end_early(stream, offset);
	if (type == RECORD_AUXTRACE)
		notes_add(
			stream->recording->notes,
			"%s: its hardware trace (such as Intel PT or CoreSight) is skipped; the ordinary samples are read",
			stream->recording->name);
	return keeps ? features_add(&stream->recording->features, FEATURE_TRACING_DATA,
				    (struct span){ (const uint8_t *)payload.data, payload.size }) :
		       NULL;
}

static struct error *open_container(struct record_stream *stream, uint32_t type, struct span bytes)
{
	uint64_t offset = stream->source.offset, payload_size;
	struct cursor body =
		cursor_over(bytes.data + sizeof(struct record), bytes.size - sizeof(struct record),
			    stream->recording->is_foreign_order);

	body.origin = offset + sizeof(struct record);
	advance(stream, bytes);
	if (type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2)
		return damage_error(stream->source.name, offset, begin_piece(stream, type, &body));
	TRY(damage_error(stream->source.name, offset,
			 cursor_unsigned(&body, type == RECORD_AUXTRACE ? 8 : 4, &payload_size)));
	return take_payload(stream, type, payload_size, offset);
}

static struct error *end_after_last_record(struct record_stream *stream)
{
	const struct byte_source *source = &stream->source;
	bool is_first_file = stream == stream->recording->streams.items[0];

	stream->has_ended = true;
	if (stream->decompression.output.size && !stream->recording->is_cut_short && source->end != NO_END)
		notes_add(stream->recording->notes,
			  "%s: its last compressed record is incomplete and was left out", source->name);
	else if (stream->decompression.output.size ||
		 (source->end != NO_END && source->offset < source->end) ||
		 (is_first_file && stream->recording->is_unfinished))
		return end_early(stream, source->offset);
	return stream == VECTOR_LAST(&stream->recording->streams) ? TAKE(stream->recording->late_damage) :
								    NULL;
}

static struct error *end_within_record(struct record_stream *stream, struct perf_event_header header,
				       struct span bytes)
{
	TRY(end_early(stream, stream->source.offset));
	if ((header.type == RECORD_COMPRESSED || header.type == RECORD_COMPRESSED2) &&
	    bytes.size > 2 * sizeof(header))
		return open_container(stream, header.type, bytes);
	return NULL;
}

/* `record -o - 2>&1` puts the recorder's closing lines after the last record. */
static bool is_recorder_message(const struct record_stream *stream, struct span bytes)
{
	return stream->recording->is_pipe_mode &&
	       (!memcmp(bytes.data, "[ perf r", 8) || !memcmp(bytes.data, "[ brisk ", 8));
}

static struct error *skip_line(struct record_stream *stream)
{
	enum { LONGEST_LINE = 1024 };
	struct span bytes;

	notes_add(stream->recording->notes,
		  "%s holds the recorder's messages, which are skipped; record without 2>&1",
		  stream->source.name);
	TRY(byte_source_peek(&stream->source, LONGEST_LINE, &bytes));
	const uint8_t *end = memchr(bytes.data, '\n', bytes.size);

	advance(stream, (struct span){ bytes.data, end ? (size_t)(end + 1 - bytes.data) : bytes.size });
	return NULL;
}

/* Deals with the record at the front, which measure_records did not take. */
static struct error *examine_next(struct record_stream *stream, struct span bytes)
{
	uint64_t offset = stream->source.offset;

	if (bytes.size < sizeof(struct record))
		return bytes.size ? end_early(stream, offset) : end_after_last_record(stream);
	struct perf_event_header header = header_at(bytes.data, stream->recording->is_foreign_order);

	/* After a crash of the machine, the tail of a growing file can read as zeros. */
	if (!load_u64(bytes.data) && stream->recording->is_unfinished)
		return end_early(stream, offset);
	if (is_recorder_message(stream, bytes))
		return skip_line(stream);
	if (!is_plausible(header))
		return implausible(stream, offset, header);
	TRY(byte_source_peek(&stream->source, header.size, &bytes));
	if (bytes.size < header.size)
		return end_within_record(stream, header, bytes);
	return is_container(header.type) ?
		       open_container(stream, header.type, (struct span){ bytes.data, header.size }) :
		       NULL;
}

/* Makes some progress, which may or may not give a block. */
static struct error *step(struct record_stream *stream, struct block **out)
{
	struct span bytes;

	if (stream->decompression.has_more)
		TRY(decompress_more(stream));
	TRY(take_decompressed(stream, out));
	if (*out || stream->decompression.has_more || stream->has_ended)
		return NULL;
	TRY(byte_source_peek(&stream->source, sizeof(struct record), &bytes));
	size_t size = measure_records(bytes, stream->recording->is_foreign_order);

	return size ? take_plain(stream, (struct span){ bytes.data, size }, out) :
		      examine_next(stream, bytes);
}

static struct error *read_block(struct record_stream *stream, struct block **out)
{
	*out = NULL;
	do
		TRY(step(stream, out));
	while (!*out && (!stream->has_ended || stream->decompression.has_more));
	return NULL;
}

struct error *record_stream_read_prelude(struct record_stream *stream)
{
	stream->in_prelude = true;
	for (struct block *block; stream->in_prelude;) {
		stream->read_ahead_error = read_block(stream, &block);
		if (!block)
			break;
		VECTOR_PUSH(&stream->read_ahead, block);
	}
	stream->in_prelude = false;
	/* Once there are events there is something to give, and damage can wait for its turn. */
	return stream->recording->events.count ? NULL : TAKE(stream->read_ahead_error);
}

struct error *record_stream_next(struct record_stream *stream, struct block **out)
{
	*out = NULL;
	if (stream->read_ahead_taken < stream->read_ahead.count) {
		*out = stream->read_ahead.items[stream->read_ahead_taken++];
		return NULL;
	}
	return stream->read_ahead_error ? TAKE(stream->read_ahead_error) : read_block(stream, out);
}

bool record_stream_would_wait(const struct record_stream *stream)
{
	return stream->read_ahead_taken == stream->read_ahead.count && !stream->has_ended &&
	       !stream->decompression.has_more && byte_source_would_wait(&stream->source, RECORD_MOST_BYTES);
}

void record_stream_progress(const struct record_stream *stream, uint64_t *done, uint64_t *total)
{
	*done = stream->source.offset;
	*total = MINIMUM(stream->source.end, stream->source.file_size);
}

const char *record_stream_name(const struct record_stream *stream)
{
	return stream->source.name;
}

static struct error *visit_block(struct block *block, struct error *(*visit)(void *, const struct record *),
				 void *context)
{
	struct error *error = NULL;

	BLOCK_FOR_EACH_RECORD (record, block)
		if ((error = visit(context, record)))
			break;
	block_release(block);
	return error;
}

struct error *recording_for_each_record(struct recording *recording,
					struct error *(*visit)(void *context, const struct record *record),
					void *context)
{
	VECTOR_FOR_EACH (stream, &recording->streams) {
		for (struct block *block;;) {
			TRY(record_stream_next(*stream, &block));
			if (!block)
				break;
			TRY(visit_block(block, visit, context));
		}
	}
	return NULL;
}
