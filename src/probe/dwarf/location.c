#include "probe/dwarf/location.h"

#include "probe/dwarf/types.h"

/* A frame base may refer to the canonical frame address, and that is all the nesting there is. */
enum { MOST_NESTING = 3 };

struct expression {
	Dwarf_Op *operations;
	size_t count;
	Dwarf_Attribute *attribute; /* that it came from, or NULL */
};

struct evaluation {
	struct probe_target *target;
	struct probe_site *site;
	unsigned nesting;
};

static bool is_at_call(const struct probe_site *site)
{
	return !site->instance.is_inlined && site->address == site->instance.entry;
}

/*
 * An empty range says where a value is between two statements at one address. At a function's entry
 * that is the value which was passed, so it comes first; elsewhere it is the last resort.
 */
static bool choose_expression(const struct probe_site *site, Dwarf_Attribute *attribute,
			      struct expression *out)
{
	struct expression next = { .attribute = attribute };
	Dwarf_Addr base, start, end;
	bool is_found = false;

	for (ptrdiff_t position = 0; (position = dwarf_getlocations(attribute, position, &base, &start, &end,
								    &next.operations, &next.count)) > 0;) {
		if (site->address != start && (site->address < start || site->address >= end))
			continue;
		*out = next;
		is_found = true;
		if (start != end || site->address == site->instance.entry)
			break;
	}
	return is_found && out->count;
}

static bool load_register(const struct evaluation *evaluation, uint64_t number, uint64_t offset,
			  struct value_place *out)
{
	const char *name = probe_machine_register(evaluation->target->machine, number);

	if (name) {
		*out = value_in_register(evaluation->target, name);
		out->number = offset;
	}
	return name;
}

static bool evaluate(struct evaluation evaluation, struct expression expression, struct value_place *out);

static bool load_frame_address(const struct evaluation *evaluation, struct value_place *out)
{
	Dwarf_Addr bias;
	/* Of a module, libdw relocates only the debug sections. */
	bool is_linked = evaluation->target->image->type != ET_REL;
	Dwarf_CFI *tables[] = { is_linked ? dwfl_module_eh_cfi(evaluation->target->elf, &bias) : NULL,
				dwfl_module_dwarf_cfi(evaluation->target->elf, &bias) };

	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		AUTO_FREE Dwarf_Frame *frame = NULL;
		struct expression rule = { 0 };

		if (tables[i] && !dwarf_cfi_addrframe(tables[i], evaluation->site->address, &frame) &&
		    !dwarf_frame_cfa(frame, &rule.operations, &rule.count))
			return evaluate(*evaluation, rule, out);
	}
	return false;
}

static bool load_frame_base(const struct evaluation *evaluation, uint64_t offset, struct value_place *out)
{
	Dwarf_Attribute attribute;
	struct expression base;

	if (!dwarf_attr(&evaluation->site->instance.outer, DW_AT_frame_base, &attribute) ||
	    !choose_expression(evaluation->site, &attribute, &base) || !evaluate(*evaluation, base, out))
		return false;
	out->number += offset;
	return true;
}

/* What a register held when the function was called is known only while nothing has run yet. */
static bool load_entry_value(const struct evaluation *evaluation, struct expression expression,
			     struct value_place *out)
{
	struct expression inner = { 0 };
	Dwarf_Attribute block;

	return is_at_call(evaluation->site) &&
	       !dwarf_getlocation_attr(expression.attribute, expression.operations, &block) &&
	       !dwarf_getlocation(&block, &inner.operations, &inner.count) &&
	       evaluate(*evaluation, inner, out);
}

static bool is_register_name(uint8_t atom)
{
	return (atom >= DW_OP_reg0 && atom <= DW_OP_reg31) || atom == DW_OP_regx;
}

/* Does the first operation, which must give a value. */
static bool load(const struct evaluation *evaluation, struct expression expression, struct value_place *out)
{
	const Dwarf_Op *first = expression.operations;
	uint8_t atom = first->atom;
	Dwarf_Attribute indexed;

	*out = (struct value_place){ TERM_CONSTANT, NULL, first->number };
	if (is_register_name(atom))
		return load_register(
			evaluation, atom == DW_OP_regx ? first->number : (uint64_t)atom - DW_OP_reg0, 0, out);
	if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		return load_register(evaluation, atom - DW_OP_breg0, first->number, out);
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
		out->number = atom - DW_OP_lit0;
		return true;
	}
	switch (atom) {
	case DW_OP_bregx:
		return load_register(evaluation, first->number, first->number2, out);
	case DW_OP_fbreg:
		return load_frame_base(evaluation, first->number, out);
	case DW_OP_call_frame_cfa:
		return load_frame_address(evaluation, out);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return load_entry_value(evaluation, expression, out);
	case DW_OP_addr:
		out->kind = TERM_ADDRESS;
		return true;
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		out->kind = TERM_ADDRESS;
		return !dwarf_getlocation_attr(expression.attribute, first, &indexed) &&
		       !dwarf_formaddr(&indexed, &out->number);
	default:
		return atom >= DW_OP_const1u && atom <= DW_OP_consts;
	}
}

/* Gives the expression's result as a value. The kernel can add a constant and follow a pointer, no more. */
static bool evaluate(struct evaluation evaluation, struct expression expression, struct value_place *out)
{
	if (evaluation.nesting++ == MOST_NESTING || !expression.count || !load(&evaluation, expression, out))
		return false;
	for (size_t i = 1; i < expression.count; i++) {
		const Dwarf_Op *operation = &expression.operations[i];

		if (operation->atom == DW_OP_plus_uconst) {
			out->number += operation->number;
		} else if (operation->atom == DW_OP_deref) {
			out->is_in_memory = true;
			if (!value_place_follow(evaluation.target, evaluation.site->address, out))
				return false;
			out->is_in_memory = false;
		} else if (operation->atom != DW_OP_stack_value && operation->atom != DW_OP_GNU_uninit) {
			return false;
		}
	}
	return true;
}

/* Of a variable that lies in pieces, keeps the piece with the offset, and counts the offset from there. */
static void choose_piece(struct expression *expression, uint64_t *offset)
{
	Dwarf_Op *start = expression->operations, *end = start + expression->count;

	for (Dwarf_Op *next = start; next < end; next++) {
		if (next->atom != DW_OP_piece)
			continue;
		if (*offset < next->number) {
			end = next;
		} else {
			*offset -= next->number;
			start = next + 1;
		}
	}
	expression->operations = start;
	expression->count = (size_t)(end - start);
}

static bool is_in_one_place(Dwarf_Attribute *location)
{
	unsigned form = dwarf_whatform(location);

	return form == DW_FORM_exprloc || form == DW_FORM_block1;
}

/* A copy that the compiler specialised may take other arguments than the source says. */
static bool follows_calling_convention(struct probe_target *target, struct probe_site *site)
{
	const struct probe_symbol *symbol = probe_target_symbol_at(target, site->address);
	Dwarf_Die *function = &site->instance.die, unit, result;
	int language = dwarf_srclang(dwarf_diecu(function, &unit, NULL, NULL));

	return language != DW_LANG_Rust && language != DW_LANG_Go && symbol && !strchr(symbol->name, '.') &&
	       entry_number(function, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal &&
	       (!type_of(function, &result) || type_is_integer(&result) || type_is_floating(&result));
}

/* The register in which a parameter arrives, if the types before it leave no doubt. */
static const char *arrival_register(struct probe_target *target, struct probe_site *site,
				    Dwarf_Die *parameter)
{
	const struct probe_machine *machine = target->machine;
	size_t used = 0;
	Dwarf_Die type;

	if (!follows_calling_convention(target, site))
		return NULL;
	DWARF_FOR_EACH_CHILD (child, &site->instance.die) {
		if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			return NULL;
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		if (!type_of(&child, &type) || used == machine->argument_register_count ||
		    (!type_is_integer(&type) && !type_is_floating(&type)))
			return NULL;
		if (child.addr == parameter->addr)
			return type_is_integer(&type) ?
				       machine->registers[machine->argument_registers[used]] :
				       NULL;
		used += type_is_integer(&type);
	}
	return NULL;
}

/*
 * Unoptimised code gives a parameter one place for the whole function, though only its prologue
 * puts it there. What is above the frame's address was put there by the caller.
 */
static bool is_stored_by_prologue(struct evaluation evaluation, const struct value_place *place)
{
	const struct probe_machine *machine = evaluation.target->machine;
	struct value_place frame;

	if (place->kind != TERM_FETCHED)
		return false;
	if (place->is_in_memory)
		return !load_frame_address(&evaluation, &frame) || frame.kind != TERM_FETCHED ||
		       !text_equal(frame.base, place->base) || (int64_t)place->number < (int64_t)frame.number;
	for (size_t i = 0; i < machine->argument_register_count; i++)
		if (text_equal(place->base + 1, machine->registers[machine->argument_registers[i]]))
			return false;
	return true;
}

/* For a variable without a location: a constant, or a global that another unit defines. */
static enum location_result find_elsewhere(struct probe_target *target, Dwarf_Die *variable, uint64_t offset,
					   struct value_place *out)
{
	const char *name = entry_linkage_name(variable) ?: dwarf_diename(variable);
	const struct probe_symbol *symbol = name && dwarf_hasattr_integrate(variable, DW_AT_external) ?
						    probe_target_symbol_named(target, name) :
						    NULL;
	Dwarf_Attribute constant;

	*out = (struct value_place){ TERM_CONSTANT };
	if (dwarf_attr_integrate(variable, DW_AT_const_value, &constant))
		return offset || dwarf_formudata(&constant, &out->number) ? LOCATION_UNREACHABLE :
									    LOCATION_FOUND;
	if (!symbol)
		return LOCATION_OPTIMISED_OUT;
	*out = (struct value_place){ TERM_ADDRESS, NULL, symbol->address + offset, true };
	return LOCATION_FOUND;
}

enum location_result location_find(struct probe_target *target, struct probe_site *site, Dwarf_Die *variable,
				   uint64_t offset, struct value_place *out)
{
	struct evaluation evaluation = { target, site };
	struct expression expression;
	Dwarf_Attribute location;

	if (!dwarf_attr_integrate(variable, DW_AT_location, &location))
		return find_elsewhere(target, variable, offset, out);
	if (!choose_expression(site, &location, &expression))
		return LOCATION_OPTIMISED_OUT;
	choose_piece(&expression, &offset);
	if (!expression.count)
		return LOCATION_OPTIMISED_OUT;
	if (!evaluate(evaluation, expression, out))
		return LOCATION_UNREACHABLE;
	out->is_in_memory = !is_register_name(expression.operations->atom) &&
			    expression.operations[expression.count - 1].atom != DW_OP_stack_value;
	if (is_at_call(site) && dwarf_tag(variable) == DW_TAG_formal_parameter &&
	    is_in_one_place(&location) && is_stored_by_prologue(evaluation, out)) {
		const char *name = arrival_register(target, site, variable);

		if (!name)
			return LOCATION_AFTER_PROLOGUE;
		*out = value_in_register(target, name);
	}
	out->number += offset;
	return offset && !out->is_in_memory ? LOCATION_UNREACHABLE : LOCATION_FOUND;
}
