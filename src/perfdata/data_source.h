/* The parts of a sample's data source, and its page sizes, in perf's words. Each function appends. */
#pragma once

#include "base/buffer.h"

void data_source_level(struct buffer *out, uint64_t source); /* "L3 hit" */
void data_source_snoop(struct buffer *out, uint64_t source); /* "HitM" */
void data_source_tlb(struct buffer *out, uint64_t source); /* "L1 or L2 hit" */
void data_source_lock(struct buffer *out, uint64_t source); /* "Yes" */
void data_source_blocked(struct buffer *out, uint64_t source); /* " Data" */

/* All six: "|OP LOAD|LVL L3 hit|..." */
void data_source_describe(struct buffer *out, uint64_t source);

/* "4K", "2M", or "N/A" for 0. */
void page_size_describe(struct buffer *out, uint64_t bytes);
