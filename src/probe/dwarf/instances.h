/* The copies of functions in the code: each function's own, and those inlined elsewhere. */
#pragma once

#include <dwarf.h>

#include "probe/target.h"

enum { DWARF_MOST_DEPTH = 128 };

#define DWARF_FOR_EACH_CHILD(child, parent)                                                                  \
	for (Dwarf_Die child, *more_##child = dwarf_child(parent, &(child)) ? NULL : &(child); more_##child; \
	     more_##child = dwarf_siblingof(&(child), &(child)) ? NULL : &(child))

struct code_instance {
	Dwarf_Die die;
	Dwarf_Die outer; /* the function that owns the frame; `die` itself unless this is inlined */
	uint64_t entry;
	bool is_inlined;
};

struct code_instances {
	struct code_instance *items;
	size_t count, capacity;
};

static inline void code_instances_deinit(struct code_instances *instances)
{
	VECTOR_DEINIT(instances);
}
#define AUTO_CODE_INSTANCES CLEANUP(code_instances_deinit) struct code_instances

/* A zeroed walk is before the first unit. */
struct unit_walk {
	Dwarf_CU *position;
	Dwarf_Die unit;
	Dwarf_Die skeleton; /* what has the unit's ranges and folder: itself, unless it is split */
};

bool unit_walk_next(struct unit_walk *walk, struct probe_target *target);

/* Moves a zeroed walk to the unit with code at the address. */
bool unit_walk_to(struct unit_walk *walk, struct probe_target *target, uint64_t address);

/* Appends those of one unit, each before the ones that are inlined into it. */
void code_instances_add(struct code_instances *instances, struct probe_target *target, Dwarf_Die *unit);

/* The function, not an inlined one, with code at the address. */
bool code_instance_at(struct probe_target *target, uint64_t address, struct code_instance *out);

/* An attribute of the entry or of what it is a copy of; `otherwise` if there is none. */
uint64_t entry_number(Dwarf_Die *entry, unsigned attribute, uint64_t otherwise);

/* The file that DW_AT_decl_file or DW_AT_call_file names, or NULL. */
const char *entry_file(Dwarf_Die *entry, unsigned attribute);

/* The mangled name, or NULL. */
const char *entry_linkage_name(Dwarf_Die *entry);

/* Whether one path is the other, or its last components. Either may be NULL. */
bool source_paths_agree(const char *a, const char *b);
