/*
 * The rows of ledgers that a profile specification selects, grouped as OProfile groups them: by
 * application, image and symbol, with a column for each event, and each thread or CPU kept apart.
 */
#pragma once

#include "analysis/annotate/code_profile.h"
#include "analysis/oprofile/spec.h"

#define SELECTION_DETAILS (DETAIL_BIT(CPU) | DETAIL_BIT(PROGRAM))
enum { MERGED = -1 };

/* One session. Its ledger has SELECTION_DETAILS, and stacks if calls are wanted. */
struct selection_source {
	const struct recording *recording;
	const struct profile *snapshot;
	bool separates_threads, separates_cpus;
};

struct selection_options {
	const struct profile_spec *spec;
	struct string_list symbols, excluded_symbols;
	bool excludes_dependent; /* only the applications' own code */
	bool merges_libraries, merges_cpus, merges_tids, merges_pids, merges_unit_masks;
};

struct sample_class {
	const char *event, *description; /* the first is pooled */
	const char *mask_name; /* pooled, or NULL */
	uint64_t count; /* events between samples; the mean if that varied */
	uint64_t unit_mask;
	int64_t cpu, pid, tid; /* or MERGED */
	uint64_t total; /* of the selected samples */
	uint32_t column;
};

/* An application or a library. There is one for each path. */
struct image {
	const char *path, *name;
	bool is_program; /* some process was started from it */
};

/* An image as one application uses it; or, without `image`, all of the application. */
struct image_use {
	const struct image *application, *image;
	bool is_selected;
	uint64_t *samples; /* by column */
	VECTOR(struct image_use *) parts; /* of an application: the hottest first */
	struct image_use *whole; /* of a part */
};

struct selected_call {
	struct selected_symbol *caller, *callee;
	uint64_t *samples; /* by column: those with the call on their stack */
};

struct selected_calls {
	struct selected_call **items;
	size_t count, capacity;
};

struct selected_symbol {
	struct image_use *use;
	const char *name; /* pooled */
	uint64_t address; /* as linked */
	bool is_selected;
	/* Its events are the columns. It has no symbol for unnamed code, and no binary if unmapped. */
	struct sampled_function *code;
	struct selected_calls callers, callees; /* the most frequent first */
};

struct selected_symbols {
	struct selected_symbol **items;
	size_t count, capacity;
};

/* Zeroed, it is empty. The sources' replays must outlive it. */
struct profile_selection {
	VECTOR(struct sample_class *) columns;
	VECTOR(struct image_use *) applications; /* those with samples, the hottest first */
	struct selected_symbols symbols; /* those selected; with stacks, also some without samples */

	/* Private. */
	struct hash_table classes, images, uses, all_symbols, calls;
	struct string_pool names;
	struct arena arena;
};

MUST_USE struct error *profile_selection_fill(struct profile_selection *selection,
					      const struct selection_source *sources, size_t count,
					      const struct selection_options *options);
void profile_selection_deinit(struct profile_selection *selection);

/* As linked, or the offset if that is not known. */
uint64_t linked_address(struct binary *binary, uint64_t offset);

bool selected_symbol_has_samples(const struct selected_symbol *symbol);

/* The event's name without the terms that operf adds. The caller frees it. */
MUST_USE char *recorded_event_name(const struct event *event);
