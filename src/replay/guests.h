/* The address spaces of virtual machines' kernels. Each is made once, when its process is first seen. */
#pragma once

#include "base/hash_table.h"
#include "perfdata/side_band.h"
#include "replay/address_space.h"
#include "symbols/binary_store.h"

/* A zeroed set is empty. */
struct guests {
	struct hash_table by_pid;
};

/* Takes a recorder's description of a guest's kernel or module. */
void guests_take_mapping(struct guests *guests, const struct mmap_record *mmap);

/* NULL if nothing is known of a guest in that process. The space lives as long as the set. */
const struct address_space *guests_kernel_space(struct guests *guests, int32_t pid,
						struct binary_store *binaries, uint64_t *next_id);

void guests_deinit(struct guests *guests);
