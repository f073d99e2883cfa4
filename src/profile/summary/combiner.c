#include "profile/summary/combiner.h"

void combiner_init(struct combiner *combiner, bool keeps_thread_ids)
{
	struct ledger_options options = { SUMMARY_LEDGER_OPTIONS, .forgets_thread_ids = !keeps_thread_ids };

	*combiner = (struct combiner){ ledger_create(&options), PTHREAD_MUTEX_INITIALIZER };
}

void combiner_deinit(struct combiner *combiner)
{
	ledger_destroy(TAKE(combiner->ledger));
	reduction_deinit(&combiner->sum);
}

static bool have_same_events(const struct reduction *a, const struct reduction *b)
{
	if (a->events.count != b->events.count)
		return false;
	for (size_t i = 0; i < a->events.count; i++)
		if (!text_equal(reduction_event_name(a, i), reduction_event_name(b, i)))
			return false;
	return true;
}

static void add_events(struct reduction *sum, const struct reduction *more)
{
	for (size_t i = 0; i < more->events.count; i++) {
		const struct profile_event *theirs = &more->events.items[i];

		if (i == sum->events.count)
			VECTOR_PUSH(&sum->events,
				    (struct profile_event){ reduction_keep(sum, theirs->name), UINT64_MAX });
		struct profile_event *ours = &sum->events.items[i];

		ours->is_time |= theirs->is_time;
		ours->has_stacks |= theirs->has_stacks;
		ours->position = MINIMUM(ours->position, theirs->position);
	}
}

static void add_sources(struct reduction *sum, const struct reduction *more)
{
	VECTOR_FOR_EACH (theirs, &more->sources) {
		struct reduced_source source = *theirs;

		source.host = reduction_keep(sum, source.host);
		source.events =
			arena_copy(&sum->arena, source.events, more->events.count * sizeof(*source.events));
		source.parts =
			arena_copy(&sum->arena, source.parts, source.part_count * sizeof(*source.parts));
		for (uint32_t i = 0; i < source.part_count; i++)
			source.parts[i].name = reduction_keep(sum, source.parts[i].name);
		VECTOR_PUSH(&sum->sources, source);
	}
}

static void add_moments(struct moments *ours, struct moments theirs, bool is_first,
			const struct reduced_source *sources, uint32_t first_source)
{
	theirs.slowest += first_source;
	if (is_first) {
		*ours = theirs;
		return;
	}
	if (theirs.most > ours->most ||
	    (theirs.most == ours->most &&
	     source_compare(&sources[theirs.slowest], &sources[ours->slowest]) < 0))
		ours->slowest = theirs.slowest;
	ours->sum = add_saturating(ours->sum, theirs.sum);
	ours->squares += theirs.squares;
	ours->least = MINIMUM(ours->least, theirs.least);
	ours->most = MAXIMUM(ours->most, theirs.most);
}

static void add_functions(struct reduction *sum, const struct reduction *more)
{
	uint32_t first_source = (uint32_t)(sum->sources.count - more->sources.count);

	VECTOR_FOR_EACH (each, &more->functions) {
		const struct reduced_function *theirs = *each;
		struct reduced_function *ours =
			reduction_function(sum, theirs->event, theirs->name, theirs->binary);
		bool is_first = !ours->source_count;

		add_moments(&ours->self, theirs->self, is_first, sum->sources.items, first_source);
		add_moments(&ours->with_callees, theirs->with_callees, is_first, sum->sources.items,
			    first_source);
		ours->source_count += theirs->source_count;
	}
}

static bool add_all_but_stacks(struct combiner *combiner, const struct reduction *more)
{
	struct reduction *sum = &combiner->sum;
	HOLD_BUSY_LOCK(&combiner->lock);

	if (sum->sources.count && !have_same_events(sum, more))
		return false;
	add_events(sum, more);
	add_sources(sum, more);
	add_functions(sum, more);
	VECTOR_FOR_EACH (theirs, &more->findings) {
		struct reduced_finding *ours = reduction_finding(sum, (*theirs)->text);

		ours->samples = add_saturating(ours->samples, (*theirs)->samples);
	}
	return true;
}

bool combiner_add(struct combiner *combiner, const struct reduction *more)
{
	if (!more->sources.count)
		return true;
	if (!add_all_but_stacks(combiner, more))
		return false;
	ledger_add_profile(combiner->ledger, more->profile);
	return true;
}

void combiner_finish(struct combiner *combiner, struct reduction *out)
{
	*out = combiner->sum;
	combiner->sum = (struct reduction){ 0 };
	out->profile = ledger_profile(combiner->ledger);
	reduction_sort(out);
}
