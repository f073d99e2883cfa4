/* Where a value is while a probe fires, and the kernel's notation for fetching it. */
#pragma once

#include "probe/target.h"

enum term_kind {
	TERM_FETCHED, /* `base`, which is a register or another fetch, plus `number` */
	TERM_ADDRESS, /* an address in the target's file, which moves at run time */
	TERM_CONSTANT,
};

struct value_place {
	enum term_kind kind;
	const char *base;
	uint64_t number;
	bool is_in_memory; /* the term is the value's address, and not the value */
	bool is_in_user_memory; /* for a probe in the kernel */
};

/* One column of a probe's event. Its strings live as long as the target. */
struct probe_argument {
	const char *name, *fetch;
	const char *type; /* or NULL for the kernel's default */
};

struct probe_arguments {
	struct probe_argument *items;
	size_t count, capacity;
};

struct value_place value_in_register(struct probe_target *target, const char *name);

/* Such as "%di" or "-20(%bp)", for a probe at `site`. NULL if the kernel has no way to get it. */
const char *value_place_fetch(struct probe_target *target, uint64_t site, const struct value_place *place);

/* Moves on to the memory that the value points at. */
MUST_USE bool value_place_follow(struct probe_target *target, uint64_t site, struct value_place *place);
