/* Where in the source code a place in a binary is. Thread-safe and lazy, as in binary.h. */
#pragma once

#include "symbols/binary.h"

enum { SOURCE_MOST_FRAMES = 64, SOURCE_CHECKSUM_BYTES = 16 };

/* Strings live as long as the binary's store. */
struct source_frame {
	const char *function; /* as shown; NULL in the last frame, which the symbol names */
	const char *file; /* the full path, or NULL if it is not known */
	uint32_t line; /* or 0 */
	const uint8_t *checksum; /* the MD5 of the file as it was compiled, or NULL */
};

/*
 * Fills in the functions that were inlined at the offset, innermost first, and then the real one.
 * The first frame has the offset's own line, and each other the line of the call that it makes.
 * Returns the count, or 0 if there is no debug data for the place. For a return address, pass one less.
 */
size_t binary_find_source(struct binary *binary, uint64_t offset,
			  struct source_frame frames[SOURCE_MOST_FRAMES]);

/* Of those frames, the one at that depth. Its file is NULL if it is not known, or the binary is NULL. */
static inline struct source_frame binary_source_at(struct binary *binary, uint64_t offset, size_t depth)
{
	struct source_frame frames[SOURCE_MOST_FRAMES];

	return binary && depth < binary_find_source(binary, offset, frames) ? frames[depth] :
									      (struct source_frame){ 0 };
}

/* Like binary_find_source, but without files and lines, which spares reading the line tables. */
size_t binary_find_inlines(struct binary *binary, uint64_t offset,
			   struct source_frame frames[SOURCE_MOST_FRAMES]);

/*
 * False only if no source of its own can be on this machine, where that is much quicker to tell than any line:
 * large debug data takes seconds to inflate, and its list of folders a fraction of that.
 */
bool binary_may_have_source_here(struct binary *binary);

/* Whether there is DWARF data or a Go table for the binary, or its supplier has lines. */
bool binary_has_source(struct binary *binary);

/*
 * A line of a source file that a frame names, counted from 1 and without its end, or NULL. The file
 * is looked for under --symfs, at its path, and then through debuginfod. One that cannot be the text
 * that was compiled gives a note instead.
 */
const char *binary_source_text(struct binary *binary, const char *path, uint32_t line);

/* Whether that is why the file has no lines. */
bool binary_source_has_changed(struct binary *binary, const char *path);

/*
 * Whether the file's text may go into an output that is passed on. Debug data can name any path, so
 * that holds only for a file that the binary's owner could read. Any other gives a note.
 */
bool binary_source_may_be_embedded(struct binary *binary, const char *path);
