/* Gathers samples into the columns of process_batch. Ids are given in sample order, so they never depend on --jobs. */
#pragma once

#include "replay/consumer.h"
#include "scripting/places.h"

struct batches;

/* The events must outlive the result. */
struct batches *batches_create(const struct script_event *events, size_t event_count);
void batches_destroy(struct batches *batches);

/* Uses the memo of the item's stack. Returns whether the batch is now full. */
bool batches_add(struct batches *batches, struct places *places, const struct item *item);

/* Hands over what was gathered, if anything was, and starts the next batch. */
MUST_USE struct error *batches_deliver(struct batches *batches, const struct script_language *language,
				       void *interpreter);
