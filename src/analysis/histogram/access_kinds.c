#include "analysis/histogram/access_kinds.h"

#include <linux/perf_event.h>

enum kind {
	LOAD,
	STORE,
	LOAD_AND_STORE,
	PREFETCH,
	EXECUTE,
	OTHER_OPERATION,
	L1,
	L2,
	L3,
	L4,
	L1_BUFFER,
	L2_BUFFER,
	OTHER_CACHE,
	RAM,
	MEMORY_SIDE_CACHE,
	UNCACHED,
	CXL,
	IO,
	PERSISTENT,
	OTHER_MEMORY,
	TLB_L1,
	TLB_L2,
	TLB_EITHER,
	TLB_MISS,
	OTHER_TLB,
};

static const struct access_field operation = { "op", "Mem Op" }, cache = { "cache", "Cache" },
				 memory = { "memory", "Memory" }, tlb = { "dtlb", "D-TLB" };

#define KIND(index, of, name, title)                                                  \
	[index] = { name, title,	  offsetof(struct entry_counts, self.weight), \
		    true, .field = &(of), .kind = (index) }

const struct measure access_measures[ACCESS_KIND_COUNT] = {
	KIND(LOAD, operation, "op_load", "Load"),
	KIND(STORE, operation, "op_store", "Store"),
	KIND(LOAD_AND_STORE, operation, "op_load_store", "Ld+St"),
	KIND(PREFETCH, operation, "op_prefetch", "Pfetch"),
	KIND(EXECUTE, operation, "op_execute", "Exec"),
	KIND(OTHER_OPERATION, operation, "op_other", "Other"),
	KIND(L1, cache, "cache_l1", "L1"),
	KIND(L2, cache, "cache_l2", "L2"),
	KIND(L3, cache, "cache_l3", "L3"),
	KIND(L4, cache, "cache_l4", "L4"),
	KIND(L1_BUFFER, cache, "cache_l1_buffer", "L1-buf"),
	KIND(L2_BUFFER, cache, "cache_l2_buffer", "L2-buf"),
	KIND(OTHER_CACHE, cache, "cache_other", "Other"),
	KIND(RAM, memory, "memory_ram", "RAM"),
	KIND(MEMORY_SIDE_CACHE, memory, "memory_side_cache", "MSC"),
	KIND(UNCACHED, memory, "memory_uncached", "Uncach"),
	KIND(CXL, memory, "memory_cxl", "CXL"),
	KIND(IO, memory, "memory_io", "IO"),
	KIND(PERSISTENT, memory, "memory_persistent", "PMEM"),
	KIND(OTHER_MEMORY, memory, "memory_other", "Other"),
	KIND(TLB_L1, tlb, "dtlb_l1_hit", "L1-Hit"),
	KIND(TLB_L2, tlb, "dtlb_l2_hit", "L2-Hit"),
	KIND(TLB_EITHER, tlb, "dtlb_hit", "L?-Hit"),
	KIND(TLB_MISS, tlb, "dtlb_miss", "Miss"),
	KIND(OTHER_TLB, tlb, "dtlb_other", "Other"),
};

static enum kind operation_of(uint64_t source)
{
	switch (source & 0x1f) {
	case PERF_MEM_OP_LOAD:
		return LOAD;
	case PERF_MEM_OP_STORE:
		return STORE;
	case PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE:
		return LOAD_AND_STORE;
	default:
		return source & PERF_MEM_OP_PFETCH ? PREFETCH :
		       source & PERF_MEM_OP_EXEC   ? EXECUTE :
						     OTHER_OPERATION;
	}
}

/* A kind of cache or of memory, or 0. Some PMUs and older kernels give the level only as a bit. */
static enum kind level_of(uint64_t source)
{
	static const enum kind by_number[16] = {
		[1] = L1,	  L2,  L3,	   L4, L2_BUFFER, MEMORY_SIDE_CACHE, [8] = UNCACHED, CXL, IO,
		[12] = L1_BUFFER, RAM, PERSISTENT,
	};
	static const enum kind by_bit[] = { [3] = L1, L1_BUFFER, L2, L3, RAM, RAM, RAM, [12] = IO, UNCACHED };
	unsigned number = source >> PERF_MEM_LVLNUM_SHIFT & 15, bits = source >> PERF_MEM_LVL_SHIFT & 0x3fff;

	if (number && number != PERF_MEM_LVLNUM_NA)
		return by_number[number];
	for (size_t i = 0; i < COUNT_OF(by_bit); i++)
		if (bits == (PERF_MEM_LVL_HIT | 1U << i))
			return by_bit[i];
	return 0;
}

static enum kind translation_of(uint64_t source)
{
	unsigned bits = source >> PERF_MEM_TLB_SHIFT & 0x7f;

	switch (bits) {
	case PERF_MEM_TLB_HIT | PERF_MEM_TLB_L1:
		return TLB_L1;
	case PERF_MEM_TLB_HIT | PERF_MEM_TLB_L2:
		return TLB_L2;
	case PERF_MEM_TLB_HIT | PERF_MEM_TLB_L1 | PERF_MEM_TLB_L2:
		return TLB_EITHER;
	default:
		return bits & PERF_MEM_TLB_MISS ? TLB_MISS : OTHER_TLB;
	}
}

void accesses_add(uint64_t *accesses, uint64_t data_source, uint64_t weight)
{
	enum kind level = level_of(data_source);

	accesses[operation_of(data_source)] += weight;
	accesses[access_measures[level].field == &cache ? level : OTHER_CACHE] += weight;
	accesses[access_measures[level].field == &memory ? level : OTHER_MEMORY] += weight;
	accesses[translation_of(data_source)] += weight;
}
