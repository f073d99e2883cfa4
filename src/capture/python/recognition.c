#include "capture/python/recognition.h"

enum { MOST_CANDIDATES = 32, INSTRUCTION_BYTES = 2, MOST_VOTES = 1 << 16 };

/* A sighted frame, and where the native frame holds its address. */
struct candidate {
	const struct sighting *sighting;
	uint32_t place;
};

struct candidates {
	uint32_t count;
	struct candidate items[MOST_CANDIDATES];
};

/* In 3.11 and 3.12 the native frame has a structure that names the current Python frame. */
static bool fits(const struct native_stack *stack, uint32_t index, const struct sighting *sighting)
{
	uint64_t current;

	if (sighting->anchor && !native_frame_spans(stack, index, sighting->anchor))
		return false;
	return !sighting->link ||
	       (native_stack_read(stack, sighting->link, &current) && current == sighting->address);
}

static bool points_into(const struct sighting *sighting, uint64_t word)
{
	return word - sighting->bytecode <= sighting->code->bytecode_size && !(word % INSTRUCTION_BYTES);
}

static bool holds_bytecode(const struct frame_words *words, const struct sighting *sighting)
{
	for (uint32_t place = 0; place < words->count; place++)
		if (points_into(sighting, words->values[place]))
			return true;
	return false;
}

static void find_candidates(const struct native_stack *stack, uint32_t index,
			    const struct sightings *sightings, const struct frame_words *words,
			    struct candidates *out)
{
	out->count = 0;
	for (uint32_t place = 0; place < words->count; place++)
		for (const struct sighting *sighting =
			     words->values[place] ? sightings_at(sightings, words->values[place]) : NULL;
		     sighting && out->count < MOST_CANDIDATES; sighting = sighting->next)
			if (fits(stack, index, sighting) && holds_bytecode(words, sighting))
				out->items[out->count++] = (struct candidate){ sighting, place };
}

/* A count that is off by one in a race does no harm. They stop in the end, so that threads share them quietly. */
static void vote(struct place_votes *votes, uint32_t place)
{
	uint32_t most = atomic_load_explicit(&votes->most, memory_order_relaxed);

	if (most >= MOST_VOTES)
		return;
	uint32_t count = atomic_fetch_add_explicit(&votes->counts[place], 1, memory_order_relaxed) + 1;

	if (count > most)
		atomic_store_explicit(&votes->most, count, memory_order_relaxed);
}

/* Its votes, if it has nearly as many as any. Otherwise 0. */
static uint32_t standing(const struct place_votes *votes, uint32_t place)
{
	uint32_t count = atomic_load_explicit(&votes->counts[place], memory_order_relaxed);

	return 10 * count >= 9 * atomic_load_explicit(&votes->most, memory_order_relaxed) ? count : 0;
}

static void hold_election(struct evaluator_habits *habits, const struct frame_words *words,
			  const struct candidates *candidates)
{
	const struct candidate *end = candidates->items + candidates->count;

	for (uint32_t place = 0; place < words->count; place++) {
		bool has_frame = false, has_code = false, has_instruction = false;

		for (const struct candidate *candidate = candidates->items; candidate < end; candidate++) {
			bool is_within = points_into(candidate->sighting, words->values[place]);

			has_frame |= candidate->place == place;
			has_code |= is_within;
			has_instruction |= is_within && words->values[place] != candidate->sighting->bytecode;
		}
		if (has_frame)
			vote(&habits->frame, place);
		if (has_code)
			vote(&habits->code, place);
		if (has_instruction)
			vote(&habits->instruction, place);
	}
}

/* Of the words that point into the sighting's bytecode, that in the best place; or 0 if no place is good. */
static uint64_t believed_pointer(const struct place_votes *votes, const struct frame_words *words,
				 const struct sighting *sighting)
{
	uint64_t pointer = 0;

	for (uint32_t place = 0, best = 0; place < words->count; place++) {
		if (points_into(sighting, words->values[place]) && standing(votes, place) > best) {
			best = standing(votes, place);
			pointer = words->values[place];
		}
	}
	return pointer;
}

struct recognition python_recognise(const struct native_stack *stack, uint32_t index,
				    const struct sightings *sightings)
{
	struct evaluator_habits *habits = stack->interpreter->habits;
	const struct sighting *found = NULL;
	struct candidates candidates;
	struct frame_words words;

	native_frame_words(stack, index, &words);
	find_candidates(stack, index, sightings, &words, &candidates);
	if (native_frame_is_evaluator(stack, index))
		hold_election(habits, &words, &candidates);
	for (const struct candidate *candidate = candidates.items;
	     candidate < candidates.items + candidates.count; candidate++) {
		if (!standing(&habits->frame, candidate->place) ||
		    !believed_pointer(&habits->code, &words, candidate->sighting))
			continue;
		if (found && found != candidate->sighting)
			return (struct recognition){ 0 };
		found = candidate->sighting;
	}
	uint64_t next = found ? believed_pointer(&habits->instruction, &words, found) : 0;

	return (struct recognition){ found, next ? (int32_t)(next - found->bytecode) - INSTRUCTION_BYTES :
						   PYTHON_UNKNOWN_OFFSET };
}
