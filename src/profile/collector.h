/* Filling a ledger from a recording. */
#pragma once

#include "profile/ledger.h"
#include "replay/consumer.h"

struct sample_collector {
	struct ledger *ledger;

	/* Optional: gets each sample in order, with its row. Only the row's key and number may be read yet. */
	struct error *(*receive)(void *context, const struct item *item, const struct profile_row *row,
				 uint64_t weight);
	void *context;

	/* Private. */
	VECTOR(uint32_t) events; /* the ledger's, by the recording's */
	bool has_waits, has_tracepoints;
	size_t received; /* rows of the current batch */
};

/* Adds the recording's events to the ledger. Beyond GRAIN_NAME they keep their indexes. */
void sample_collector_init(struct sample_collector *collector, struct ledger *ledger,
			   const struct recording *recording);
void sample_collector_deinit(struct sample_collector *collector);
#define AUTO_SAMPLE_COLLECTOR CLEANUP(sample_collector_deinit) struct sample_collector

struct consumer sample_collector_consumer(struct sample_collector *collector);
