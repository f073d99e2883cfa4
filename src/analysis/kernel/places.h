/* Names for the kernel addresses that tracepoints hold: call sites, work functions and locks. */
#pragma once

#include "base/notes.h"
#include "replay/thread_view.h"

struct kernel_place {
	uint64_t address;
	const char *name; /* or NULL; it lives as long as the replay */
	uint64_t offset; /* from the symbol's start */
};

/* If the kernel has no symbols, both add a note that says why. */
struct kernel_place kernel_function_at(const struct thread_view *thread, uint64_t address,
				       struct notes *notes);
struct kernel_place kernel_variable_at(const struct thread_view *thread, uint64_t address,
				       struct notes *notes);

/* Whether its name, without leading underscores, begins with one of a list that ends with NULL. */
bool kernel_place_is_among(const struct kernel_place *place, const char *const *prefixes);
