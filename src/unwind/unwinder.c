#include "unwind/unwinder.h"

#include "base/pages.h"
#include "unwind/walk.h"

enum {
	MOST_STUB_WORDS = 3, /* lazy binding pushes two words above the return address */
	LARGEST_SIGNAL_FRAME = 1 << 16,
};

enum { CACHE_LINE = 64, FETCHED_BYTES = 1536 };

enum step { STEP_TAKEN, STEP_FAILED, STEP_LAST };

struct unwinder *unwinder_create(struct unwind_tables *tables, unsigned machine, bool is_foreign_order)
{
	struct unwinder *unwinder = allocate_touched(sizeof(*unwinder));

	unwinder->machine = machine;
	unwinder->swap = is_foreign_order;
	unwinder->cache.tables = tables;
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (unwinder)
		rule_cache_deinit(&unwinder->cache);
	free(unwinder);
}

uint64_t unwinder_register_mask(unsigned machine)
{
	const struct architecture *architecture = architecture_find(machine, PERF_SAMPLE_REGS_ABI_64);
	uint64_t mask = 0;

	for (unsigned i = 0; architecture && i < architecture->register_count; i++)
		mask |= UINT64_C(1) << architecture->sample_registers[i];
	return mask;
}

static struct span expression_of(const struct unwind_rule *rule, struct recovery recovery)
{
	return (struct span){ rule->expressions + recovery.value, recovery.detail };
}

static inline uint64_t add_offset(const struct walk *walk, uint64_t value, int32_t offset)
{
	value += (uint64_t)offset;
	return walk->stack.word_size == 4 ? (uint32_t)value : value;
}

/* After a step along frame pointers on arm64, only the frame's own record tells where it lies. */
static bool find_cfa_by_record(const struct walk *walk, const struct unwind_rule *rule, uint64_t *cfa)
{
	int32_t offset;

	if (!architecture_has_loose_records(walk->architecture) ||
	    rule->cfa.detail != walk->architecture->stack_pointer ||
	    !architecture_frame_record(walk->architecture, rule, &offset) ||
	    !register_set_get(&walk->registers, walk->architecture->frame_pointer, cfa))
		return false;
	*cfa -= (uint64_t)offset;
	return true;
}

static inline bool find_cfa(struct walk *walk, const struct unwind_rule *rule, uint64_t *cfa)
{
	if (UNLIKELY(rule->cfa.kind != RECOVER_FROM_REGISTER))
		return dwarf_expression_evaluate(expression_of(rule, rule->cfa), NULL, &walk->registers,
						 &walk->stack, cfa);
	if (UNLIKELY(!register_set_get(&walk->registers, rule->cfa.detail, cfa)))
		return find_cfa_by_record(walk, rule, cfa);
	*cfa = add_offset(walk, *cfa, rule->cfa.value);
	return true;
}

static inline void load_register(struct walk *walk, unsigned number, uint64_t address)
{
	uint64_t value;

	/*
	 * Compilers do not describe an epilogue's pops: a slot below the stack is back in its register.
	 * On POWER it may as well be a leaf's, and the back chain needs no register.
	 */
	if (UNLIKELY(address < walk->stack.address && walk->stack.address - address < 256) &&
	    number != walk->architecture->program_counter &&
	    walk->architecture->frame_links != LINKS_BACK_CHAIN)
		return;
	if (LIKELY(stack_copy_read(&walk->stack, address, &value)))
		register_set_put(&walk->registers, number, value);
	else
		register_set_forget(&walk->registers, number);
}

/* The same for the rule's recoveries, for as long as they are words of our own kind in the copy. Returns how many are. */
static inline unsigned load_plain_words(struct walk *walk, const struct unwind_rule *rule, uint64_t cfa)
{
	uint64_t known = walk->registers.known, base = cfa - walk->stack.address,
		 limit = walk->plain_word_limit;
	const uint8_t *bytes = walk->stack.bytes.data;
	unsigned done = 0;

	for (unsigned count = rule->count; done < count; done++) {
		struct recovery recovery = rule->recoveries[done];
		uint64_t offset = base + (uint64_t)recovery.value;

		if (UNLIKELY(offset >= limit))
			break;
		walk->registers.values[recovery.number] = load_u64(bytes + offset);
		known |= UINT64_C(1) << recovery.number;
	}
	walk->registers.known = known;
	return done;
}

static inline void start_caller(struct walk *walk, uint64_t cfa)
{
	register_set_forget(&walk->registers, walk->architecture->program_counter);
	register_set_put(&walk->registers, walk->architecture->stack_pointer, cfa);
}

static void recover_in_any_way(struct walk *walk, const struct unwind_rule *rule, uint64_t cfa)
{
	const struct register_set callee = walk->registers;

	start_caller(walk, cfa);
	for (unsigned i = 0; i < rule->count; i++) {
		struct recovery recovery = rule->recoveries[i];
		uint64_t value = cfa;
		bool is_known = recovery.kind != RECOVER_UNDEFINED;

		if (recovery.kind == RECOVER_AT_EXPRESSION || recovery.kind == RECOVER_FROM_EXPRESSION) {
			is_known = dwarf_expression_evaluate(expression_of(rule, recovery), &cfa, &callee,
							     &walk->stack, &value);
		} else {
			if (recovery.kind == RECOVER_FROM_REGISTER)
				is_known = register_set_get(&callee, recovery.detail, &value);
			value = add_offset(walk, value, recovery.value);
		}
		if (!is_known)
			register_set_forget(&walk->registers, recovery.number);
		else if (recovery.kind == RECOVER_AT_CFA || recovery.kind == RECOVER_AT_EXPRESSION)
			load_register(walk, recovery.number, value);
		else
			register_set_put(&walk->registers, recovery.number, value);
	}
}

static inline enum step step_by_rule(struct walk *walk, const struct unwind_rule *rule)
{
	const struct architecture *architecture = walk->architecture;
	struct register_set *registers = &walk->registers;
	uint64_t cfa, address, stack_pointer;

	if (!find_cfa(walk, rule, &cfa))
		return STEP_FAILED;
	if (LIKELY(rule->only_loads)) {
		start_caller(walk, cfa);
		for (unsigned i = load_plain_words(walk, rule, cfa); i < rule->count; i++)
			load_register(walk, rule->recoveries[i].number,
				      cfa + (uint64_t)rule->recoveries[i].value);
	} else {
		recover_in_any_way(walk, rule, cfa);
	}
	if (!register_set_get(registers, rule->return_register, &address) ||
	    !register_set_get(registers, architecture->stack_pointer, &stack_pointer))
		return STEP_FAILED;
	if (!address)
		return STEP_LAST;
	/*
	 * Only a function that has not yet touched the stack shares its caller's stack pointer. On POWER, the C
	 * library also calls the vDSO without a frame.
	 */
	if (UNLIKELY(stack_pointer <= walk->floor) && !rule->is_signal_frame &&
	    (stack_pointer < walk->floor ||
	     (!walk->is_exact &&
	      (architecture->frame_links != LINKS_BACK_CHAIN || address == walk->address))))
		return STEP_FAILED;
	if (!walk_enter(walk, address, rule->is_signal_frame))
		return STEP_FAILED;
	register_set_forget(registers, rule->return_register);
	if (UNLIKELY(rule->is_signal_frame))
		walk->has_left_stack |= stack_pointer - walk->floor > LARGEST_SIGNAL_FRAME;
	walk->floor = stack_pointer;
	return STEP_TAKEN;
}

static enum step step_out_of_stub(struct walk *walk)
{
	const struct architecture *architecture = walk->architecture;
	uint64_t address, position = walk->floor;

	if (architecture->has_link_register) {
		if (!register_set_get(&walk->registers, architecture->return_register, &address) ||
		    !walk_enter(walk, address, false))
			return STEP_FAILED;
		register_set_forget(&walk->registers, architecture->return_register);
		return STEP_TAKEN;
	}
	for (unsigned i = 0; i < MOST_STUB_WORDS && stack_copy_read(&walk->stack, position, &address); i++) {
		position += architecture->word_size;
		if (walk_enter(walk, address, false)) {
			register_set_put(&walk->registers, architecture->stack_pointer,
					 walk->floor = position);
			return STEP_TAKEN;
		}
	}
	return STEP_FAILED;
}

static enum step step_out_of_leaf(struct walk *walk)
{
	const struct architecture *architecture = walk->architecture;
	bool is_in_vdso = walk->code->place.binary && binary_kind(walk->code->place.binary) == BINARY_VDSO;
	uint64_t link, record, next, in_record = 0;

	if (register_set_get(&walk->registers, architecture->frame_pointer, &record))
		walk_read_frame_record(walk, record, &next, &in_record);
	if (!register_set_get(&walk->registers, architecture->return_register, &link) ||
	    !walk_links_to_caller(walk, link, in_record) || step_out_of_stub(walk) != STEP_TAKEN)
		return STEP_FAILED;
	/* Any other leaf may have made room on the stack. On POWER it has room below the stack. */
	if (!is_in_vdso && architecture->frame_links != LINKS_BACK_CHAIN)
		register_set_forget(&walk->registers, architecture->stack_pointer);
	return STEP_TAKEN;
}

static enum step step_by_frame_pointer(struct walk *walk, uint64_t record)
{
	const struct architecture *architecture = walk->architecture;
	uint64_t next, address;

	if (record < walk->floor + (architecture->frame_links == LINKS_BELOW_POINTER) ||
	    record % architecture->word_size || !walk_read_frame_record(walk, record, &next, &address))
		return STEP_FAILED;
	/* On POWER the first frame of a process has a link but no return address. */
	if (!address && (!next || architecture->frame_links == LINKS_BACK_CHAIN) && walk->code &&
	    walk->code->rule.kind != RULE_RECOVER)
		return STEP_LAST;
	if (!walk_enter(walk, address, false))
		return STEP_FAILED;
	if (architecture->frame_links == LINKS_AT_POINTER)
		walk->floor = record + 2 * architecture->word_size;
	else
		walk->floor = architecture->frame_links == LINKS_BACK_CHAIN ? next : record;
	walk->registers.known = 0;
	register_set_put(&walk->registers, architecture->frame_pointer, next);
	if (!architecture_has_loose_records(architecture))
		register_set_put(&walk->registers, architecture->stack_pointer, walk->floor);
	return STEP_TAKEN;
}

static inline enum step step_by_tables(struct walk *walk)
{
	if (UNLIKELY(!walk->code))
		return STEP_FAILED;
	const struct unwind_rule *rule = &walk->code->rule;

	if (walk_is_fiber_root(walk))
		return STEP_LAST;
	if (LIKELY(rule->kind == RULE_RECOVER && (walk->is_exact || !rule->is_for_innermost))) {
		register_set_put(&walk->registers, walk->architecture->program_counter, walk->address);
		return step_by_rule(walk, rule);
	}
	if (rule->kind == RULE_STUB && walk->is_exact)
		return step_out_of_stub(walk);
	if (rule->kind == RULE_OUTERMOST)
		return STEP_LAST;
	return walk->is_exact && walk->architecture->has_link_register ? step_out_of_leaf(walk) : STEP_FAILED;
}

/* A copy is read once, and each frame tells where the next is, so a walk would mostly wait for memory. */
static inline void fetch_ahead(struct walk *walk)
{
	uint64_t offset = walk->floor - walk->stack.address;
	uint64_t end = MINIMUM(offset + FETCHED_BYTES, walk->stack.bytes.size);

	for (offset = MAXIMUM(offset, walk->fetched_size); offset < end; offset += CACHE_LINE)
		prefetch_line(walk->stack.bytes.data + offset);
	walk->fetched_size = offset;
	walk->trail->floors[walk->result.count % TRAIL_FRAMES] = walk->floor;
}

/* A return address and the saved registers lie just below the caller's floor. */
static void fetch_along_trail(const struct walk *walk)
{
	for (uint32_t i = 0; i < walk->trail->count; i++) {
		uint64_t offset = walk->trail->floors[i] - walk->stack.address;

		if (offset > FETCHED_BYTES && offset <= walk->stack.bytes.size) {
			prefetch_line(walk->stack.bytes.data + offset - 1);
			prefetch_line(walk->stack.bytes.data + offset - CACHE_LINE + sizeof(uint64_t));
		}
	}
}

static __attribute__((noinline)) void store_state(struct walk *walk)
{
	walk->request->states[walk->result.state_count++] =
		(struct frame_state){ walk->code ? walk->code->place : (struct code_place){ 0 }, walk->floor,
				      walk->is_exact, walk->registers };
}

/* Arguments on the stack may lie below what the prologue took. */
static __attribute__((noinline)) void recover_frame_pointer(struct walk *walk)
{
	enum { ALIGNMENT = 16, MOST_ARGUMENT_BYTES = 128 };
	const struct architecture *architecture = walk->architecture;
	const struct cached_rule *code = walk->code;
	uint64_t start, address;

	if (architecture != &architecture_x86_64 || !code || !code->place.binary ||
	    code->rule.kind != RULE_RECOVER ||
	    (code->rule.cfa.kind == RECOVER_FROM_REGISTER &&
	     code->rule.cfa.detail != architecture->frame_pointer) ||
	    !unwind_tables_function_start(walk->cache->tables, code->place.binary, code->place.offset,
					  &start))
		return;
	uint64_t least = walk->floor + x86_64_frame_size(code->place.binary, start);

	for (uint64_t record = ALIGN_UP(least, ALIGNMENT); record <= least + MOST_ARGUMENT_BYTES;
	     record += ALIGNMENT) {
		if (stack_copy_read(&walk->stack, record + sizeof(uint64_t), &address) &&
		    walk_find_code(walk, address - 1)) {
			register_set_put(&walk->registers, architecture->frame_pointer, record);
			break;
		}
	}
	/* The searches may have taken its place in the cache. */
	walk_enter(walk, walk->address, walk->is_exact);
}

/*
 * If a table puts the return address beyond the copy, the rest of the copy is all that function's own frame. The
 * register that would be its frame pointer then points to one of its variables.
 */
static bool points_to_variable(const struct walk *walk, uint64_t record)
{
	const struct stack_copy *stack = &walk->stack;
	uint64_t address;

	return walk->architecture->frame_links == LINKS_AT_POINTER &&
	       stack->missed_address - stack->address < FARTHEST_MISS &&
	       !register_set_get(&walk->registers, walk->code->rule.return_register, &address) &&
	       record >= stack->address && record - stack->address + stack->word_size < stack->bytes.size;
}

static enum stack_end walk_frames(struct walk *walk)
{
	for (;;) {
		uint64_t record = 0;

		fetch_ahead(walk);
		if (!walk_store_frame(walk))
			return STACK_TOO_DEEP;
		if (UNLIKELY(walk->request->states))
			store_state(walk);
		if (!register_set_get(&walk->registers, walk->architecture->frame_pointer, &record) &&
		    UNLIKELY(walk->request->has_only_pointers))
			recover_frame_pointer(walk);
		walk->stack.missed_address = 0;
		enum step step = step_by_tables(walk);

		if (UNLIKELY(step == STEP_FAILED)) {
			bool had_rule = walk->code && walk->code->rule.kind == RULE_RECOVER;
			uint64_t missed_by_rule = walk->stack.missed_address;

			if (had_rule && points_to_variable(walk, record))
				record = 0;
			step = step_by_frame_pointer(walk, record);
			if (had_rule && missed_by_rule)
				walk->stack.missed_address = missed_by_rule;
		}
		if (step == STEP_LAST)
			return STACK_COMPLETE;
		if (step == STEP_FAILED)
			return walk_end(walk, record);
	}
}

static void load_sample_registers(struct walk *walk, const struct registers *sampled)
{
	const struct architecture *architecture = walk->architecture;
	uint64_t by_sample_number[64], present = sampled->mask;
	const unaligned_u64 *value = sampled->values;

	for (uint64_t rest = present; rest; rest &= rest - 1)
		by_sample_number[__builtin_ctzll(rest)] = *value++;
	walk->registers.known = 0;
	for (unsigned number = 0; number < architecture->register_count; number++) {
		unsigned source = architecture->sample_registers[number];

		if (present >> source & 1)
			register_set_put(&walk->registers, number,
					 add_offset(walk, by_sample_number[source], 0));
	}
}

struct unwind_result unwinder_run(struct unwinder *unwinder, const struct unwind_request *request,
				  uint64_t *addresses, uint32_t most)
{
	const struct sample *sample = request->sample;
	const struct architecture *architecture =
		architecture_find(unwinder->machine, sample->user_registers.abi);

	if (sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_NONE || !sample->user_registers.values)
		return (struct unwind_result){ .end = STACK_ABSENT };
	if (!architecture)
		return (struct unwind_result){ .end = STACK_FOREIGN };
	struct walk walk = {
		.cache = &unwinder->cache,
		.request = request,
		.architecture = architecture,
		.stack = { sample->user_stack, 0, architecture->word_size, unwinder->swap },
		.is_exact = true,
		.trail = &unwinder->trails[(uint32_t)sample->tid % TRAILS],
		.addresses = addresses,
		.most = most,
	};

	if (architecture->word_size == sizeof(uint64_t) && !unwinder->swap &&
	    sample->user_stack.size >= sizeof(uint64_t))
		walk.plain_word_limit = sample->user_stack.size - sizeof(uint64_t) + 1;
	rule_cache_trim(&unwinder->cache);
	load_sample_registers(&walk, &sample->user_registers);
	if (!register_set_get(&walk.registers, architecture->program_counter, &walk.address) ||
	    !register_set_get(&walk.registers, architecture->stack_pointer, &walk.floor))
		return (struct unwind_result){ .end = STACK_ABSENT };
	if (request->has_only_pointers) {
		walk.registers.known = 0;
		register_set_put(&walk.registers, architecture->stack_pointer, walk.floor);
	}
	register_set_get(&walk.registers, architecture->frame_pointer, &walk.first_frame_pointer);
	walk.result.first_stack_pointer = walk.stack.address = walk.floor;
	fetch_along_trail(&walk);
	/* During an exec, the registers are still those of a program that is gone. */
	if (!walk_enter(&walk, walk.address, true) && sample->cpu_mode != PERF_RECORD_MISC_USER)
		return (struct unwind_result){ .end = STACK_ABSENT };

	walk.result.end = walk_frames(&walk);
	walk.trail->count = MINIMUM(walk.result.count, (uint32_t)TRAIL_FRAMES);
	walk.result.last_binary = walk.code ? walk.code->place.binary : NULL;
	walk.result.last_stack_pointer = walk.floor;
	return walk.result;
}
