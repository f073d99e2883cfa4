/* The parallel stage: decodes, filters and resolves a batch, and hands it to the consumer. */
#pragma once

#include "replay/resolver.h"
#include "replay/sequencer.h"

struct batch {
	uint64_t number, first_item_number;
	struct entries entries;
	VECTOR(struct item) items; /* kept only for a consumer that commits them */
	struct buffer *outputs; /* by consumer */
	struct frame_store *frames;
	struct arena passing_stacks;
	struct error *error; /* from `work`, for after what precedes it is committed */
	enum { BATCH_FREE, BATCH_AT_WORK, BATCH_DONE } state;
};

/* A thread can start on another batch while earlier ones wait for their turn to commit. */
enum { BATCHES_PER_WORKER = 3 };

struct worker {
	const struct consumer *consumer; /* the first */
	VECTOR(void *) states; /* by consumer */
	unsigned needs; /* of them all */
	bool keeps_items;
	bool keeps_frames,
		keeps_stacks; /* until the batch is committed, since its output may point into them */
	const struct filter *filter;
	struct resolver *resolver;
	bool needs_location, takes_repeats;
	struct error *(*only_work)(void *state, struct item *item,
				   struct buffer *output); /* NULL with several consumers */
	struct stack_key keys[PREFETCHED_ENTRIES]; /* of the entries at hand */
	size_t batch_size; /* in records, for the next one */
	struct batch batches[BATCHES_PER_WORKER];
};

/* What a list of consumers asks for together. It has no functions. */
struct consumer consumers_demand(const struct consumer *first);

struct worker *worker_create(const struct consumer *first, const struct replay_options *options,
			     struct quality *quality);
void worker_destroy(struct worker *worker);

void worker_process(struct worker *worker, struct batch *batch);
MUST_USE struct error *batch_commit(struct batch *batch, const struct consumer *consumer);
