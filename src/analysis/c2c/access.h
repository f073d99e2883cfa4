/* What a sampled load or store was, and where its data came from. */
#pragma once

#include "base/memory.h"

/* An access has several of these, but a load has at most one of the sources. */
enum access_trait {
	TRAIT_ANY,
	TRAIT_LOCKED,
	TRAIT_UNKNOWN, /* neither a load nor a store */
	TRAIT_UNMAPPED, /* its code or data is in no known mapping */

	TRAIT_LOAD,
	TRAIT_LOAD_WITHOUT_ADDRESS,
	TRAIT_LOAD_MISS,
	TRAIT_BLOCKED_BY_DATA,
	TRAIT_BLOCKED_BY_ADDRESS,
	TRAIT_LOCAL_PEER, /* another core's cache gave the line, as Arm reports it */
	TRAIT_REMOTE_PEER,
	TRAIT_DRAM_SHARED, /* some cache had a copy too */
	TRAIT_DRAM_EXCLUSIVE,

	/* The sources. "HITM" is a hit on a line that another core had modified. */
	TRAIT_UNCACHED,
	TRAIT_IO,
	TRAIT_FILL_BUFFER,
	TRAIT_L1,
	TRAIT_L2,
	TRAIT_LOCAL_HIT,
	TRAIT_LOCAL_HITM,
	TRAIT_REMOTE_HIT,
	TRAIT_REMOTE_HITM,
	TRAIT_LOCAL_DRAM,
	TRAIT_REMOTE_DRAM,

	TRAIT_STORE,
	TRAIT_STORE_WITHOUT_ADDRESS,
	TRAIT_STORE_UNCACHED,
	TRAIT_STORE_L1_HIT,
	TRAIT_STORE_L1_MISS,
	TRAIT_STORE_WITHOUT_LEVEL,
	TRAIT_LIMIT,
};

/* Sets of traits. */
#define TRAIT(name) (UINT32_C(1) << TRAIT_##name)
#define TRAITS_HITM (TRAIT(LOCAL_HITM) | TRAIT(REMOTE_HITM))
#define TRAITS_PEER (TRAIT(LOCAL_PEER) | TRAIT(REMOTE_PEER))
#define TRAITS_CONTENDED (TRAITS_HITM | TRAITS_PEER)
#define TRAITS_LLC_MISS (TRAIT(LOCAL_DRAM) | TRAIT(REMOTE_DRAM) | TRAIT(REMOTE_HIT) | TRAIT(REMOTE_HITM))
#define TRAITS_FROM_MEMORY \
	(TRAIT(FILL_BUFFER) | TRAIT(L1) | TRAIT(L2) | TRAIT(LOCAL_HIT) | TRAIT(LOCAL_HITM) | TRAITS_LLC_MISS)

/* The traits of a sample with that data source. */
uint32_t access_traits(uint64_t source, bool has_address, bool is_mapped);

/* Such as "local_hitm". */
const char *access_trait_name(enum access_trait trait);

struct access_counts {
	uint64_t of[TRAIT_LIMIT];
};

static inline void access_counts_add(struct access_counts *counts, uint32_t traits)
{
	for (; traits; traits &= traits - 1)
		counts->of[__builtin_ctz(traits)]++;
}

static inline uint64_t access_counts_sum(const struct access_counts *counts, uint32_t traits)
{
	uint64_t sum = 0;

	for (; traits; traits &= traits - 1)
		sum += counts->of[__builtin_ctz(traits)];
	return sum;
}
