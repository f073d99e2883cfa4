/* Counts by source file and line, for one function or for many. It needs no objdump. */
#pragma once

#include "analysis/annotate/code_profile.h"

/* Where source files are now. Zeroed, they are where they were compiled. */
struct source_paths {
	const char *prefix; /* goes before each path, or NULL */
	uint64_t stripped_folders; /* leading ones, which go first; only with a prefix */
};

/* The path under which a compiled file is looked for. The caller frees it. */
MUST_USE char *source_paths_apply(const struct source_paths *paths, const char *path);

struct sheet_line {
	uint32_t number;
	bool is_own; /* it is in the body of a function that source_sheet_add_extent was given */
	/* Both by event. */
	struct tally *counts; /* of the line's own code */
	struct tally *inlined; /* of the functions that were inlined at this line */
};

struct sheet_file {
	const char *path; /* after source_paths_apply */
	struct binary *binary; /* the first that named it: binary_source_text(binary, path, n) is a line */
	struct tally *totals; /* by event, of `counts` */
	VECTOR(struct sheet_line *) lines; /* only those with samples or `is_own`; in order once finished */

	struct hash_table by_number; /* private */
};

struct source_sheet {
	size_t event_count;
	VECTOR(struct sheet_file *) files; /* the hottest first, once it is finished */
	struct tally *unplaced; /* by event: samples at which the debug data has no line */

	/* Private. */
	struct source_paths paths;
	struct hash_table by_path;
	struct arena arena;
};

/* Create, add functions, finish, and then read. */
struct source_sheet *source_sheet_create(const struct source_paths *paths, size_t event_count);
void source_sheet_add(struct source_sheet *sheet, const struct sampled_function *function);
void source_sheet_finish(struct source_sheet *sheet);
void source_sheet_destroy(struct source_sheet *sheet);

/* Marks the lines of the function itself that have code, sampled or not, to show where it lies. */
void source_sheet_add_extent(struct source_sheet *sheet, const struct sampled_function *function);

/* NULL unless the line is among the file's `lines`. */
const struct sheet_line *sheet_file_line(const struct sheet_file *file, uint32_t number);

/*
 * How many lines before `number` lead up to it, such as a function's head or a statement's start:
 * a few at most, none at or before `floor`, and none beyond a blank line or a function's end.
 */
uint32_t source_lead_in(struct binary *binary, const char *path, uint32_t number, uint32_t floor);

static inline void source_sheet_destroy_variable(struct source_sheet **sheet)
{
	source_sheet_destroy(*sheet);
}
#define AUTO_SOURCE_SHEET CLEANUP(source_sheet_destroy_variable) struct source_sheet
