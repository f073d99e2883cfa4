/*
 * Runs the code on symbols instead of numbers: each register is known in terms of those at the start of
 * the trace, or not at all. A frame has one shape at an instruction however that was reached, so any one
 * path tells it: from the function's entry to the instruction, or from there to a return.
 */
#include "unwind/riscv_trace.h"

#include <endian.h>

#include "base/hash_table.h"
#include "base/vector.h"

enum {
	MOST_INSTRUCTIONS = 20000, /* in one trace */
	MOST_STORES = 4,
	MOST_BYTES_TO_PROLOGUE = 16384,
	MOST_PROLOGUES = 3,
	MOST_CONSTANT_BYTES = 8,
	BLOCK_SIZE = 2048,
};

/* A constant is a sum with register 0. */
struct value {
	enum { VALUE_UNKNOWN, VALUE_SUM, VALUE_STORED_AT_SUM } kind;
	uint8_t base;
	uint64_t offset;
};

struct path {
	uint64_t place;
	struct value registers[32];
	/* Of the return address and the frame pointer only. */
	struct {
		struct value address, value;
	} stores[MOST_STORES];
	unsigned store_count;
};

struct code {
	struct binary *binary;
	uint64_t block_start;
	size_t block_size;
	uint8_t block[BLOCK_SIZE];
};

struct trace {
	struct code *code;
	uint64_t goal; /* an offset as for riscv_trace_rule, or 0 for a return */
	uint64_t start, end; /* of the function, as far as they are known */
	bool guesses_tables; /* the goal is taken to be where a jump through a table leads */
	unsigned budget;
	/* A call may never return, and then anything follows it. So paths with fewer calls go first. */
	VECTOR(struct path) waiting, after_calls;
	struct hash_table seen;
};

enum outcome { GOES_ON, CALLS, RETURNS, JUMPS_BY_TABLE, DEAD_END };

static bool fetch(struct code *code, uint64_t place, struct riscv_instruction *out)
{
	if (code->block_size < 4 || place - code->block_start > code->block_size - 4) {
		code->block_start = place - place % (BLOCK_SIZE / 2);
		code->block_size = BLOCK_SIZE;
		while (code->block_size &&
		       !binary_read(code->binary, code->block_start, code->block_size, code->block))
			code->block_size -= MINIMUM(code->block_size, BLOCK_SIZE / 16);
		if (place - code->block_start + 4 > code->block_size)
			return false;
	}
	*out = riscv_decode(le32toh(load_u32(code->block + (place - code->block_start))));
	return true;
}

static struct value sum(uint8_t base, uint64_t offset)
{
	return (struct value){ VALUE_SUM, base, offset };
}

static bool is_sum_with(struct value value, uint8_t base)
{
	return value.kind == VALUE_SUM && value.base == base;
}

static bool is_same(struct value a, struct value b)
{
	return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static struct value add(struct value a, struct value b)
{
	if (a.kind != VALUE_SUM || b.kind != VALUE_SUM || (a.base && b.base))
		return (struct value){ 0 };
	return sum(a.base | b.base, a.offset + b.offset);
}

static struct value load(const struct path *path, struct value address)
{
	if (address.kind != VALUE_SUM)
		return (struct value){ 0 };
	for (unsigned i = path->store_count; i--;)
		if (is_same(path->stores[i].address, address))
			return path->stores[i].value;
	address.kind = VALUE_STORED_AT_SUM;
	return address;
}

static void store(struct path *path, struct value address, unsigned source)
{
	if ((source != RISCV_RA && source != RISCV_FP) || address.kind != VALUE_SUM ||
	    path->store_count == MOST_STORES)
		return;
	path->stores[path->store_count].address = address;
	path->stores[path->store_count++].value = path->registers[source];
}

static void forget_what_a_call_changes(struct path *path)
{
	const uint32_t kept = 0x0ffc031d; /* zero, sp, gp, tp and s0 to s11 */

	for (unsigned number = 0; number < COUNT_OF(path->registers); number++)
		if (!(kept >> number & 1))
			path->registers[number] = (struct value){ 0 };
}

/* The path is at the next instruction already. */
static enum outcome jump(struct path *path, struct riscv_instruction instruction, struct value to)
{
	if (instruction.target == RISCV_RA) {
		forget_what_a_call_changes(path);
		return CALLS;
	}
	/* With a link in t0 it is a routine that saves registers, which comes back through that. */
	if (is_sum_with(to, 0)) {
		if (instruction.target)
			path->registers[instruction.target] = sum(0, path->place);
		path->place = to.offset;
		return GOES_ON;
	}
	/* A PLT entry links in t1. Other jumps are through a table, unless the return address is back. */
	bool leaves = instruction.first == RISCV_RA || instruction.target == RISCV_T1 ||
		      path->registers[RISCV_RA].kind == VALUE_STORED_AT_SUM;

	return leaves ? RETURNS : JUMPS_BY_TABLE;
}

static enum outcome execute(struct trace *trace, struct path *path, struct riscv_instruction instruction)
{
	struct value constant = sum(0, (uint64_t)(int64_t)instruction.immediate), result = { 0 };
	struct value first = add(path->registers[instruction.first], constant);
	struct value second = path->registers[instruction.second];
	struct value from_pc = add(sum(0, path->place), constant);

	path->place += instruction.size;
	switch (instruction.operation) {
	case RISCV_ADD:
		result = add(first, second);
		break;
	case RISCV_SUBTRACT:
		result = is_sum_with(second, 0) ? add(first, sum(0, 0 - second.offset)) : result;
		break;
	case RISCV_SHIFT:
		result = is_sum_with(second, 0) ? sum(0, second.offset << instruction.immediate) : result;
		break;
	case RISCV_ADD_TO_PC:
		result = from_pc;
		break;
	case RISCV_LOAD:
		result = load(path, first);
		break;
	case RISCV_STORE:
		/* This is the prologue of the function after a call that never returns. */
		if (instruction.second == RISCV_RA && second.kind == VALUE_UNKNOWN)
			return DEAD_END;
		store(path, first, instruction.second);
		break;
	case RISCV_BRANCH:
		VECTOR_PUSH(&trace->waiting, *path);
		VECTOR_LAST(&trace->waiting).place = from_pc.offset;
		break;
	case RISCV_JUMP:
	case RISCV_JUMP_TO_REGISTER:
		return jump(path, instruction, instruction.operation == RISCV_JUMP ? from_pc : first);
	case RISCV_TRAP:
		return DEAD_END;
	case RISCV_OTHER:
		break;
	}
	if (instruction.target)
		path->registers[instruction.target] = result;
	return GOES_ON;
}

static bool fits_rule(uint64_t offset)
{
	return (int64_t)offset == (int32_t)offset;
}

/* Whether the frame still holds the register's value from the entry, and where. */
static bool find_saved(const struct path *path, unsigned number, int32_t *cfa_offset)
{
	struct value top = path->registers[RISCV_SP];

	for (unsigned i = 0; i < path->store_count; i++) {
		struct value address = path->stores[i].address;

		*cfa_offset = (int32_t)address.offset;
		if (is_same(path->stores[i].value, sum(number, 0)) && is_sum_with(address, RISCV_SP) &&
		    (!is_sum_with(top, RISCV_SP) || (int64_t)address.offset >= (int64_t)top.offset))
			return true;
	}
	return false;
}

/* For a path from the entry, where the stack pointer was the CFA. */
static bool rule_at_goal(const struct path *path, struct unwind_rule *out)
{
	const struct value *registers = path->registers;
	bool by_frame_pointer =
		is_same(registers[RISCV_FP], sum(RISCV_SP, 0)) || !is_sum_with(registers[RISCV_SP], RISCV_SP);
	unsigned base = by_frame_pointer ? RISCV_FP : RISCV_SP;
	int32_t offset;

	if (!is_sum_with(registers[base], RISCV_SP) || !fits_rule(0 - registers[base].offset))
		return false;
	unwind_rule_init(out, base, (int32_t)(0 - registers[base].offset), RISCV_RA);
	if (find_saved(path, RISCV_RA, &offset))
		unwind_rule_add_saved(out, RISCV_RA, offset);
	else if (!is_same(registers[RISCV_RA], sum(RISCV_RA, 0)))
		return false;
	if (find_saved(path, RISCV_FP, &offset))
		unwind_rule_add_saved(out, RISCV_FP, offset);
	return true;
}

/* For a path to a return, where the stack pointer is the CFA. */
static bool rule_at_return(const struct path *path, struct unwind_rule *out)
{
	static const uint8_t wanted[] = { RISCV_RA, RISCV_FP };
	struct value cfa = path->registers[RISCV_SP];

	if ((!is_sum_with(cfa, RISCV_SP) && !is_sum_with(cfa, RISCV_FP)) || !fits_rule(cfa.offset))
		return false;
	unwind_rule_init(out, cfa.base, (int32_t)cfa.offset, RISCV_RA);
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		struct value value = path->registers[wanted[i]];

		if (value.kind == VALUE_STORED_AT_SUM && value.base == cfa.base)
			unwind_rule_add_saved(out, wanted[i], (int32_t)(value.offset - cfa.offset));
		else if (!is_same(value, sum(wanted[i], 0)))
			return false;
	}
	return true;
}

/* What follows a call that never returns is reached without a return address, and perhaps again with one. */
static bool is_new(struct trace *trace, const struct path *path)
{
	uint64_t key = path->place << 1 | (path->registers[RISCV_RA].kind == VALUE_UNKNOWN);

	if (hash_table_get(&trace->seen, key))
		return false;
	hash_table_add(&trace->seen, key, trace);
	return true;
}

static bool is_within_function(const struct trace *trace, const struct path *path)
{
	return (path->place >= trace->start && path->place < trace->end) ||
	       is_sum_with(path->registers[RISCV_T0], 0);
}

static bool follow(struct trace *trace, struct path *path, struct unwind_rule *out)
{
	struct riscv_instruction instruction;

	while (trace->budget && is_within_function(trace, path) && is_new(trace, path) &&
	       fetch(trace->code, path->place, &instruction)) {
		trace->budget--;
		if (trace->goal && trace->goal - path->place < instruction.size)
			return rule_at_goal(path, out);
		enum outcome outcome = execute(trace, path, instruction);

		/* One of a table's cases follows the jump. After a tail call, a function with the same return does. */
		if (outcome == CALLS || (outcome == JUMPS_BY_TABLE && !trace->goal))
			VECTOR_PUSH(&trace->after_calls, *path);
		if (outcome == JUMPS_BY_TABLE && trace->guesses_tables)
			return rule_at_goal(path, out) && out->count;
		if (outcome != GOES_ON)
			return outcome == RETURNS && !trace->goal && rule_at_return(path, out);
	}
	return false;
}

static bool run(struct trace trace, uint64_t from, struct unwind_rule *out)
{
	struct path path = { .place = from + from % 2 };
	bool is_found = false;

	for (unsigned number = 0; number < COUNT_OF(path.registers); number++)
		path.registers[number] = sum(number, 0);
	if (from % 2)
		forget_what_a_call_changes(&path);
	trace.budget = MOST_INSTRUCTIONS;
	VECTOR_PUSH(&trace.after_calls, path);
	for (size_t next = 0; !is_found && (trace.waiting.count || next < trace.after_calls.count);) {
		path = trace.waiting.count ? trace.waiting.items[--trace.waiting.count] :
					     trace.after_calls.items[next++];
		is_found = follow(&trace, &path, out);
	}
	VECTOR_DEINIT(&trace.waiting);
	VECTOR_DEINIT(&trace.after_calls);
	hash_table_deinit(&trace.seen);
	return is_found;
}

static bool only_makes_constant(struct code *code, uint64_t place, uint64_t end)
{
	struct riscv_instruction instruction;

	for (; place < end && fetch(code, place, &instruction); place += instruction.size)
		if (instruction.operation != RISCV_ADD || instruction.second ||
		    instruction.target == RISCV_RA || instruction.target == RISCV_SP ||
		    instruction.target == RISCV_FP)
			return false;
	return place == end;
}

/* The size of a large frame is put in a register just before it is used, so the trace may have to start there. */
static bool run_to_return(struct code *code, uint64_t offset, struct unwind_rule *out)
{
	for (uint64_t back = 0; back <= MINIMUM(offset, (uint64_t)MOST_CONSTANT_BYTES); back += 2)
		if (only_makes_constant(code, offset - back, offset) &&
		    run((struct trace){ code, .end = UINT64_MAX }, offset - back, out))
			return true;
	return false;
}

/* For a function that has no symbol. At a call, only a trace that saves the return address is trusted. */
static bool run_from_prologue(struct code *code, uint64_t offset, struct unwind_rule *out)
{
	struct riscv_instruction instruction;
	unsigned tried = 0;
	int32_t saved;

	for (uint64_t place = offset & ~UINT64_C(1);
	     offset - place < MOST_BYTES_TO_PROLOGUE && tried < MOST_PROLOGUES &&
	     fetch(code, place, &instruction);
	     place -= 2) {
		if (instruction.operation != RISCV_ADD || instruction.target != RISCV_SP ||
		    instruction.first != RISCV_SP || instruction.immediate >= 0)
			continue;
		tried++;
		if (run((struct trace){ code, offset, place, offset + MOST_BYTES_TO_PROLOGUE, true }, place,
			out) &&
		    (offset % 2 == 0 || unwind_rule_saves(out, RISCV_RA, &saved)))
			return true;
	}
	return false;
}

bool riscv_trace_rule(struct binary *binary, uint64_t offset, struct unwind_rule *out)
{
	const struct symbol *function = binary_find_symbol(binary, offset);
	struct code code = { binary };
	/* A function's cold part is entered with its frame in place. */
	bool has_entry = function && !strstr(function->raw_name, ".cold");

	if (has_entry &&
	    run((struct trace){ &code, offset, function->start, function->end }, function->start, out))
		return true;
	if (run_to_return(&code, offset, out))
		return true;
	return has_entry ? run((struct trace){ &code, offset, function->start, function->end, true },
			       function->start, out) :
			   run_from_prologue(&code, offset, out);
}
