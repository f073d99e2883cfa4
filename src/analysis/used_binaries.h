/* The binaries in which a sample fell. A zeroed set is empty. */
#pragma once

#include "base/hash_table.h"
#include "replay/consumer.h"
#include "symbols/archive/manifest.h"

struct used_binaries {
	/* Also count callers and branches, and open all debug files that their addresses need. */
	bool with_stacks;
	struct hash_table by_number;
};

struct consumer used_binaries_consumer(struct used_binaries *used);
bool used_binaries_contain(const struct used_binaries *used, const struct binary *binary);

/* Adds what another machine needs to name them, and a note for each that is not at hand. */
void used_binaries_list_files(const struct used_binaries *used, struct binary_store *store,
			      struct manifest *manifest);
void used_binaries_deinit(struct used_binaries *used);
