#include "capture/python/splice.h"

#include "capture/python/recognition.h"

struct splice {
	const struct native_stack *native;
	uint32_t next; /* the first native frame that is not stored or replaced yet */
	uint64_t *out;
	uint32_t count, most;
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

/* Stores what the native frame has called, and passes over the frame itself. */
static void replace(struct splice *splice, uint32_t index)
{
	put_native_before(splice, native_frame_innermost_part(splice->native, index));
	splice->next = index + 1;
}

/* Among its first `places`. */
static bool holds(const struct native_stack *native, uint32_t index, uint64_t value, uint32_t places)
{
	struct frame_words words;

	native_frame_words(native, index, &words);
	for (uint32_t i = 0; i < MINIMUM(words.count, places); i++)
		if (words.values[i] == value)
			return true;
	return false;
}

/* A function that the evaluator has called may still have its registers. */
static bool outer_evaluator_holds(const struct native_stack *native, uint32_t index, uint64_t value)
{
	while (native_frame_size(native, ++index))
		if (native_frame_is_evaluator(native, index))
			return holds(native, index, value, UNWIND_REGISTER_LIMIT);
	return false;
}

static bool evaluates(const struct native_stack *native, uint32_t index, const struct known_frame *entry)
{
	/* The outermost of too many frames need not be an entry. */
	if (!native_frame_size(native, index) || !entry->is_entry)
		return native_frame_is_evaluator(native, index);
	if (entry->anchor)
		return native_frame_spans(native, index, entry->anchor);
	return native_frame_may_evaluate(native, index) &&
	       holds(native, index, entry->address, EVALUATOR_PLACES) &&
	       (native_frame_is_evaluator(native, index) ||
		!outer_evaluator_holds(native, index, entry->address));
}

static void splice_known(struct splice *splice, const struct known_frame *frame,
			 const struct known_frame *end)
{
	const struct unwind_result *result = &splice->native->result;

	while (frame < end) {
		const struct known_frame *entry = frame;
		uint32_t index = splice->next;

		while (!entry->is_entry && entry + 1 < end)
			entry++;
		while (index < result->count && !evaluates(splice->native, index, entry))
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

/* The native frame stays, in the place of callers that cannot be believed. */
static void replace_with_callers(struct splice *splice, uint32_t index, struct recognition found)
{
	const struct sighting *sighting = found.sighting;

	replace(splice, index);
	put(splice, python_code_address(sighting->code, found.offset));
	for (const struct sighting *caller; splice->count < splice->most; sighting = caller) {
		bool has_line = !sighting->caller_doubt && !sighting->line_doubt;

		if (sighting->caller_doubt)
			put(splice, splice->native->addresses[index]);
		caller = sighting_sure_caller(sighting);
		if (!caller)
			break;
		put(splice, python_code_address(caller->code,
						has_line ? sighting->call_offset : PYTHON_UNKNOWN_OFFSET));
	}
}

static void splice_recognised(struct splice *splice, const struct sightings *sightings)
{
	const struct native_stack *native = splice->native;
	struct recognition last = { 0 };
	uint32_t last_index = 0;

	for (uint32_t index = 0; index < native->result.state_count; index++) {
		if (!native_frame_size(native, index) || !native_frame_may_evaluate(native, index))
			continue;
		struct recognition found = python_recognise(native, index, sightings);

		if (!found.sighting)
			continue;
		/* The same again means that the inner frame had only inherited the registers. */
		if (last.sighting && last.sighting != found.sighting)
			replace_with_callers(splice, last_index, last);
		last = found;
		last_index = index;
	}
	if (last.sighting)
		replace_with_callers(splice, last_index, last);
}

uint32_t python_splice(const struct python_sample *sample, const struct native_stack *native, uint64_t *out,
		       uint32_t most)
{
	struct splice splice = { native, .most = most };

	splice.out = out;
	if (sample->sightings)
		splice_recognised(&splice, sample->sightings);
	else if (sample->frame_count)
		splice_known(&splice, sample->frames, sample->frames + sample->frame_count);
	put_native_before(&splice, native->result.count);
	return splice.count;
}
