/* inject -B: holds back the mappings of files, and gives each out before the first sample that needs it. */
#pragma once

#include "base/hash_table.h"
#include "perfdata/side_band.h"
#include "replay/consumer.h"

/* A zeroed one is ready. */
struct used_mappings {
	struct hash_table held; /* by binary: a record that mapped it */
	struct hash_table given; /* by pid: what a reader of the copy knows to be mapped */
	uint64_t next_id;
};

/* To be called for each record but samples. Returns true if the copy is to lack it. */
bool used_mappings_hold(struct used_mappings *mappings, const struct item *item);

/* Calls `put` for each mapping that the sample needs and the copy lacks. The item must have its stack. */
void used_mappings_give(struct used_mappings *mappings, const struct item *item,
			void (*put)(void *context, struct mmap_record *record, struct binary *binary),
			void *context);

void used_mappings_deinit(struct used_mappings *mappings);
