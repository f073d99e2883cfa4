/* The parts of a sample's data source, and its page sizes, in perf's words. Each function appends. */
#pragma once

#include "base/buffer.h"

/* Where the parts lie in union perf_mem_data_src. Older kernel headers lack the later ones. */
enum {
	SOURCE_LEVEL_SHIFT = 5,
	SOURCE_SNOOP_SHIFT = 19,
	SOURCE_LOCK_SHIFT = 24,
	SOURCE_TLB_SHIFT = 26,
	SOURCE_LEVEL_NUMBER_SHIFT = 33,
	SOURCE_REMOTE_SHIFT = 37,
	SOURCE_MORE_SNOOP_SHIFT = 38,
	SOURCE_BLOCKED_SHIFT = 40,
	SOURCE_HOPS_SHIFT = 43,
};

void data_source_level(struct buffer *out, uint64_t source); /* "L3 hit" */
void data_source_snoop(struct buffer *out, uint64_t source); /* "HitM" */
void data_source_tlb(struct buffer *out, uint64_t source); /* "L1 or L2 hit" */
void data_source_lock(struct buffer *out, uint64_t source); /* "Yes" */
void data_source_blocked(struct buffer *out, uint64_t source); /* " Data" */

/* All six: "|OP LOAD|LVL L3 hit|..." */
void data_source_describe(struct buffer *out, uint64_t source);

/* "4K", "2M", or "N/A" for 0. */
void page_size_describe(struct buffer *out, uint64_t bytes);
