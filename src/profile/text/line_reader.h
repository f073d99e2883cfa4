/* Reading text of any length line by line, from a file or a pipe. */
#pragma once

#include "base/input_stream.h"
#include "profile/text/slice.h"

struct line_reader {
	const char *name; /* for messages */
	uint64_t line_number; /* of the line last returned, from 1 */
	/* Optional: called after each read with the bytes so far, and `size`. */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *progress_context;
	uint64_t size; /* 0 if it is not known */

	/* Private. */
	struct buffer buffer;
	size_t position, cleaned; /* where the next line begins, and where the whole lines end */
	struct input_stream *stream;
	bool has_ended, cleans;
};

/* The stream stays the caller's. */
void line_reader_init(struct line_reader *reader, struct input_stream *stream);
void line_reader_deinit(struct line_reader *reader);

/* Before the first line: the start of the text, enough to tell its kind. */
MUST_USE struct error *line_reader_preview(struct line_reader *reader, struct slice *out);

/* After that: drops the colour codes and no-break spaces that pasted text has. Returns the new preview. */
struct slice line_reader_clean(struct line_reader *reader);

/* The next line without its end, valid until the next call. After the last, it is absent. */
MUST_USE struct error *line_reader_next(struct line_reader *reader, struct slice *out);

/* Takes the first line off a text in memory. */
struct slice slice_take_line(struct slice *text);
