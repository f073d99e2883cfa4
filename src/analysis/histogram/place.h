/* Code addresses and stacks as a ledger keeps them: one object for each, which never changes. */
#pragma once

#include "symbols/binary.h"

struct place {
	struct binary *binary; /* NULL if it is not mapped, or came already named */
	const struct symbol *symbol; /* or NULL; for an inlined function, the real one */
	const char *binary_name; /* the short one, or NULL */
	const char *name; /* of the function, or NULL */
	uint64_t offset; /* in the binary */
	uint64_t address; /* at run time; 0 if there is a name, so that processes share their places */
	uint64_t mapping_size;
	uint64_t source_offset; /* for binary_find_source, of whose frames this is number `inline_depth` */
	uint8_t inline_depth;
	uint8_t cpu_mode;
	bool is_inlined;

	bool is_filtered; /* the filters on binaries and symbols leave it out */
	bool is_parent; /* the name matches --parent */
	bool hides_callees; /* the name matches --ignore-callees */

	/* Small numbers for indexing. They depend on the threads' timing: never order by them. */
	uint32_t number;
	uint32_t function; /* shared by the places of one function; a place without a name has its own */
};

struct call_path {
	uint32_t count;
	const struct place *places[]; /* the innermost first */
};
