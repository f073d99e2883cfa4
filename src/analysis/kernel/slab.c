#include "analysis/kernel/slab.h"

enum { POINTER, CALL_SITE, REQUESTED, ALLOCATED, NODE };

#define ALLOCATION_FIELDS                                              \
	{                                                              \
		"ptr", "call_site", "bytes_req", "bytes_alloc", "node" \
	}

/* Before Linux 6.1, a request for a certain node had its own tracepoints. */
static const struct hit_rule rules[] = {
	{ "kmem", "kmalloc", SLAB_ALLOCATES, ALLOCATION_FIELDS },
	{ "kmem", "kmalloc_node", SLAB_ALLOCATES, ALLOCATION_FIELDS },
	{ "kmem", "kfree", SLAB_FREES, { "ptr" } },
	{ NULL },
};

static const struct hit_rule cache_rules[] = {
	{ "kmem", "kmem_cache_alloc", SLAB_ALLOCATES, ALLOCATION_FIELDS },
	{ "kmem", "kmem_cache_alloc_node", SLAB_ALLOCATES, ALLOCATION_FIELDS },
	{ "kmem", "kmem_cache_free", SLAB_FREES, { "ptr" } },
	{ NULL },
};

const struct figure_name slab_figure_names[] = {
	{ "ptr", SLAB_POINTER },
	{ "callsite", SLAB_CALL_SITE },
	{ "bytes", SLAB_ALLOCATED },
	{ "hit", SLAB_HITS },
	{ "pingpong", SLAB_PING_PONGS },
	{ "frag", SLAB_WASTE },
	{ NULL },
};

/*
 * What is known of an object. The table of objects is larger than a core's cache, and these are few and shared, so
 * that an event waits for memory only once.
 */
struct slab_origin {
	uint64_t call_site, size;
	uint32_t cpu;
	struct slab_row *site; /* or NULL */
	struct slab_origin *freed; /* the same after a free; NULL in that one */
};

struct error *slab_init(struct slab *slab, struct hit_reader *reader)
{
	bool has_kmalloc = hit_reader_want(reader, rules);

	if (!hit_reader_want(reader, cache_rules) && !has_kmalloc)
		return error_create("%s has no events of the slab allocator; record them with "
				    "'brisk kmem --slab record'",
				    reader->recording->name);
	return error_prefix(cpu_topology_from_features(&slab->topology, &reader->recording->features), "%s",
			    reader->recording->name);
}

void slab_deinit(struct slab *slab)
{
	VECTOR_DEINIT(&slab->sites);
	VECTOR_DEINIT(&slab->addresses);
	VECTOR_DEINIT(&slab->topology);
	hash_table_deinit(&slab->sites_by_address);
	hash_table_deinit(&slab->rows_by_address);
	hash_table_deinit(&slab->objects);
	hash_table_deinit(&slab->origins);
	arena_deinit(&slab->arena);
}

static struct slab_row *find_site(struct slab *slab, const struct hit *hit)
{
	uint64_t address = hit->values[CALL_SITE];
	struct slab_site *site = hash_table_get(&slab->sites_by_address, address);

	if (LIKELY(site))
		return &site->row;
	site = ARENA_NEW(&slab->arena, struct slab_site);
	site->row.figures[SLAB_CALL_SITE] = address;
	site->place = slab->wants_names ? kernel_function_at(hit->thread, address, slab->notes) :
					  (struct kernel_place){ address };
	hash_table_add(&slab->sites_by_address, address, site);
	VECTOR_PUSH(&slab->sites, &site->row);
	return &site->row;
}

static inline void count_in(struct slab_row *row, const struct hit *hit)
{
	row->figures[SLAB_ALLOCATED] += hit->values[ALLOCATED];
	row->figures[SLAB_REQUESTED] += hit->values[REQUESTED];
	row->figures[SLAB_HITS]++;
}

static inline bool is_for_other_node(const struct slab *slab, const struct hit *hit)
{
	int node = (int)hit->values[NODE];

	return node >= 0 && hit->source->fields[NODE] &&
	       node != (hit->cpu < slab->topology.count ? slab->topology.items[hit->cpu].node : 0);
}

static inline bool is_origin_of(const void *value, const void *wanted)
{
	const struct slab_origin *origin = value;
	const struct hit *hit = wanted;

	return origin->call_site == hit->values[CALL_SITE] && origin->size == hit->values[ALLOCATED] &&
	       origin->cpu == hit->cpu;
}

static inline struct slab_origin *find_origin(struct slab *slab, const struct hit *hit)
{
	uint64_t hash = hit->values[CALL_SITE] ^ hit->values[ALLOCATED] << 44 ^ (uint64_t)hit->cpu << 32;
	struct slab_origin *origin = hash_table_find(&slab->origins, hash, is_origin_of, hit);

	if (LIKELY(origin))
		return origin;
	origin = ARENA_NEW_ARRAY(&slab->arena, struct slab_origin, 2);
	origin[0] = origin[1] =
		(struct slab_origin){ hit->values[CALL_SITE], hit->values[ALLOCATED], hit->cpu,
				      slab->wants_sites ? find_site(slab, hit) : NULL };
	origin->freed = &origin[1];
	hash_table_add(&slab->origins, hash, origin);
	return origin;
}

static inline void count_for_address(struct slab *slab, const struct hit *hit)
{
	struct slab_row *row = hash_table_get(&slab->rows_by_address, hit->values[POINTER]);

	if (!row) {
		row = ARENA_NEW(&slab->arena, struct slab_row);
		row->figures[SLAB_POINTER] = hit->values[POINTER];
		hash_table_add(&slab->rows_by_address, hit->values[POINTER], row);
		VECTOR_PUSH(&slab->addresses, row);
	}
	row->figures[SLAB_CALL_SITE] = hit->values[CALL_SITE];
	count_in(row, hit);
}

static inline void take_allocation(struct slab *slab, const struct hit *hit)
{
	struct slab_origin *origin = find_origin(slab, hit);

	hash_table_put(&slab->objects, hit->values[POINTER], origin);
	if (origin->site)
		count_in(origin->site, hit);
	if (slab->wants_addresses)
		count_for_address(slab, hit);
	slab->requested += hit->values[REQUESTED];
	slab->allocated += hit->values[ALLOCATED];
	slab->allocations++;
	slab->allocations_for_other_nodes += is_for_other_node(slab, hit);
}

/*
 * A second free in a row is of an object that was allocated in bulk, which has no tracepoint, or by somebody who was
 * not recorded. It has the size of its slot, but its CPU and its call site are not known.
 */
static inline void take_free(struct slab *slab, const struct hit *hit)
{
	const struct slab_origin *origin = hash_table_get(&slab->objects, hit->values[POINTER]);

	if (!origin)
		return;
	slab->freed += origin->size;
	if (!origin->freed)
		return;
	hash_table_put(&slab->objects, hit->values[POINTER], origin->freed);
	if (origin->site)
		origin->site->figures[SLAB_PING_PONGS] += origin->cpu != hit->cpu;
	if (slab->wants_addresses && origin->cpu != hit->cpu)
		((struct slab_row *)hash_table_get(&slab->rows_by_address, hit->values[POINTER]))
			->figures[SLAB_PING_PONGS]++;
}

void slab_take(struct slab *slab, const struct hit *hits, size_t count)
{
	for (const struct hit *hit = hits; hit < hits + count; hit++) {
		hit_prefetch(&slab->objects, hit, hits + count, false);
		hit_prefetch(&slab->rows_by_address, hit, hits + count, true);
		/* A null pointer is an allocation that failed, or a free of nothing. */
		if (hit->kind == SLAB_ALLOCATES && hit->values[POINTER])
			take_allocation(slab, hit);
		else if (hit->kind == SLAB_FREES)
			take_free(slab, hit);
	}
}

void slab_sort(struct slab_rows *rows, struct ranking ranking, size_t wanted)
{
	/* Doubles that are not negative sort as their bits do. */
	VECTOR_FOR_EACH (row, rows)
		memcpy(&(*row)->figures[SLAB_WASTE], &(double){ MAXIMUM(slab_row_waste(*row), 0) },
		       sizeof(double));
	if (!ranking.count)
		ranking = (struct ranking){ { SLAB_WASTE, SLAB_HITS, SLAB_ALLOCATED }, 3 };
	ranking_add(&ranking, SLAB_POINTER | RISING);
	ranking_add(&ranking, SLAB_CALL_SITE | RISING);
	ranking_sort(&ranking, rows->items, rows->count, wanted);
}
