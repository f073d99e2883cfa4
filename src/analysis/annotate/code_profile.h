/*
 * Where in each function the samples fell. The two views of annotation start from this:
 *
 *     profile -> code profile -> listing (instructions, through objdump: listing.h)
 *                                     -> source sheet (lines of source files: source_sheet.h)
 *
 * Binaries, symbols and names belong to the replay. Nothing here points into the snapshot.
 */
#pragma once

#include "analysis/histogram/histogram.h"

struct sampled_offset {
	uint64_t offset; /* in the binary */
	uint32_t event; /* its place among the profile's events */
	struct tally counts;
};

struct sampled_function {
	struct binary *binary;
	const struct symbol *symbol;
	size_t event_count;
	struct tally *totals; /* by event */
	VECTOR(struct sampled_offset) offsets; /* by offset and event, once it is finished */
};

/* For counts that come from elsewhere than a ledger: create, add, finish. */
struct sampled_function *sampled_function_create(struct binary *binary, const struct symbol *symbol,
						 size_t event_count);
void sampled_function_add(struct sampled_function *function, struct sampled_offset sampled);
void sampled_function_finish(struct sampled_function *function);
void sampled_function_destroy(struct sampled_function *function);

static inline const char *sampled_function_name(const struct sampled_function *function)
{
	return symbol_name(function->binary, function->symbol);
}

struct code_profile {
	size_t event_count;
	struct tally *totals; /* by event: all samples, also those that were left out */
	VECTOR(struct sampled_function *) functions; /* the hottest first, by the events in turn */

	struct hash_table by_symbol; /* private */
};

/*
 * Takes the samples that the ledger's filters and the zoom keep and that have a symbol. `events`
 * are indexes in the recording. Of `zoom`, which may be NULL, only the thread and the process count.
 */
struct code_profile *code_profile_create(const struct profile *snapshot, const uint32_t *events,
					 size_t event_count, const struct histogram_zoom *zoom);
void code_profile_destroy(struct code_profile *profile);

/* NULL if no sample fell in it. */
const struct sampled_function *code_profile_find(const struct code_profile *profile,
						 const struct symbol *symbol);

/* What a percentage is taken of. Zeroed, it is the function's period. */
struct share_base {
	bool is_global; /* of the whole profile */
	bool counts_samples;
};

static inline double share_of(struct tally part, struct tally whole, struct share_base base)
{
	return base.counts_samples ? percent_of(part.samples, whole.samples) :
				     percent_of(part.weight, whole.weight);
}
