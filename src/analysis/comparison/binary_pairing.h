/* Finds binaries that two runs have under different names, by the functions that were sampled in them. */
#pragma once

#include "base/string_pool.h"

enum { THREAD_NAME_LENGTH = 15 };

/* A binary that is to appear under another's name. */
struct binary_alias {
	const char *name, *shown_name;
	char shown_comm[THREAD_NAME_LENGTH + 1]; /* the shown name, cut as a thread's is */
};

struct binary_aliases {
	struct binary_alias *items;
	size_t count, capacity;
};

/* Each returns the name to show, which is `name` if there is no alias. `aliases` may be NULL. */
const char *binary_aliases_apply(const struct binary_aliases *aliases, const char *name);
/* For a thread that is named after its program. */
const char *binary_aliases_apply_to_thread(const struct binary_aliases *aliases, const char *comm);

/* The functions that one run sampled. A zeroed one is empty. */
struct sampled_code {
	struct string_pool binaries, functions;
	VECTOR(struct hash_table) weights; /* by binary, then by function: a uint64_t */
};

/* `function` may be NULL. Copies the names. */
void sampled_code_add(struct sampled_code *code, const char *binary, const char *function, uint64_t weight);
void sampled_code_deinit(struct sampled_code *code);

#define AUTO_SAMPLED_CODE CLEANUP(sampled_code_deinit) struct sampled_code

/*
 * Gives a binary that only `after` has the name of one that only `before` has, if at least half of
 * one's functions, by number or by weight, are also the other's. The names live as long as the two.
 */
void binary_aliases_find(struct binary_aliases *aliases, const struct sampled_code *before,
			 const struct sampled_code *after);
