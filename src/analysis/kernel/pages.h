/* What the kernel's page allocator handed out, by call site and by page. */
#pragma once

#include "analysis/kernel/slab.h"

enum page_figure {
	PAGE_BYTES,
	PAGE_HITS,
	PAGE_FRAME, /* the first page's number; 0 in a call site's row */
	PAGE_CALL_SITE, /* in a page's row, the last one */
	PAGE_ORDER,
	PAGE_MIGRATION_TYPE, /* as the kernel numbers them */
	PAGE_FLAGS,
	PAGE_FIGURE_COUNT,
};

extern const struct figure_name page_figure_names[];

enum page_mobility {
	PAGES_UNMOVABLE,
	PAGES_RECLAIMABLE,
	PAGES_MOVABLE,
	PAGES_RESERVED,
	PAGES_CMA_OR_ISOLATED,
	PAGE_MOBILITY_COUNT,
};

enum { PAGE_ORDER_LIMIT = 32 };

struct page_flags {
	uint64_t value;
	char *names; /* "GFP_KERNEL|__GFP_ZERO" */
	char *initials; /* "K|Z" */
};

struct page_row {
	uint64_t figures[PAGE_FIGURE_COUNT];
	const struct kernel_place *caller;
	const struct page_flags *flags;
};

struct page_rows {
	struct page_row **items;
	size_t count, capacity;
};

struct page_amount {
	uint64_t requests, bytes;
};

struct pages {
	/* For the caller to set before the run. */
	bool wants_sites, wants_frames;
	bool is_live; /* rows and `by_order` count only what is still allocated at the end */
	struct notes *notes;

	/* Failures count among the allocations. `returned` are allocations that were also freed. */
	struct page_amount allocations, frees, returned, unmatched_frees, failures;
	uint64_t by_order[PAGE_ORDER_LIMIT][PAGE_MOBILITY_COUNT];
	struct page_rows sites, frames;
	VECTOR(struct page_flags *) flags; /* sorted by pages_finish */

	const struct hit_reader *reader;
	uint64_t page_size;
	uint32_t orders_seen;
	bool has_old_migration_types;
	struct hash_table blocks, rows, callers, flags_by_value;
	struct arena arena;
};

/* Makes the reader give the allocator's events. Deinitialise the pages also after an error. */
MUST_USE struct error *pages_init(struct pages *pages, struct hit_reader *reader);
void pages_deinit(struct pages *pages);

/* Passes over hits of other kinds. */
void pages_take(struct pages *pages, const struct hit *hits, size_t count);
void pages_finish(struct pages *pages);

/* Only the first `wanted` rows are in order afterwards. An empty ranking gives the usual order. */
void pages_sort(const struct pages *pages, struct page_rows *rows, struct ranking ranking, size_t wanted);

enum page_mobility pages_mobility(const struct pages *pages, uint64_t migration_type);
