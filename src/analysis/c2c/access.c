#include "analysis/c2c/access.h"

#include <linux/perf_event.h>

#include "perfdata/data_source.h"

/* Values that older kernel headers lack. */
enum { SNOOP_FORWARDED = 1, SNOOP_PEER = 2 };
enum { BLOCKED_BY_DATA = 2, BLOCKED_BY_ADDRESS = 4 };
enum { HOPS_WITHIN_NODE = 1 };

enum level { NOWHERE, L1, FILL_BUFFER, L2, LAST_CACHE, DRAM, REMOTE_CACHE, REMOTE_DRAM, IO, UNCACHED };

struct outcome {
	enum level level;
	bool is_hit, is_miss;
};

/* The kernel has an older field with a bit for each level, and a newer one with a number and a flag for "remote". */
static struct outcome outcome_of(uint64_t source)
{
	static const enum level by_bit[] = { L1,	   FILL_BUFFER, L2,	     LAST_CACHE,
					     DRAM,	   REMOTE_DRAM, REMOTE_DRAM, REMOTE_CACHE,
					     REMOTE_CACHE, IO,		UNCACHED };
	static const enum level by_number[16] = {
		[1] = L1,	   [2] = L2,	       [3] = LAST_CACHE, [4] = LAST_CACHE,
		[5] = FILL_BUFFER, [8] = UNCACHED,     [9] = DRAM,	 [10] = IO,
		[11] = LAST_CACHE, [12] = FILL_BUFFER, [13] = DRAM,	 [14] = DRAM,
	};
	uint64_t flags = source >> SOURCE_LEVEL_SHIFT;
	uint64_t bits = flags / PERF_MEM_LVL_L1 & ((1U << COUNT_OF(by_bit)) - 1);
	struct outcome outcome = {
		bits ? by_bit[__builtin_ctzll(bits)] : by_number[source >> SOURCE_LEVEL_NUMBER_SHIFT & 15],
		flags & PERF_MEM_LVL_HIT,
		flags & PERF_MEM_LVL_MISS,
	};

	outcome.is_hit |= !bits && !outcome.is_miss;
	if (source >> SOURCE_REMOTE_SHIFT & 1 && (source >> SOURCE_HOPS_SHIFT & 7) != HOPS_WITHIN_NODE) {
		if (outcome.level == DRAM)
			outcome.level = REMOTE_DRAM;
		else if (outcome.level <= LAST_CACHE)
			outcome.level = REMOTE_CACHE;
	}
	return outcome;
}

static uint32_t source_traits(uint64_t source, enum level level)
{
	uint64_t snoop = source >> SOURCE_SNOOP_SHIFT, more_snoop = source >> SOURCE_MORE_SNOOP_SHIFT;
	uint32_t local_peer = more_snoop & SNOOP_PEER ? TRAIT(LOCAL_PEER) : 0;
	uint32_t dram_state = snoop & PERF_MEM_SNOOP_HIT ? TRAIT(DRAM_SHARED) : TRAIT(DRAM_EXCLUSIVE);

	switch (level) {
	case L1:
		return TRAIT(L1);
	case FILL_BUFFER:
		return TRAIT(FILL_BUFFER);
	case L2:
		return TRAIT(L2) | local_peer;
	case LAST_CACHE:
		return snoop & PERF_MEM_SNOOP_HITM ? TRAIT(LOCAL_HITM) : TRAIT(LOCAL_HIT) | local_peer;
	case DRAM:
		return TRAIT(LOCAL_DRAM) | dram_state;
	case REMOTE_DRAM:
		return TRAIT(REMOTE_DRAM) | dram_state;
	case REMOTE_CACHE:
		if (snoop & PERF_MEM_SNOOP_HIT)
			return TRAIT(REMOTE_HIT);
		if (snoop & PERF_MEM_SNOOP_HITM)
			return TRAIT(REMOTE_HITM);
		if (more_snoop & SNOOP_PEER)
			return TRAIT(REMOTE_HIT) | TRAIT(REMOTE_PEER);
		return more_snoop & SNOOP_FORWARDED ? TRAIT(REMOTE_HIT) : 0;
	case IO:
		return TRAIT(IO);
	case UNCACHED:
		return TRAIT(UNCACHED);
	default:
		return 0;
	}
}

static uint32_t load_traits(uint64_t source)
{
	struct outcome outcome = outcome_of(source);

	return (outcome.is_hit ? source_traits(source, outcome.level) : 0) |
	       (outcome.is_miss ? TRAIT(LOAD_MISS) : 0);
}

static uint32_t store_traits(uint64_t source)
{
	struct outcome outcome = outcome_of(source);
	uint32_t traits = 0;

	if (outcome.level == L1)
		traits = (outcome.is_hit ? TRAIT(STORE_L1_HIT) : 0) |
			 (outcome.is_miss ? TRAIT(STORE_L1_MISS) : 0);
	if (outcome.level == UNCACHED && outcome.is_hit)
		traits = TRAIT(STORE_UNCACHED);
	return !traits && source >> SOURCE_LEVEL_SHIFT & PERF_MEM_LVL_NA ? TRAIT(STORE_WITHOUT_LEVEL) :
									   traits;
}

uint32_t access_traits(uint64_t source, bool has_address, bool is_mapped)
{
	uint64_t blocked = source >> SOURCE_BLOCKED_SHIFT;
	uint32_t traits = TRAIT(ANY) |
			  (source >> SOURCE_LOCK_SHIFT & PERF_MEM_LOCK_LOCKED ? TRAIT(LOCKED) : 0) |
			  (blocked & BLOCKED_BY_DATA ? TRAIT(BLOCKED_BY_DATA) : 0) |
			  (blocked & BLOCKED_BY_ADDRESS ? TRAIT(BLOCKED_BY_ADDRESS) : 0);
	uint32_t unmapped = is_mapped ? 0 : TRAIT(UNMAPPED);

	if (source & PERF_MEM_OP_LOAD)
		return traits | TRAIT(LOAD) |
		       (has_address ? load_traits(source) | unmapped : TRAIT(LOAD_WITHOUT_ADDRESS));
	if (source & PERF_MEM_OP_STORE)
		return traits | TRAIT(STORE) |
		       (has_address ? store_traits(source) | unmapped : TRAIT(STORE_WITHOUT_ADDRESS));
	return traits | TRAIT(UNKNOWN);
}

const char *access_trait_name(enum access_trait trait)
{
	static const char *const names[TRAIT_LIMIT] = {
		[TRAIT_ANY] = "records",
		[TRAIT_LOCKED] = "locked",
		[TRAIT_UNKNOWN] = "unknown",
		[TRAIT_UNMAPPED] = "unmapped",
		[TRAIT_LOAD] = "loads",
		[TRAIT_LOAD_WITHOUT_ADDRESS] = "loads_without_address",
		[TRAIT_LOAD_MISS] = "load_misses",
		[TRAIT_BLOCKED_BY_DATA] = "blocked_by_data",
		[TRAIT_BLOCKED_BY_ADDRESS] = "blocked_by_address",
		[TRAIT_LOCAL_PEER] = "local_peer",
		[TRAIT_REMOTE_PEER] = "remote_peer",
		[TRAIT_DRAM_SHARED] = "dram_shared",
		[TRAIT_DRAM_EXCLUSIVE] = "dram_exclusive",
		[TRAIT_UNCACHED] = "uncached",
		[TRAIT_IO] = "io",
		[TRAIT_FILL_BUFFER] = "fill_buffer",
		[TRAIT_L1] = "l1",
		[TRAIT_L2] = "l2",
		[TRAIT_LOCAL_HIT] = "local_hit",
		[TRAIT_LOCAL_HITM] = "local_hitm",
		[TRAIT_REMOTE_HIT] = "remote_hit",
		[TRAIT_REMOTE_HITM] = "remote_hitm",
		[TRAIT_LOCAL_DRAM] = "local_dram",
		[TRAIT_REMOTE_DRAM] = "remote_dram",
		[TRAIT_STORE] = "stores",
		[TRAIT_STORE_WITHOUT_ADDRESS] = "stores_without_address",
		[TRAIT_STORE_UNCACHED] = "stores_uncached",
		[TRAIT_STORE_L1_HIT] = "store_l1_hits",
		[TRAIT_STORE_L1_MISS] = "store_l1_misses",
		[TRAIT_STORE_WITHOUT_LEVEL] = "stores_without_level",
	};

	return names[trait];
}
