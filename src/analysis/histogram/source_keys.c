#include "analysis/histogram/source_keys.h"

#include <inttypes.h>

#include "symbols/source.h"

/* The frame's file is NULL if it is not known. */
static struct source_frame find_source(const struct profile_frame *place, bool is_full_path)
{
	struct source_frame frame =
		binary_source_at(place->binary, place->source_offset, place->inline_depth);

	if (frame.file && !is_full_path)
		frame.file = path_base_name(frame.file);
	return frame;
}

bool place_source_line(const struct profile_frame *place, bool is_full_path, struct buffer *out)
{
	struct source_frame frame = find_source(place, is_full_path);

	if (frame.file)
		buffer_printf(out, "%s:%" PRIu32, frame.file, frame.line);
	return frame.file;
}

void describe_source_line(const struct key_subject *subject, struct buffer *out)
{
	const struct profile_frame *place = subject->place;

	if (place_source_line(place, subject->context->shows_full_paths, out))
		return;
	if (!place->binary || binary_kind(place->binary) == BINARY_FILE)
		buffer_add_string(out, "??:0");
	else if (place->symbol)
		buffer_printf(out, "%s+%" PRIu64, place->name, place->offset - place->symbol->start);
	else
		buffer_printf(out, "%s[%" PRIx64 "]", place->binary_name, place->offset);
}

void describe_source_file(const struct key_subject *subject, struct buffer *out)
{
	struct source_frame frame = find_source(subject->place, subject->context->shows_full_paths);

	if (frame.file)
		buffer_add_string(out, frame.file);
}
