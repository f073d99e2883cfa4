/* Runs call frame instructions (DWARF 5, section 6.4.2) and reduces the row reached to a rule. */
#include <dwarf.h>

#include "unwind/cfi.h"

enum { MOST_REMEMBERED_ROWS = 16 };

struct row {
	struct recovery cfa;
	struct recovery registers[UNWIND_REGISTER_LIMIT];
};

struct program {
	const struct cfi_function *function;
	const struct architecture *architecture;
	struct dwarf_reader reader;
	uint64_t location;
	struct row row, initial;
	unsigned remembered_count;
	struct row remembered[MOST_REMEMBERED_ROWS];
};

static struct recovery make_recovery(struct program *program, enum recovery_kind kind, uint64_t detail,
				     int64_t value)
{
	if (detail > UINT16_MAX || value != (int32_t)value)
		program->reader.failed = true;
	return (struct recovery){ 0, kind, (uint16_t)detail, (int32_t)value };
}

static uint64_t register_of(const struct program *program, uint64_t column)
{
	return program->architecture->register_of_column ? program->architecture->register_of_column(column) :
							   column;
}

static int64_t read_factored(struct program *program, bool is_signed)
{
	uint64_t value =
		is_signed ? (uint64_t)dwarf_read_sleb(&program->reader) : dwarf_read_uleb(&program->reader);

	return (int64_t)(value * (uint64_t)program->function->common.data_factor);
}

static struct recovery read_expression(struct program *program, enum recovery_kind kind)
{
	uint64_t size = dwarf_read_uleb(&program->reader);
	struct dwarf_reader bytes = dwarf_read_part(&program->reader, size);

	return make_recovery(program, kind, size, bytes.cursor.position - program->function->section);
}

/* Reads the operands that follow the register's number. */
static struct recovery read_recovery(struct program *program, uint8_t opcode, uint64_t number)
{
	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return make_recovery(program, RECOVER_AT_CFA, 0,
				     read_factored(program, opcode == DW_CFA_offset_extended_sf));
	case DW_CFA_GNU_negative_offset_extended:
		return make_recovery(program, RECOVER_AT_CFA, 0,
				     (int64_t)(0 - (uint64_t)read_factored(program, false)));
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return make_recovery(program, RECOVER_FROM_CFA, 0,
				     read_factored(program, opcode == DW_CFA_val_offset_sf));
	case DW_CFA_register:
		return make_recovery(program, RECOVER_FROM_REGISTER,
				     register_of(program, dwarf_read_uleb(&program->reader)), 0);
	case DW_CFA_expression:
		return read_expression(program, RECOVER_AT_EXPRESSION);
	case DW_CFA_val_expression:
		return read_expression(program, RECOVER_FROM_EXPRESSION);
	case DW_CFA_restore_extended:
		return program->initial.registers[number < UNWIND_REGISTER_LIMIT ? number : 0];
	case DW_CFA_undefined:
		return (struct recovery){ .kind = RECOVER_UNDEFINED };
	case DW_CFA_same_value:
		return (struct recovery){ .kind = RECOVER_UNCHANGED };
	default:
		program->reader.failed = true;
		return (struct recovery){ 0 };
	}
}

static void change_register(struct program *program, uint8_t opcode, uint64_t column)
{
	uint64_t number = register_of(program, column);
	struct recovery recovery = read_recovery(program, opcode, number);

	if (number < UNWIND_REGISTER_LIMIT)
		program->row.registers[number] = recovery;
}

static void change_cfa(struct program *program, uint8_t opcode)
{
	struct recovery *cfa = &program->row.cfa;
	uint64_t number = cfa->detail;
	int64_t offset = cfa->value;
	bool sets_both = opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf;

	if (!sets_both && cfa->kind == RECOVER_FROM_EXPRESSION) {
		program->reader.failed = true;
		return;
	}
	if (sets_both || opcode == DW_CFA_def_cfa_register)
		number = dwarf_read_uleb(&program->reader);
	if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
		offset = read_factored(program, true);
	else if (opcode != DW_CFA_def_cfa_register)
		offset = (int64_t)dwarf_read_uleb(&program->reader);
	*cfa = make_recovery(program, RECOVER_FROM_REGISTER, number, offset);
}

static void advance(struct program *program, uint64_t steps)
{
	program->location += steps * program->function->common.code_factor;
}

static void run_extended(struct program *program, uint8_t opcode)
{
	struct dwarf_reader *reader = &program->reader;

	switch (opcode) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: /* the walk strips a signature whether there is one or not */
	case DW_CFA_AARCH64_negate_ra_state - 1: /* the same "with_pc" */
		break;
	case DW_CFA_GNU_args_size:
		dwarf_read_uleb(reader);
		break;
	case DW_CFA_set_loc:
		program->location = dwarf_read_pointer(reader, program->function->common.pointer_encoding);
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(program, dwarf_read_unsigned(reader, 1U << (opcode - DW_CFA_advance_loc1)));
		break;
	case DW_CFA_remember_state:
		reader->failed = program->remembered_count == MOST_REMEMBERED_ROWS;
		if (!reader->failed)
			program->remembered[program->remembered_count++] = program->row;
		break;
	case DW_CFA_restore_state:
		reader->failed = program->remembered_count == 0;
		if (!reader->failed)
			program->row = program->remembered[--program->remembered_count];
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		change_cfa(program, opcode);
		break;
	case DW_CFA_def_cfa_expression:
		program->row.cfa = read_expression(program, RECOVER_FROM_EXPRESSION);
		break;
	default:
		change_register(program, opcode, dwarf_read_uleb(reader));
	}
}

static bool run(struct program *program, struct dwarf_reader instructions, uint64_t address)
{
	program->reader = instructions;
	while (dwarf_reader_has_more(&program->reader) && program->location <= address) {
		uint8_t opcode = *program->reader.cursor.position++, operand = opcode & 0x3f;

		if ((opcode & 0xc0) == DW_CFA_advance_loc)
			advance(program, operand);
		else if ((opcode & 0xc0) == DW_CFA_offset)
			change_register(program, DW_CFA_offset_extended, operand);
		else if ((opcode & 0xc0) == DW_CFA_restore)
			change_register(program, DW_CFA_restore_extended, operand);
		else
			run_extended(program, opcode);
	}
	return !program->reader.failed;
}

bool cfi_function_rule(const struct cfi_function *function, const struct architecture *architecture,
		       uint64_t address, struct unwind_rule *out)
{
	const struct cfi_common *common = &function->common;
	struct program program;

	memset(&program, 0, offsetof(struct program, remembered));
	program.function = function;
	program.location = function->start;
	program.architecture = architecture;
	uint64_t return_register = register_of(&program, common->return_register);

	if (return_register >= UNWIND_REGISTER_LIMIT || !run(&program, common->instructions, address))
		return false;
	program.initial = program.row;
	if (!run(&program, function->instructions, address))
		return false;

	unwind_rule_init(out, 0, 0, return_register);
	out->is_at_end = address + 1 == function->end;
	if (program.row.registers[return_register].kind == RECOVER_UNDEFINED) {
		out->kind = RULE_OUTERMOST;
		return true;
	}
	out->expressions = function->section;
	out->is_signal_frame = common->is_signal_frame;
	out->cfa = program.row.cfa;
	for (unsigned number = 0; number < UNWIND_REGISTER_LIMIT; number++) {
		struct recovery recovery = program.row.registers[number];

		recovery.number = number;
		if (recovery.kind == RECOVER_UNCHANGED)
			continue;
		out->only_loads &= recovery.kind == RECOVER_AT_CFA;
		out->recoveries[out->count++] = recovery;
	}
	return out->cfa.kind != RECOVER_UNCHANGED;
}
