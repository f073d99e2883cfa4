/*
 * The kernel's walk of the user frame pointers, kept beside a copied stack to continue it beyond the copy
 * or in other memory.
 *
 * perf would print a user call chain and then the unwound stack, so the chain is not in its usual place.
 * It follows the sample's last field, where other readers do not look:
 *
 *     u64 addresses[count]; u64 SPARE_CHAIN_MAGIC | count
 *
 * Another layout would have another magic, and so be passed over.
 */
#pragma once

#include "base/buffer.h"
#include "perfdata/sample.h"

#define SPARE_CHAIN_MAGIC UINT64_C(0x62726b6670310000) /* "brkfp1" */

/* Appends the sample without the user part of its call chain, which becomes its spare chain if it is of use. */
void spare_chain_put_sample(const struct event *event, const struct record *record, struct buffer *out);

/* Returns the number of addresses, or 0. */
static inline uint32_t spare_chain_find(const struct record *record, const unaligned_u64 **out)
{
	size_t words = record_body_size(record) / sizeof(uint64_t);
	const unaligned_u64 *body = (const unaligned_u64 *)record->body;
	uint64_t count = words ? body[words - 1] ^ SPARE_CHAIN_MAGIC : 0;

	if (!count || count >= words)
		return 0;
	*out = body + words - 1 - count;
	return (uint32_t)count;
}
