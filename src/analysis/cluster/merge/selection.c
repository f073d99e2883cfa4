#include "analysis/cluster/merge/selection.h"

#include <inttypes.h>

#include "profile/summary/numbers.h"

void describe_readable_input(const char *name, const struct reduction *reduction, const char *notes,
			     struct buffer *out)
{
	put_number(out, reduction->sources.count);
	put_text(out, name);
	put_text(out, notes);
	for (size_t i = 0; i < reduction->events.count; i++)
		buffer_printf(out, "%s%s", i ? ", " : "", reduction_event_name(reduction, i));
	buffer_add_char(out, '\0');
	VECTOR_FOR_EACH (source, &reduction->sources) {
		put_number(out, source->id);
		put_number(out, source->rank.number);
		put_number(out, source->rank.job_size);
	}
}

void describe_bad_input(const char *problem, struct buffer *out)
{
	put_number(out, 0);
	put_text(out, problem);
}

static void take_description(struct candidate *candidate, struct number_reader *reader, struct arena *arena)
{
	candidate->source_count = take_count(reader, 3);
	candidate->name = take_text(reader);
	if (!candidate->source_count) {
		candidate->problem = candidate->name;
		return;
	}
	struct source_key *sources = ARENA_NEW_ARRAY(arena, struct source_key, candidate->source_count);

	candidate->notes = take_text(reader);
	candidate->events = take_text(reader);
	candidate->sources = sources;
	for (size_t i = 0; i < candidate->source_count; i++) {
		sources[i].id = take_number(reader);
		sources[i].rank.number = (uint32_t)take_number(reader);
		sources[i].rank.job_size = (uint32_t)take_number(reader);
	}
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = COMPARE(b->source_count, a->source_count) ?: strcmp(a->name, b->name);

	return order ?: COMPARE(a->member, b->member) ?: COMPARE(a->index, b->index);
}

static PRINTF_LIKE(3) void reject(struct selection *selection, struct candidate *candidate,
				  const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *problem = format_string_v(format, arguments);

	va_end(arguments);
	candidate->problem = arena_copy_string(&selection->arena, problem);
}

/* What inputs must have in common, as a number; 0 fits any. */
typedef uint64_t trait_function(const struct candidate *candidate);

static uint64_t events_of(const struct candidate *candidate)
{
	return hash_bytes(0, candidate->events, strlen(candidate->events)) | 1;
}

static uint64_t job_size_of(const struct candidate *candidate)
{
	uint32_t size = 0;

	for (size_t i = 0; i < candidate->source_count; i++)
		size = MAXIMUM(size, candidate->sources[i].rank.job_size);
	return size;
}

/* The first candidate with the trait that the most sources have, or NULL if none has any. */
static const struct candidate *find_majority(struct selection *selection, trait_function *trait_of)
{
	struct party {
		const struct candidate *first;
		uint64_t votes;
	} *best = NULL;
	CLEANUP(hash_table_deinit) struct hash_table parties = { 0 };

	VECTOR_FOR_EACH (candidate, &selection->candidates) {
		uint64_t trait = candidate->problem ? 0 : trait_of(candidate);

		if (!trait)
			continue;
		struct party *party = hash_table_get(&parties, trait);

		if (!party) {
			party = ARENA_NEW(&selection->arena, struct party);
			party->first = candidate;
			hash_table_add(&parties, trait, party);
		}
		party->votes += candidate->source_count;
		if (!best || party->votes > best->votes)
			best = party;
	}
	return best ? best->first : NULL;
}

static void reject_other_events(struct selection *selection)
{
	const struct candidate *usual = find_majority(selection, events_of);

	VECTOR_FOR_EACH (candidate, &selection->candidates)
		if (!candidate->problem && !text_equal(candidate->events, usual->events))
			reject(selection, candidate,
			       "%s is incompatible: it has %s, but %s has %s; record every rank with the same -e",
			       candidate->name, candidate->events, usual->name, usual->events);
}

static void reject_other_jobs(struct selection *selection)
{
	const struct candidate *usual = find_majority(selection, job_size_of);
	uint64_t size = usual ? job_size_of(usual) : 0;

	VECTOR_FOR_EACH (candidate, &selection->candidates)
		if (!candidate->problem && (job_size_of(candidate) ?: size) != size)
			reject(selection, candidate,
			       "%s is incompatible: its job had %" PRIu64
			       " ranks, but that of %s had %" PRIu64 "; give each job a folder of its own",
			       candidate->name, job_size_of(candidate), usual->name, size);
}

static void reject_duplicates(struct selection *selection)
{
	CLEANUP(hash_table_deinit) struct hash_table by_id = { 0 }, by_rank = { 0 };

	VECTOR_FOR_EACH (candidate, &selection->candidates) {
		for (size_t i = 0; !candidate->problem && i < candidate->source_count; i++) {
			const struct source_key *source = &candidate->sources[i];
			const struct candidate *other = hash_table_get(&by_id, source->id);

			if (other)
				reject(selection, candidate,
				       "%s is a duplicate: it holds the same recording as %s",
				       candidate->name, other->name);
			else if ((other = hash_table_get(&by_rank, source->rank.number)))
				reject(selection, candidate,
				       "%s is a duplicate: it has rank %" PRIu32
				       ", as %s does; give each job a folder of its own",
				       candidate->name, source->rank.number, other->name);
		}
		for (size_t i = 0; !candidate->problem && i < candidate->source_count; i++) {
			hash_table_add(&by_id, candidate->sources[i].id, candidate);
			if (candidate->sources[i].rank.number != NO_RANK)
				hash_table_add(&by_rank, candidate->sources[i].rank.number, candidate);
		}
	}
}

void selection_make(struct selection *selection, const struct buffer *descriptions, unsigned members)
{
	struct number_reader reader = number_reader_over(descriptions->data, descriptions->size);

	for (unsigned member = 0; member < members; member++) {
		for (size_t index = 0, count = take_count(&reader, 2); index < count; index++) {
			VECTOR_PUSH(&selection->candidates, (struct candidate){ member, index });
			take_description(&VECTOR_LAST(&selection->candidates), &reader, &selection->arena);
		}
	}
	VECTOR_SORT(&selection->candidates, compare_candidates);
	reject_other_events(selection);
	reject_other_jobs(selection);
	reject_duplicates(selection);
	VECTOR_FOR_EACH (candidate, &selection->candidates)
		selection->accepted_count += !candidate->problem;
}

void selection_deinit(struct selection *selection)
{
	VECTOR_DEINIT(&selection->candidates);
	arena_deinit(&selection->arena);
}
