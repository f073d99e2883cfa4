#include "analysis/kernel/pages.h"

#include <inttypes.h>

#include "analysis/kernel/page_flags.h"

enum { PAGES_ALLOCATED = SLAB_KIND_LIMIT, PAGES_FREED };
enum { FRAME, ORDER, FLAGS, MIGRATION_TYPE };

static const struct hit_rule rules[] = {
	{ "kmem", "mm_page_alloc", PAGES_ALLOCATED, { "pfn", "order", "gfp_flags", "migratetype" } },
	{ "kmem", "mm_page_free", PAGES_FREED, { "pfn", "order" } },
	{ NULL },
};

const struct figure_name page_figure_names[] = {
	{ "page", PAGE_FRAME },	 { "callsite", PAGE_CALL_SITE },
	{ "bytes", PAGE_BYTES }, { "hit", PAGE_HITS },
	{ "order", PAGE_ORDER }, { "migtype", PAGE_MIGRATION_TYPE },
	{ "gfp", PAGE_FLAGS },	 { NULL },
};

/* The last allocation that began at a page. The kernel may split it, and free the pieces one by one. */
struct page_block {
	uint32_t pages_left;
	uint8_t order, mobility;
	struct page_row *site_row, *frame_row; /* or NULL */
};

struct page_caller {
	struct kernel_place place;
	bool is_allocator;
	struct page_row *last_row;
};

struct error *pages_init(struct pages *pages, struct hit_reader *reader)
{
	const char *release = reader->recording->features.os_release;

	pages->reader = reader;
	pages->page_size = reader->catalog->page_size;
	pages->has_old_migration_types = release && strverscmp(release, "4.4") < 0;
	if (!hit_reader_want(reader, rules))
		return error_create("%s has no events of the page allocator; record them with "
				    "'brisk kmem --page record'",
				    reader->recording->name);
	return NULL;
}

void pages_deinit(struct pages *pages)
{
	VECTOR_DEINIT(&pages->sites);
	VECTOR_DEINIT(&pages->frames);
	VECTOR_DEINIT(&pages->flags);
	hash_table_deinit(&pages->blocks);
	hash_table_deinit(&pages->rows);
	hash_table_deinit(&pages->callers);
	hash_table_deinit(&pages->flags_by_value);
	arena_deinit(&pages->arena);
}

/* Linux 4.4 exchanged the numbers of movable and reclaimable pages. */
enum page_mobility pages_mobility(const struct pages *pages, uint64_t migration_type)
{
	if (!pages->has_old_migration_types && (migration_type == 1 || migration_type == 2))
		return migration_type == 1 ? PAGES_MOVABLE : PAGES_RECLAIMABLE;
	return (enum page_mobility)MINIMUM(migration_type, (uint64_t)PAGES_CMA_OR_ISOLATED);
}

static const struct page_flags *find_flags(struct pages *pages, const struct hit *hit)
{
	struct page_flags *flags = hash_table_get(&pages->flags_by_value, hit->values[FLAGS]);
	AUTO_BUFFER names = { 0 };
	AUTO_BUFFER initials = { 0 };

	if (flags)
		return flags;
	if (!hit_describe(pages->reader, hit, FLAGS, &names))
		buffer_printf(&names, "%#" PRIx64, hit->values[FLAGS]);
	page_flags_abbreviate(buffer_string(&names), &initials);
	flags = ARENA_NEW(&pages->arena, struct page_flags);
	*flags = (struct page_flags){ hit->values[FLAGS],
				      arena_copy_string(&pages->arena, buffer_string(&names)),
				      arena_copy_string(&pages->arena, buffer_string(&initials)) };
	hash_table_add(&pages->flags_by_value, flags->value, flags);
	VECTOR_PUSH(&pages->flags, flags);
	return flags;
}

static struct page_caller *caller_at(struct pages *pages, const struct hit *hit, uint64_t address)
{
	static const char *const allocator[] = {
		"alloc_page",	      "alloc_frozen_page", "get_free_page",
		"get_zeroed_page",    "folio_alloc",	   "vma_alloc_folio",
		"perf_trace_mm_page", "traceiter_mm_page", NULL,
	};
	struct page_caller *caller = hash_table_get(&pages->callers, address);

	if (LIKELY(caller))
		return caller;
	caller = ARENA_NEW(&pages->arena, struct page_caller);
	caller->place = kernel_function_at(hit->thread, address, pages->notes);
	caller->is_allocator = kernel_place_is_among(&caller->place, allocator);
	hash_table_add(&pages->callers, address, caller);
	return caller;
}

static struct page_caller *find_caller(struct pages *pages, const struct hit *hit)
{
	for (uint32_t i = 0; i < hit->callchain_count; i++) {
		struct page_caller *caller = hit->callchain[i] < (uint64_t)PERF_CONTEXT_MAX ?
						     caller_at(pages, hit, hit->callchain[i]) :
						     NULL;

		if (caller && !caller->is_allocator)
			return caller;
	}
	return caller_at(pages, hit, 0);
}

struct row_key {
	const struct hit *hit;
	enum page_figure figure; /* that of the frame, or of the call site */
	uint64_t value;
};

static inline bool has_key(const void *value, const void *wanted)
{
	const uint64_t *figures = ((const struct page_row *)value)->figures;
	const struct row_key *key = wanted;

	return figures[key->figure] == key->value && figures[PAGE_ORDER] == key->hit->values[ORDER] &&
	       figures[PAGE_FLAGS] == key->hit->values[FLAGS] &&
	       figures[PAGE_MIGRATION_TYPE] == key->hit->values[MIGRATION_TYPE];
}

/* `likely` is a row to try first, or NULL. */
static inline struct page_row *find_row(struct pages *pages, struct page_row *likely, struct row_key key)
{
	const uint64_t *values = key.hit->values;

	if (likely && has_key(likely, &key))
		return likely;

	uint64_t hash = hash_combine(hash_combine(key.figure, key.value),
				     values[FLAGS] ^ values[ORDER] << 48 ^ values[MIGRATION_TYPE] << 56);
	struct page_row *row = hash_table_find(&pages->rows, hash, has_key, &key);

	if (row)
		return row;
	row = ARENA_NEW(&pages->arena, struct page_row);
	*row = (struct page_row){ .figures = { [PAGE_ORDER] = values[ORDER],
					       [PAGE_MIGRATION_TYPE] = values[MIGRATION_TYPE],
					       [PAGE_FLAGS] = values[FLAGS] },
				  .flags = find_flags(pages, key.hit) };
	row->figures[key.figure] = key.value;
	hash_table_add(&pages->rows, hash, row);
	VECTOR_PUSH(key.figure == PAGE_FRAME ? &pages->frames : &pages->sites, row);
	return row;
}

static inline void count_in(struct page_row *row, const struct page_caller *caller, uint64_t bytes)
{
	row->figures[PAGE_BYTES] += bytes;
	row->figures[PAGE_HITS]++;
	row->figures[PAGE_CALL_SITE] = caller->place.address;
	row->caller = &caller->place;
}

static inline void count_in_rows(struct pages *pages, struct page_block *block, const struct hit *hit,
				 uint64_t bytes)
{
	struct page_caller *caller = find_caller(pages, hit);

	if (pages->wants_sites) {
		caller->last_row = block->site_row =
			find_row(pages, caller->last_row,
				 (struct row_key){ hit, PAGE_CALL_SITE, caller->place.address });
		count_in(block->site_row, caller, bytes);
	}
	if (pages->wants_frames) {
		block->frame_row = find_row(pages, block->frame_row,
					    (struct row_key){ hit, PAGE_FRAME, hit->values[FRAME] });
		count_in(block->frame_row, caller, bytes);
	}
}

static inline void release_pages(struct pages *pages, struct page_block *block, uint32_t count)
{
	struct page_row *rows[] = { block->site_row, block->frame_row };

	block->pages_left -= count;
	if (!pages->is_live)
		return;
	pages->by_order[block->order][block->mobility] -= !block->pages_left;
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		if (!rows[i])
			continue;
		rows[i]->figures[PAGE_BYTES] -= count * pages->page_size;
		rows[i]->figures[PAGE_HITS] -= !block->pages_left;
	}
}

static inline void add_request(struct page_amount *amount, uint64_t bytes)
{
	amount->requests++;
	amount->bytes += bytes;
}

static inline bool has_failed(const struct hit *hit)
{
	const struct trace_field *frame = hit->source->fields[FRAME];

	return frame && trace_extend_sign(hit->values[FRAME], frame->size) == -1;
}

static inline void take_allocation(struct pages *pages, const struct hit *hit, uint8_t order)
{
	struct page_block *block = hash_table_get(&pages->blocks, hit->values[FRAME]);
	uint64_t bytes = pages->page_size << order;

	add_request(&pages->allocations, bytes);
	if (UNLIKELY(has_failed(hit))) {
		add_request(&pages->failures, bytes);
		return;
	}
	if (UNLIKELY(!block)) {
		block = ARENA_NEW(&pages->arena, struct page_block);
		hash_table_add(&pages->blocks, hit->values[FRAME], block);
	}
	/* The page was handed out again, so somebody who was not recorded has freed it. */
	if (UNLIKELY(block->pages_left))
		release_pages(pages, block, block->pages_left);
	block->pages_left = UINT32_C(1) << order;
	block->order = order;
	block->mobility = (uint8_t)pages_mobility(pages, hit->values[MIGRATION_TYPE]);
	pages->orders_seen |= UINT32_C(1) << order;
	pages->by_order[order][block->mobility]++;
	if (pages->wants_sites || pages->wants_frames)
		count_in_rows(pages, block, hit, bytes);
}

/* A block begins at a multiple of its size, so there is one place to look for each order. */
static struct page_block *block_around(const struct pages *pages, uint64_t frame)
{
	struct page_block *block = hash_table_get(&pages->blocks, frame);

	if (LIKELY(block && block->pages_left))
		return block;
	for (uint32_t orders = pages->orders_seen & ~UINT32_C(1); orders; orders &= orders - 1) {
		int order = __builtin_ctz(orders);

		block = hash_table_get(&pages->blocks, frame >> order << order);
		if (block && block->pages_left && block->order == order)
			return block;
	}
	return NULL;
}

static inline void take_free(struct pages *pages, const struct hit *hit, uint8_t order)
{
	struct page_block *block = block_around(pages, hit->values[FRAME]);

	add_request(&pages->frees, pages->page_size << order);
	if (!block) {
		add_request(&pages->unmatched_frees, pages->page_size << order);
		return;
	}
	uint32_t count = MINIMUM(UINT32_C(1) << order, block->pages_left);

	release_pages(pages, block, count);
	pages->returned.bytes += count * pages->page_size;
	pages->returned.requests += !block->pages_left;
}

void pages_take(struct pages *pages, const struct hit *hits, size_t count)
{
	for (const struct hit *hit = hits; hit < hits + count; hit++) {
		hit_prefetch(&pages->blocks, hit, hits + count, true);
		if (hit->kind < PAGES_ALLOCATED)
			continue;
		if (UNLIKELY(hit->values[ORDER] >= PAGE_ORDER_LIMIT))
			notes_add(pages->notes, "events of blocks with an order above %d are left out",
				  PAGE_ORDER_LIMIT - 1);
		else if (hit->kind == PAGES_ALLOCATED)
			take_allocation(pages, hit, (uint8_t)hit->values[ORDER]);
		else
			take_free(pages, hit, (uint8_t)hit->values[ORDER]);
	}
}

static void drop_empty_rows(struct page_rows *rows)
{
	size_t kept = 0;

	VECTOR_FOR_EACH (row, rows)
		if ((*row)->figures[PAGE_HITS])
			rows->items[kept++] = *row;
	rows->count = kept;
}

static int compare_flags(const void *a, const void *b)
{
	return COMPARE((*(struct page_flags *const *)a)->value, (*(struct page_flags *const *)b)->value);
}

void pages_finish(struct pages *pages)
{
	drop_empty_rows(&pages->sites);
	drop_empty_rows(&pages->frames);
	VECTOR_SORT(&pages->flags, compare_flags);
}

void pages_sort(const struct pages *pages, struct page_rows *rows, struct ranking ranking, size_t wanted)
{
	if (!ranking.count)
		ranking = (struct ranking){ { PAGE_BYTES, PAGE_HITS }, 2 };
	ranking_add(&ranking, pages->is_live ? PAGE_FRAME : PAGE_FRAME | RISING);
	if (rows == &pages->sites)
		ranking_add(&ranking, PAGE_CALL_SITE | RISING);
	ranking_add(&ranking, PAGE_ORDER | RISING);
	ranking_add(&ranking, PAGE_MIGRATION_TYPE | RISING);
	ranking_add(&ranking, PAGE_FLAGS | RISING);
	ranking_sort(&ranking, rows->items, rows->count, wanted);
}
