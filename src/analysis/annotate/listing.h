/*
 * A function's instructions, with their jumps, their source lines and their counts. The text is
 * objdump's; the lines come from our own reading of the debug data. Any thread may make listings.
 * All text comes from files that the recording names: escape it.
 */
#pragma once

#include "analysis/annotate/source_sheet.h"

/* Zeroed, it finds an objdump by itself. */
struct listing_options {
	const char *objdump; /* a program's name or path */
	const char *style; /* for objdump -M */
	bool keeps_mangled_names;
	bool skips_source; /* the debug data is not read */
	struct source_paths paths;
};

enum instruction_kind { INSTRUCTION_PLAIN, INSTRUCTION_JUMP, INSTRUCTION_CALL, INSTRUCTION_RETURN };

#define NO_INSTRUCTION UINT32_MAX

struct instruction {
	uint64_t address; /* as objdump gives it; in a jitdump, where the code was loaded */
	const char *bytes; /* "48 89 f8" */
	const char *text; /* "jle    11f0 <hot+0x80>" */
	/* Without addresses: "jle    80" for a distance from the function's start, "call   helper". */
	const char *brief;

	enum instruction_kind kind;
	uint32_t target; /* the index of the instruction that a jump goes to, or NO_INSTRUCTION */
	const struct symbol *callee; /* where a call or jump leaves for, in the same binary; or NULL */
	uint32_t jumps_here;

	const char *file; /* after source_paths_apply, or NULL */
	uint32_t line;
	const char *inlined_function; /* the innermost, or NULL */

	struct tally *counts; /* by event */
};

/* Source and instructions, mixed in the order in which they are shown. */
struct listing_row {
	enum {
		ROW_FUNCTION, /* `text` names the function, inlined or not, whose lines follow */
		ROW_SOURCE, /* `text` is line `line` of the instruction's file */
		ROW_INSTRUCTION,
	} kind;
	uint32_t instruction; /* its index, or that of the next one */
	uint32_t line;
	const char *text;
};

struct listing {
	struct binary *binary;
	const struct symbol *symbol;
	/* Why there are no instructions, with the fix and without the function's name; or NULL. */
	struct error *error;
	bool lacks_objdump; /* that is the error, so other functions will fail too */

	const char *section; /* its name */
	VECTOR(struct instruction) instructions; /* by address; the first is at the symbol's start */
	VECTOR(struct listing_row) rows;
	const char *missing_file; /* the first source file that could not be read, or NULL */

	size_t event_count;
	struct tally *totals; /* by event */
	/* Samples that fell inside an instruction. They count for it, but the code may be another. */
	uint64_t misaligned_samples;

	struct arena arena; /* private */
};

/* Always gives a listing: look at its `error`. The function may have no samples. */
struct listing *listing_create(const struct sampled_function *function,
			       const struct listing_options *options);

/*
 * Hands `visit` the listing of each function in turn, on the calling thread, and holds only a
 * bounded number at once. An error from it ends the walk.
 */
MUST_USE struct error *listings_visit(const struct sampled_function *const *functions, size_t count,
				      const struct listing_options *options, unsigned jobs,
				      struct error *(*visit)(void *context, size_t index,
							     const struct listing *listing),
				      void *context);

/* Replaces the counts with those of the same function and events from a later profile. NULL clears. */
void listing_count(struct listing *listing, const struct sampled_function *function);

void listing_destroy(struct listing *listing);

/* From the function's start. */
static inline uint64_t listing_distance(const struct listing *listing, const struct instruction *instruction)
{
	return instruction->address - listing->instructions.items[0].address;
}
