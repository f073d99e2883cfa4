/*
 * The one way to read what people type or save: lists, settings, folded stacks, script text.
 * A file or a pipe may be compressed with gzip, xz or zstd, and several may have been joined.
 */
#pragma once

#include "base/decompress.h"

struct input_stream {
	const char *name; /* for messages */
	uint64_t bytes_read; /* from the descriptor, so before unpacking */
	bool has_ended; /* all has been handed out */

	/* Private. */
	int descriptor;
	bool has_begun, descriptor_has_ended;
	struct unpacker unpacker;
	struct buffer block;
	size_t block_start;
	struct buffer held_text; /* its meaning depends on what follows */
	uint64_t text_offset;
};

/*
 * For a profile, which joins the input files that no output may replace. `consumed` was already read
 * from the descriptor, which stays the caller's. The stream must not move.
 */
void input_stream_init(struct input_stream *stream, int descriptor, const char *name, struct span consumed);
void input_stream_deinit(struct input_stream *stream);
#define AUTO_INPUT_STREAM CLEANUP(input_stream_deinit) struct input_stream

/* Appends the next bytes, unpacked. There may be none although the stream has not ended. */
MUST_USE struct error *input_stream_read(struct input_stream *stream, struct buffer *out);

/* The first bytes, unpacked: at least `size` of them if there are so many. The next read gives them again. */
MUST_USE struct error *input_stream_peek(struct input_stream *stream, size_t size, struct span *out);

/*
 * As input_stream_read, for text. Every line end (CRLF, CR) becomes LF, and byte order marks are dropped wherever they
 * stand. What is not text, UTF-16 among it, is an error that says so. The result holds no NUL.
 */
MUST_USE struct error *input_stream_read_text(struct input_stream *stream, struct buffer *out);

/* Appends a whole regular file in that way. Its text may have at most `limit` bytes. */
MUST_USE struct error *file_read_text(const char *path, size_t limit, struct buffer *out);
