/*
 * Frames of interpreted code. In a call chain they are addresses like any other, in a range where no processor
 * has code. Each function has a stretch of that range, in which an address stands for a line. An MMAP2 record
 * gives the stretch to a process: its path is the source file's, and after the path's NUL come
 *
 *     "brisk-function-1" NUL name NUL
 *
 * Other readers do not look there, and see a file without symbols. Another layout would have another tag.
 */
#pragma once

#include "perfdata/side_band.h"
#include "perfdata/write/records.h"

#define INTERPRETED_START UINT64_C(0x7079000000000000)
enum { INTERPRETED_FUNCTION_BITS = 24, INTERPRETED_MOST_FUNCTIONS = 1 << 24 };
#define INTERPRETED_FUNCTION_BYTES (UINT64_C(1) << INTERPRETED_FUNCTION_BITS)

/* Line 0 is an unknown one. Readers take one from a return address, which must not change the line. */
static inline uint64_t interpreted_address(uint32_t function, uint32_t line)
{
	return INTERPRETED_START + function * INTERPRETED_FUNCTION_BYTES +
	       (line < INTERPRETED_FUNCTION_BYTES / 2 ? 2 * line : 0) + 1;
}

static inline uint32_t interpreted_line(uint64_t offset)
{
	return (uint32_t)(offset % INTERPRETED_FUNCTION_BYTES / 2);
}

/* For the trailer's process. */
void record_put_interpreted_function(struct buffer *out, uint32_t function, const char *path,
				     const char *name, const struct trailer *trailer);

/* The function's name if the record, which gave `mmap`, is one of these. Otherwise NULL. */
const char *interpreted_function_name(const struct record *record, const struct mmap_record *mmap);
