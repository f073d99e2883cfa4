/* From source lines to the places where their code starts. */
#pragma once

#include "probe/dwarf/instances.h"

struct line_query {
	const char *file; /* the end of its path */
	unsigned first, last;
	unsigned function_line; /* only in the function that is declared there; 0 for any */
};

struct line_start {
	uint64_t address;
	unsigned line;
	const char *path; /* whole; lives as long as the target */
	struct code_instance owner;
	bool may_miss_copies; /* the compiler does not say where else it put the line */
};

struct line_starts {
	struct line_start *items;
	size_t count, capacity;
};

static inline void line_starts_deinit(struct line_starts *starts)
{
	VECTOR_DEINIT(starts);
}
#define AUTO_LINE_STARTS CLEANUP(line_starts_deinit) struct line_starts

/* Appends, for each copy of each line, the place that runs once whenever the line does. */
void line_starts_find(struct line_starts *starts, struct probe_target *target,
		      const struct line_query *query);

struct inlined_entries {
	uint64_t *items;
	size_t count, capacity;
};

/*
 * Appends the other places where an inlined function is entered. GCC may copy its start, as when it unrolls
 * or rotates a loop, and then names only one copy as the entry. `all` are the instances of the walk's unit.
 */
void inlined_entries_add(struct inlined_entries *entries, struct unit_walk *walk,
			 const struct code_instances *all, struct code_instance *instance);

/* Where the function has stored its parameters in its frame, or 0 if that is not known. */
uint64_t line_after_prologue(struct code_instance *function);

/* Reads a source file, also from under the options' source folder, as one string for each line. */
MUST_USE struct error *source_lines_read(const struct probe_target *target, const char *path,
					 struct string_list *lines);
