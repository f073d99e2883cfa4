/* What the kernel's slab allocator handed out, by call site and by address. */
#pragma once

#include "analysis/kernel/hits.h"
#include "analysis/kernel/places.h"
#include "analysis/kernel/ranking.h"
#include "perfdata/counts/topology.h"

enum slab_figure {
	SLAB_ALLOCATED,
	SLAB_REQUESTED,
	SLAB_HITS,
	SLAB_PING_PONGS, /* freed on another CPU than it was allocated on */
	SLAB_POINTER, /* 0 in a call site's row */
	SLAB_CALL_SITE, /* in an address's row, the last one */
	SLAB_WASTE, /* sorts as slab_row_waste does */
	SLAB_FIGURE_COUNT,
};

extern const struct figure_name slab_figure_names[];

struct slab_row {
	uint64_t figures[SLAB_FIGURE_COUNT];
};

struct slab_site {
	struct slab_row row;
	struct kernel_place place;
};

struct slab_rows {
	struct slab_row **items;
	size_t count, capacity;
};

struct slab {
	/* For the caller to set before the run. */
	bool wants_sites, wants_addresses, wants_names;
	struct notes *notes;

	uint64_t requested, allocated, freed, allocations, allocations_for_other_nodes;
	struct slab_rows sites, addresses; /* each of the first is a struct slab_site */

	struct cpu_topology topology;
	struct hash_table sites_by_address, rows_by_address, objects, origins;
	struct arena arena;
};

enum slab_hit_kind { SLAB_ALLOCATES = 1, SLAB_FREES, SLAB_KIND_LIMIT };

/* Makes the reader give the allocator's events. Deinitialise the slab also after an error. */
MUST_USE struct error *slab_init(struct slab *slab, struct hit_reader *reader);
void slab_deinit(struct slab *slab);

/* Passes over hits of other kinds. */
void slab_take(struct slab *slab, const struct hit *hits, size_t count);

/* Only the first `wanted` rows are in order afterwards. An empty ranking gives the usual order. */
void slab_sort(struct slab_rows *rows, struct ranking ranking, size_t wanted);

/* The percentage of the allocated bytes that nobody asked for. */
static inline double slab_waste(uint64_t requested, uint64_t allocated)
{
	return allocated ? 100.0 - 100.0 * (double)requested / (double)allocated : 0;
}

static inline double slab_row_waste(const struct slab_row *row)
{
	return slab_waste(row->figures[SLAB_REQUESTED], row->figures[SLAB_ALLOCATED]);
}
