#include "capture/python/native.h"

#include "base/text.h"

/* By DWARF number, the registers that a call preserves. Only those say anything of a frame that has called. */
#if defined(__x86_64__)
#define PRESERVED_REGISTERS UINT64_C(0xf048)
#elif defined(__aarch64__)
#define PRESERVED_REGISTERS UINT64_C(0x3ff80000)
#else
#define PRESERVED_REGISTERS UINT64_MAX
#endif

static const struct frame_state *state_of(const struct native_stack *stack, uint32_t index)
{
	return index < stack->result.state_count ? &stack->request->states[index] : NULL;
}

uint64_t native_frame_size(const struct native_stack *stack, uint32_t index)
{
	const struct frame_state *state = state_of(stack, index), *caller = state_of(stack, index + 1);

	/* A signal may have changed stacks. */
	return state && caller && caller->stack_pointer > state->stack_pointer && !caller->is_exact ?
		       caller->stack_pointer - state->stack_pointer :
		       0;
}

bool native_frame_spans(const struct native_stack *stack, uint32_t index, uint64_t address)
{
	uint64_t size = native_frame_size(stack, index);

	return size && address - stack->request->states[index].stack_pointer < size;
}

static bool is_in_interpreter(const struct native_stack *stack, uint32_t index, struct code_place *place)
{
	const struct code_map *code = &stack->request->code;

	if (index < stack->result.state_count)
		*place = stack->request->states[index].place;
	else if (!code->locate(code->context, stack->addresses[index] - 1, place))
		return false;
	return stack->interpreter && place->binary == stack->interpreter->binary;
}

static const struct symbol *evaluator_symbol(const struct native_stack *stack, uint32_t index)
{
	struct code_place place;

	return is_in_interpreter(stack, index, &place) ?
		       symbol_table_find(&stack->interpreter->evaluator, place.offset) :
		       NULL;
}

bool native_frame_is_evaluator(const struct native_stack *stack, uint32_t index)
{
	return evaluator_symbol(stack, index);
}

bool native_frame_may_evaluate(const struct native_stack *stack, uint32_t index)
{
	struct code_place place;

	if (evaluator_symbol(stack, index))
		return true;
	if (!is_in_interpreter(stack, index, &place) || !stack->interpreter->is_stripped)
		return false;
	for (uint32_t outer = index + 1; outer < stack->result.state_count; outer++)
		if (evaluator_symbol(stack, outer))
			return native_frame_size(stack, outer) == native_frame_size(stack, index);
	return true;
}

uint32_t native_frame_innermost_part(const struct native_stack *stack, uint32_t index)
{
	const struct symbol *symbol = index ? evaluator_symbol(stack, index - 1) : NULL;

	return index - (symbol && text_starts_with(symbol->raw_name, INSTRUCTION_FUNCTION_PREFIX));
}

bool native_stack_read(const struct native_stack *stack, uint64_t address, uint64_t *out)
{
	struct stack_copy copy = { stack->request->sample->user_stack, stack->result.first_stack_pointer,
				   sizeof(*out) };

	return stack_copy_read(&copy, address, out);
}

void native_frame_words(const struct native_stack *stack, uint32_t index, struct frame_words *out)
{
	const struct frame_state *states = stack->request->states,
				 *part = &states[native_frame_innermost_part(stack, index)];
	uint64_t own = part->registers.known & (part->is_exact ? UINT64_MAX : PRESERVED_REGISTERS);

	for (out->count = 0; out->count < UNWIND_REGISTER_LIMIT; out->count++)
		out->values[out->count] = own >> out->count & 1 ? part->registers.values[out->count] : 0;
	for (uint64_t address = states[index].stack_pointer;
	     address < states[index + 1].stack_pointer && out->count < COUNT_OF(out->values) &&
	     native_stack_read(stack, address, &out->values[out->count]);
	     address += sizeof(address))
		out->count++;
}
