#include "capture/python/sightings.h"

enum {
	/* Two callers that take turns then put fewer than 0.6% of their callee's samples under the wrong one. */
	AGREEING_SIGHTINGS = 64,
	CONFIRMING_SIGHTINGS = 2, /* of a caller that was first seen while the thread was changing */
	MOST_BYTES = 16 << 20,
};

void sightings_deinit(struct sightings *sightings)
{
	hash_table_deinit(&sightings->by_address);
	hash_table_deinit(&sightings->by_identity);
	arena_deinit(&sightings->arena);
	*sightings = (struct sightings){ 0 };
}

static bool is_same(const void *value, const void *wanted)
{
	const struct sighting *a = value, *b = wanted;

	return a->address == b->address && a->code == b->code && a->anchor == b->anchor &&
	       a->bytecode == b->bytecode;
}

/* Generators can have called each other in turn, so a chain of callers may be a loop. */
static struct sighting *find_common_caller(struct sightings *sightings, struct sighting *a,
					   struct sighting *b)
{
	uint32_t mark = ++sightings->last_mark;

	for (; a && a->mark != mark; a = sighting_sure_caller(a))
		a->mark = mark;
	for (unsigned steps = 0; b && steps < PYTHON_MOST_FRAMES; steps++, b = sighting_sure_caller(b))
		if (b->mark == mark)
			return b;
	return NULL;
}

static void compare_call(struct sightings *sightings, struct sighting *known, const struct sighting *seen)
{
	if (known->caller != seen->caller) {
		known->common_caller =
			find_common_caller(sightings, sighting_sure_caller(known), seen->caller);
		known->caller_doubt = AGREEING_SIGHTINGS;
	} else if (known->caller && known->call_offset != seen->call_offset &&
		   python_code_address(known->caller->code, known->call_offset) !=
			   python_code_address(known->caller->code, seen->call_offset)) {
		known->line_doubt = AGREEING_SIGHTINGS;
	} else {
		known->caller_doubt -= known->caller_doubt > 0;
		known->line_doubt -= known->line_doubt > 0;
	}
	known->caller = seen->caller;
	known->call_offset = seen->call_offset;
}

static struct sighting *add(struct sightings *sightings, const struct sighting *seen)
{
	uint64_t hash = hash_pointer(hash_combine(seen->address, seen->anchor << 16), seen->code);
	struct sighting *known = hash_table_find(&sightings->by_identity, hash, is_same, seen);

	if (known) {
		compare_call(sightings, known, seen);
		return known;
	}
	known = arena_copy(&sightings->arena, seen, sizeof(*seen));
	known->next = hash_table_put(&sightings->by_address, seen->address, known);
	hash_table_add(&sightings->by_identity, hash, known);
	return known;
}

void sightings_add(struct sightings *sightings, const struct python_codes *codes,
		   const struct python_frame *frames, size_t count, size_t steady)
{
	struct sighting *caller = NULL, *steady_caller = NULL;

	if (sightings->arena.size > MOST_BYTES)
		sightings_deinit(sightings);
	for (size_t i = count; i--;) {
		const struct python_frame *frame = &frames[i];
		struct sighting seen = { frame->address, frame->bytecode,
					 .code = python_codes_find(codes, frame->code) };

		if (seen.code && seen.code->minor >= 11)
			seen.anchor = frame->anchor;
		if (!frame->is_entry && caller) {
			seen.anchor = caller->anchor;
			seen.caller = caller;
			seen.call_offset = frame[1].offset;
			seen.caller_doubt = i + steady < count ? CONFIRMING_SIGHTINGS : 0;
			seen.common_caller = steady_caller;
		}
		if (seen.code && seen.code->minor <= 12)
			seen.link = seen.anchor;
		caller = seen.code && (frame->is_entry || caller) ? add(sightings, &seen) : NULL;
		if (i + steady >= count || frame->is_entry)
			steady_caller = i + steady >= count ? caller : NULL;
	}
}
