/* Which global variable a data address is in. */
#pragma once

#include "replay/thread_view.h"

/* A place in a binary's data, also in the part that has no bytes in the file. A zeroed one is nowhere. */
struct data_place {
	struct binary *binary;
	uint64_t offset;
};

/* For a user address, this takes time in proportion to the process's mappings. */
struct data_place data_place_find(const struct thread_view *thread, uint64_t address);

/* The variable's name and the distance from its start, or NULL. */
const char *data_place_variable(struct data_place place, uint64_t *distance);
