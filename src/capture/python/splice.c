#include "capture/python/splice.h"

/* By DWARF number, the registers that a call preserves. Only those say anything of a frame that has called. */
#if defined(__x86_64__)
#define PRESERVED_REGISTERS UINT64_C(0xf048)
#elif defined(__aarch64__)
#define PRESERVED_REGISTERS UINT64_C(0x3ff80000)
#else
#define PRESERVED_REGISTERS UINT64_MAX
#endif

enum { WORD = sizeof(uint64_t), MOST_FRAME_WORDS = 256, INSTRUCTION_BYTES = 2 };

struct splice {
	const struct python_sample *sample;
	const struct native_stack *native;
	uint32_t next; /* the first native frame that is not stored or replaced yet */
	uint64_t *out;
	uint32_t count, most;
};

/* What a native frame holds: first in registers, then on the stack. */
struct frame_words {
	uint32_t in_registers, count;
	uint64_t values[UNWIND_REGISTER_LIMIT + MOST_FRAME_WORDS];
};

static void put(struct splice *splice, uint64_t address)
{
	if (splice->count < splice->most)
		splice->out[splice->count++] = address;
}

static void put_native_before(struct splice *splice, uint32_t end)
{
	while (splice->next < end)
		put(splice, splice->native->addresses[splice->next++]);
}

/* Beyond the copy of the stack, frame pointers give only addresses. */
static const struct frame_state *state_of(const struct splice *splice, uint32_t index)
{
	return index < splice->native->result.state_count ? &splice->native->request->states[index] : NULL;
}

/* Or 0 if it is not known. */
static uint64_t frame_size(const struct splice *splice, uint32_t index)
{
	const struct frame_state *state = state_of(splice, index), *caller = state_of(splice, index + 1);

	return caller && caller->stack_pointer > state->stack_pointer && !caller->is_exact ?
		       caller->stack_pointer - state->stack_pointer :
		       0;
}

static bool spans(const struct splice *splice, uint32_t index, uint64_t address)
{
	return frame_size(splice, index) &&
	       address - state_of(splice, index)->stack_pointer < frame_size(splice, index);
}

enum frame_role { IS_ELSEWHERE, IS_IN_INTERPRETER, IS_EVALUATOR };

static enum frame_role role_of(const struct splice *splice, uint32_t index)
{
	const struct python_interpreter *interpreter = splice->sample->interpreter;
	const struct code_map *code = &splice->native->request->code;
	struct code_place place;

	if (state_of(splice, index))
		place = state_of(splice, index)->place;
	else if (!code->locate(code->context, splice->native->addresses[index] - 1, &place))
		return IS_ELSEWHERE;
	if (!interpreter || place.binary != interpreter->binary)
		return IS_ELSEWHERE;
	return symbol_table_find(&interpreter->evaluator, place.offset) ? IS_EVALUATOR : IS_IN_INTERPRETER;
}

/* Where each instruction has a function of its own, that is the frame within the one that has the anchor. */
static uint32_t innermost_part(const struct splice *splice, uint32_t index)
{
	const struct symbol *symbol = index > splice->next && state_of(splice, index - 1) &&
						      role_of(splice, index - 1) == IS_EVALUATOR ?
					      symbol_table_find(&splice->sample->interpreter->evaluator,
								state_of(splice, index - 1)->place.offset) :
					      NULL;

	return index - (symbol && !strncmp(symbol->raw_name, "_TAIL", strlen("_TAIL")));
}

/* Stores what the native frame has called, and passes over the frame itself. */
static void replace(struct splice *splice, uint32_t index)
{
	put_native_before(splice, innermost_part(splice, index));
	splice->next = index + 1;
}

static bool read_stack(const struct splice *splice, uint64_t address, uint64_t *out)
{
	struct stack_copy copy = { splice->native->request->sample->user_stack,
				   splice->native->result.first_stack_pointer, WORD };

	return stack_copy_read(&copy, address, out);
}

static void gather_words(const struct splice *splice, uint32_t index, struct frame_words *out)
{
	const struct frame_state *state = state_of(splice, innermost_part(splice, index));
	uint64_t end = state_of(splice, index)->stack_pointer + frame_size(splice, index);

	out->count = 0;
	for (uint64_t rest = state->registers.known & (state->is_exact ? UINT64_MAX : PRESERVED_REGISTERS);
	     rest; rest &= rest - 1)
		out->values[out->count++] = state->registers.values[__builtin_ctzll(rest)];
	out->in_registers = out->count;
	for (uint64_t address = state->stack_pointer; address < end && out->count < COUNT_OF(out->values) &&
						      read_stack(splice, address, &out->values[out->count]);
	     address += WORD)
		out->count++;
}

static bool holds(const struct splice *splice, uint32_t index, uint64_t value)
{
	struct frame_words words;

	gather_words(splice, index, &words);
	for (uint32_t i = 0; i < words.count; i++)
		if (words.values[i] == value)
			return true;
	return false;
}

/* In a stripped file the evaluator's cold part has no name, but its frame has the size of the others. */
static bool may_evaluate(const struct splice *splice, uint32_t index)
{
	enum frame_role role = role_of(splice, index);

	for (uint32_t other = index + 1; role == IS_IN_INTERPRETER && frame_size(splice, other); other++)
		if (role_of(splice, other) == IS_EVALUATOR)
			return frame_size(splice, other) == frame_size(splice, index);
	return role == IS_EVALUATOR;
}

static bool evaluates(const struct splice *splice, uint32_t index, const struct known_frame *entry)
{
	if (!frame_size(splice, index))
		return role_of(splice, index) == IS_EVALUATOR;
	if (entry->anchor)
		return spans(splice, index, entry->anchor);
	return may_evaluate(splice, index) && holds(splice, index, entry->address);
}

static void splice_known(struct splice *splice)
{
	const struct known_frame *frame = splice->sample->frames, *end = frame + splice->sample->frame_count;
	const struct unwind_result *result = &splice->native->result;

	while (frame < end) {
		const struct known_frame *entry = frame;
		uint32_t index = splice->next;

		while (!entry->is_entry && entry + 1 < end)
			entry++;
		while (index < result->count && entry->is_entry && !evaluates(splice, index, entry))
			index++;
		/* The innermost ones of too many frames have no entry. */
		while (index < result->count && !entry->is_entry && !may_evaluate(splice, index))
			index++;
		if (index < result->count)
			replace(splice, index);
		else if (result->end != STACK_COMPLETE)
			put_native_before(splice, result->count); /* Python's stack goes on where ours ends */
		else
			frame = entry + 1; /* its evaluation has just ended */
		for (; frame <= entry; frame++)
			put(splice, frame->chain_address);
	}
}

/* How well a native frame's words show that it runs a sighted frame. */
struct match {
	const struct sighting *sighting;
	unsigned strength;
	int32_t offset;
};

/* The evaluator must keep the frame's address and the next instruction's. Old ones linger, above all on the stack. */
static struct match match_of(const struct sighting *sighting, const struct frame_words *words,
			     uint32_t found_at)
{
	struct match match = { sighting };

	for (uint32_t i = 0; i < words->count; i++) {
		uint64_t offset = words->values[i] - sighting->bytecode;
		unsigned strength = 1 + 2 * (i < words->in_registers) + (found_at < words->in_registers);

		if (!offset || offset > sighting->code->bytecode_size || offset % INSTRUCTION_BYTES ||
		    strength <= match.strength)
			continue;
		match.strength = strength;
		match.offset = (int32_t)offset - INSTRUCTION_BYTES;
	}
	return match;
}

/* In 3.11 and 3.12 the anchor's native frame also holds a C frame, which names the current Python frame. */
static bool fits(const struct splice *splice, uint32_t index, const struct sighting *sighting)
{
	const struct python_layout *layout = splice->sample->layout;
	uint64_t current;

	if (sighting->anchor && !spans(splice, index, sighting->anchor))
		return false;
	return layout->minor != 11 ||
	       (read_stack(splice, sighting->anchor + layout->current_frame, &current) &&
		current == sighting->address);
}

/* The sighting is NULL unless one is better than all others. */
static struct match recognise(const struct splice *splice, uint32_t index)
{
	struct frame_words words;
	struct match best = { 0 };
	bool is_tied = false;

	gather_words(splice, index, &words);
	for (uint32_t i = 0; i < words.count; i++) {
		for (const struct sighting *sighting =
			     sightings_at(splice->sample->sightings, words.values[i]);
		     sighting; sighting = sighting->next) {
			struct match match = fits(splice, index, sighting) ? match_of(sighting, &words, i) :
									     (struct match){ 0 };

			if (match.strength > best.strength) {
				best = match;
				is_tied = false;
			} else if (match.strength == best.strength && sighting != best.sighting) {
				is_tied = true;
			}
		}
	}
	return is_tied ? (struct match){ 0 } : best;
}

/* The native frame stays, in the place of callers that cannot be believed. */
static void put_with_callers(struct splice *splice, struct match match, uint64_t native_address)
{
	const struct sighting *sighting = match.sighting;

	put(splice, python_code_address(sighting->code, match.offset));
	for (const struct sighting *caller; splice->count < splice->most; sighting = caller) {
		bool has_line = !sighting->caller_doubt && !sighting->line_doubt;

		if (sighting->caller_doubt)
			put(splice, native_address);
		caller = sighting_sure_caller(sighting);
		if (!caller)
			break;
		put(splice, python_code_address(caller->code,
						has_line ? sighting->call_offset : PYTHON_UNKNOWN_OFFSET));
	}
}

static void splice_recognised(struct splice *splice)
{
	for (uint32_t index = 0; index < splice->native->result.state_count; index++) {
		struct match match = frame_size(splice, index) && may_evaluate(splice, index) ?
					     recognise(splice, index) :
					     (struct match){ 0 };

		if (!match.sighting)
			continue;
		replace(splice, index);
		put_with_callers(splice, match, splice->native->addresses[index]);
	}
}

uint32_t python_splice(const struct python_sample *sample, const struct native_stack *native, uint64_t *out,
		       uint32_t most)
{
	struct splice splice = { sample, native, .most = most };

	splice.out = out;
	if (sample->sightings)
		splice_recognised(&splice);
	else
		splice_known(&splice);
	put_native_before(&splice, native->result.count);
	return splice.count;
}
