#include "probe/dwarf/variables.h"

struct variable *variables_named(const struct variables *variables, const char *name)
{
	VECTOR_FOR_EACH (variable, variables)
		if (text_equal(variable->name, name))
			return variable;
	return NULL;
}

static void add(struct variables *variables, Dwarf_Die *die, bool is_global)
{
	struct variable variable = { *die, dwarf_diename(die), dwarf_tag(die) == DW_TAG_formal_parameter,
				     is_global };

	if (!variable.name || (!variable.is_parameter && dwarf_tag(die) != DW_TAG_variable))
		return;
	struct variable *earlier = variables_named(variables, variable.name);

	/* An inner block hides an outer one, and a global's definition follows its declaration. */
	if (!earlier)
		VECTOR_PUSH(variables, variable);
	else if (!is_global || (earlier->is_global && !dwarf_hasattr(&earlier->die, DW_AT_location)))
		*earlier = variable;
}

static void add_scope(struct variables *variables, Dwarf_Die *scope, uint64_t address, bool is_global,
		      unsigned depth)
{
	if (depth == DWARF_MOST_DEPTH)
		return;
	DWARF_FOR_EACH_CHILD (child, scope)
		add(variables, &child, is_global);
	DWARF_FOR_EACH_CHILD (child, scope)
		if (dwarf_tag(&child) == DW_TAG_namespace ||
		    (dwarf_tag(&child) == DW_TAG_lexical_block && dwarf_haspc(&child, address) > 0))
			add_scope(variables, &child, address, is_global, depth + 1);
}

/* The static variables of an inlined function are listed only with the function that it is a copy of. */
static void add_statics(struct variables *variables, Dwarf_Die *origin)
{
	DWARF_FOR_EACH_CHILD (child, origin)
		if (dwarf_diename(&child) && !variables_named(variables, dwarf_diename(&child)))
			add(variables, &child, false);
}

void variables_find(struct variables *variables, struct probe_site *site, bool with_globals)
{
	Dwarf_Die *function = &site->instance.die, origin, unit;
	Dwarf_Attribute attribute;
	bool has_origin = dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &origin);

	add_scope(variables, function, site->address, false, 0);
	if (has_origin)
		add_statics(variables, &origin);
	if (!with_globals)
		return;
	if (dwarf_diecu(function, &unit, NULL, NULL))
		add_scope(variables, &unit, site->address, true, 0);
	/* After link-time optimisation, the source file's unit is another one. */
	if (has_origin && origin.cu != function->cu && dwarf_diecu(&origin, &unit, NULL, NULL))
		add_scope(variables, &unit, site->address, true, 0);
}

void variables_add_exported(struct variables *variables, struct probe_target *target, const char *name)
{
	if (!probe_target_symbol_named(target, name))
		return;
	for (struct unit_walk walk = { 0 }; unit_walk_next(&walk, target);) {
		DWARF_FOR_EACH_CHILD (child, &walk.unit) {
			if (dwarf_tag(&child) == DW_TAG_variable &&
			    text_equal(dwarf_diename(&child) ?: "", name) &&
			    dwarf_hasattr_integrate(&child, DW_AT_external)) {
				add(variables, &child, true);
				return;
			}
		}
	}
}

bool variable_is_available(struct probe_target *target, struct probe_site *site, struct variable *variable)
{
	struct value_place place;
	enum location_result result = location_find(target, site, &variable->die, 0, &place);

	return result == LOCATION_AFTER_PROLOGUE ||
	       (result == LOCATION_FOUND && value_place_fetch(target, site->address, &place));
}

struct range_text {
	const struct probe_symbol *function;
	Dwarf_Addr bias;
	struct buffer *out;
};

/* A part that the compiler has moved out of the function cannot be named by an offset in it. */
static void add_range(const struct range_text *text, Dwarf_Addr start, Dwarf_Addr end)
{
	uint64_t offset = start + text->bias - text->function->address;

	if (start < end && offset < text->function->size)
		buffer_printf(text->out, "%s%llu-%llu", text->out->size ? "," : "",
			      (unsigned long long)offset, (unsigned long long)(offset + end - start));
}

static void add_scope_ranges(const struct range_text *text, Dwarf_Die *variable)
{
	AUTO_FREE Dwarf_Die *scopes = NULL;
	Dwarf_Addr base, start, end;

	if (dwarf_getscopes_die(variable, &scopes) > 1)
		for (ptrdiff_t next = 0; (next = dwarf_ranges(&scopes[1], next, &base, &start, &end)) > 0;)
			add_range(text, start, end);
}

void variable_add_ranges(struct probe_target *target, const struct probe_site *site,
			 struct variable *variable, struct buffer *out)
{
	AUTO_BUFFER list = { 0 };
	struct range_text text = { probe_target_symbol_at(target, site->address), 0, &list };
	Dwarf_Attribute location;
	Dwarf_Addr base, start, end;
	Dwarf_Op *steps;
	size_t count;

	if (variable->is_global || !text.function || !dwfl_module_getdwarf(target->elf, &text.bias) ||
	    !dwarf_attr(&variable->die, DW_AT_location, &location))
		return;
	for (ptrdiff_t next = 0;
	     (next = dwarf_getlocations(&location, next, &base, &start, &end, &steps, &count)) > 0;) {
		if (end == (Dwarf_Addr)-1)
			add_scope_ranges(&text, &variable->die);
		else
			add_range(&text, start, end);
	}
	if (list.size)
		buffer_printf(out, "%s+[%s]", text.function->name, buffer_string(&list));
}

struct error *variables_check_site(struct probe_target *target, const struct probe_site *site)
{
	TRY(probe_target_need_dwarf(target, "a variable"));
	if (!site->has_instance)
		return error_create("the debug data of %s does not describe %s; compile its source with -g",
				    target->name, site->function);
	if (!target->machine)
		return error_create(
			"variables can be fetched only in x86-64 and arm64 code; name a register instead");
	return NULL;
}
