#include "probe/dwarf/instances.h"

bool unit_walk_next(struct unit_walk *walk, struct probe_target *target)
{
	Dwarf *dwarf = probe_target_dwarf(target);
	uint8_t type;

	while (dwarf && !dwarf_get_units(dwarf, walk->position, &walk->position, NULL, &type, &walk->skeleton,
					 &walk->unit)) {
		if (type == DW_UT_compile)
			walk->unit = walk->skeleton;
		if ((type == DW_UT_compile || type == DW_UT_skeleton) && walk->unit.addr)
			return true;
	}
	return false;
}

bool unit_walk_to(struct unit_walk *walk, struct probe_target *target, uint64_t address)
{
	while (unit_walk_next(walk, target))
		if (dwarf_haspc(&walk->skeleton, address) > 0)
			return true;
	return false;
}

uint64_t entry_number(Dwarf_Die *entry, unsigned attribute, uint64_t otherwise)
{
	Dwarf_Attribute found;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(entry, attribute, &found), &value) ? otherwise : value;
}

/* libdw's own function takes file 0 for none, but in DWARF 5 that is the main file. */
const char *entry_file(Dwarf_Die *entry, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word index;
	Dwarf_Die unit;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr_integrate(entry, attribute, &found), &index) ||
	    !dwarf_cu_die(found.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

const char *entry_linkage_name(Dwarf_Die *entry)
{
	Dwarf_Attribute found;

	return dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_linkage_name, &found) ?:
					dwarf_attr_integrate(entry, DW_AT_MIPS_linkage_name, &found));
}

bool source_paths_agree(const char *a, const char *b)
{
	if (!a || !b)
		return false;
	a += text_starts_with(a, "./") ? 2 : 0;
	b += text_starts_with(b, "./") ? 2 : 0;
	const char *longer = strlen(a) > strlen(b) ? a : b, *shorter = longer == a ? b : a;
	size_t extra = strlen(longer) - strlen(shorter);

	return text_equal(longer + extra, shorter) && (!extra || longer[extra - 1] == '/');
}

static bool find_entry(Dwarf_Die *die, uint64_t *entry)
{
	Dwarf_Addr base, end;

	return !dwarf_entrypc(die, entry) || dwarf_ranges(die, 0, &base, entry, &end) > 0;
}

static void add_children(struct code_instances *instances, struct probe_target *target, Dwarf_Die *parent,
			 Dwarf_Die *outer, unsigned depth)
{
	if (depth == DWARF_MOST_DEPTH)
		return;
	DWARF_FOR_EACH_CHILD (child, parent) {
		int tag = dwarf_tag(&child);
		bool is_inlined = tag == DW_TAG_inlined_subroutine && outer;
		uint64_t entry;

		if (tag == DW_TAG_subprogram || is_inlined) {
			bool has_code = find_entry(&child, &entry) && probe_target_has_code_at(target, entry);
			Dwarf_Die *frame = is_inlined ? outer : &child;

			if (has_code)
				VECTOR_PUSH(instances,
					    (struct code_instance){ child, *frame, entry, is_inlined });
			add_children(instances, target, &child, has_code ? frame : NULL, depth + 1);
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
			   tag == DW_TAG_class_type || (tag == DW_TAG_structure_type && depth)) {
			/* Types are entered for the sake of lambdas and local classes. */
			add_children(instances, target, &child, outer, depth + 1);
		}
	}
}

void code_instances_add(struct code_instances *instances, struct probe_target *target, Dwarf_Die *unit)
{
	add_children(instances, target, unit, NULL, 0);
}

bool code_instance_at(struct probe_target *target, uint64_t address, struct code_instance *out)
{
	AUTO_CODE_INSTANCES instances = { 0 };
	struct unit_walk walk = { 0 };

	if (unit_walk_to(&walk, target, address))
		code_instances_add(&instances, target, &walk.unit);
	VECTOR_FOR_EACH (instance, &instances) {
		if (!instance->is_inlined && dwarf_haspc(&instance->die, address) > 0) {
			*out = *instance;
			return true;
		}
	}
	return false;
}
