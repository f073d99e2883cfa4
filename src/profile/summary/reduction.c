#include "profile/summary/reduction.h"

#include <inttypes.h>

#define NOTABLE_LOST_SHARE 0.01

enum { MOST_LISTED_GAPS = 50 };

void reduction_deinit(struct reduction *reduction)
{
	profile_destroy(reduction->profile);
	VECTOR_DEINIT(&reduction->events);
	VECTOR_DEINIT(&reduction->sources);
	VECTOR_DEINIT(&reduction->functions);
	VECTOR_DEINIT(&reduction->findings);
	hash_table_deinit(&reduction->function_index);
	hash_table_deinit(&reduction->finding_index);
	string_pool_deinit(&reduction->strings);
	arena_deinit(&reduction->arena);
	*reduction = (struct reduction){ 0 };
}

const char *reduction_keep(struct reduction *reduction, const char *text)
{
	return text ? string_pool_add_string(&reduction->strings, text) : NULL;
}

static bool is_same_function(const void *value, const void *wanted)
{
	return !memcmp(value, wanted, offsetof(struct reduced_function, source_count));
}

struct reduced_function *reduction_function(struct reduction *reduction, uint32_t event, const char *name,
					    const char *binary)
{
	struct reduced_function wanted = { reduction_keep(reduction, name), reduction_keep(reduction, binary),
					   event };
	uint64_t hash = hash_pointer(hash_pointer(event, wanted.name), wanted.binary);
	struct reduced_function *function =
		hash_table_find(&reduction->function_index, hash, is_same_function, &wanted);

	if (!function) {
		function = arena_copy(&reduction->arena, &wanted, sizeof(wanted));
		hash_table_add(&reduction->function_index, hash, function);
		VECTOR_PUSH(&reduction->functions, function);
	}
	return function;
}

struct reduced_finding *reduction_finding(struct reduction *reduction, const char *text)
{
	struct reduced_finding wanted = { reduction_keep(reduction, text) };
	struct reduced_finding *finding = hash_table_get(&reduction->finding_index, (uintptr_t)wanted.text);

	if (!finding) {
		finding = arena_copy(&reduction->arena, &wanted, sizeof(wanted));
		hash_table_add(&reduction->finding_index, (uintptr_t)wanted.text, finding);
		VECTOR_PUSH(&reduction->findings, finding);
	}
	return finding;
}

static int compare_with_event(const void *name, const void *event)
{
	return strcmp(name, ((const struct profile_event *)event)->name);
}

uint32_t reduction_find_event(const struct reduction *reduction, const char *name)
{
	const struct profile_event *found = bsearch(name, reduction->events.items, reduction->events.count,
						    sizeof(*found), compare_with_event);

	return (uint32_t)(found ? (size_t)(found - reduction->events.items) : reduction->events.count);
}

static int compare_sources(const void *left, const void *right)
{
	return source_compare(left, right);
}

static int compare_functions(const void *left, const void *right)
{
	const struct reduced_function *a = *(struct reduced_function *const *)left;
	const struct reduced_function *b = *(struct reduced_function *const *)right;

	return COMPARE(a->event, b->event)	      ?:
		       name_compare(a->name, b->name) ?:
							name_compare(a->binary, b->binary);
}

static int compare_findings(const void *left, const void *right)
{
	const struct reduced_finding *a = *(struct reduced_finding *const *)left;
	const struct reduced_finding *b = *(struct reduced_finding *const *)right;

	return COMPARE(b->samples, a->samples) ?: strcmp(a->text, b->text);
}

static void follow_source(uint32_t *index, const struct reduced_source *before, const struct reduction *after)
{
	const struct reduced_source *now = bsearch(&before[*index], after->sources.items,
						   after->sources.count, sizeof(*now), compare_sources);

	*index = (uint32_t)(now - after->sources.items);
}

void reduction_sort(struct reduction *reduction)
{
	AUTO_FREE struct reduced_source *before =
		copy_bytes(reduction->sources.items, reduction->sources.count * sizeof(*before));

	VECTOR_SORT(&reduction->sources, compare_sources);
	VECTOR_FOR_EACH (function, &reduction->functions) {
		follow_source(&(*function)->self.slowest, before, reduction);
		follow_source(&(*function)->with_callees.slowest, before, reduction);
	}
	VECTOR_SORT(&reduction->functions, compare_functions);
	VECTOR_SORT(&reduction->findings, compare_findings);
}

struct tally reduction_total(const struct reduction *reduction, size_t event)
{
	struct tally total = { 0 };

	VECTOR_FOR_EACH (source, &reduction->sources)
		tally_add(&total, source->events[event].sampled);
	return total;
}

uint64_t reduction_lost(const struct reduction *reduction)
{
	uint64_t lost = 0;

	VECTOR_FOR_EACH (source, &reduction->sources)
		lost = add_saturating(lost, source->lost);
	return lost;
}

void reduction_describe_source(const struct reduced_source *source, struct buffer *out)
{
	if (source->rank.number == NO_RANK)
		buffer_printf(out, "process %" PRIu32, source->pid);
	else
		buffer_printf(out, "rank %" PRIu32, source->rank.number);
	if (source->host)
		buffer_printf(out, " on %s", source->host);
}

/* Returns the number of ranks from `first` to before `end`. */
static uint32_t list_gap(uint32_t first, uint32_t end, size_t *gaps, struct buffer *out)
{
	if (first >= end)
		return 0;
	if (++*gaps <= MOST_LISTED_GAPS) {
		buffer_printf(out, "%s%" PRIu32, *gaps > 1 ? "," : "", first);
		if (end - first > 1)
			buffer_printf(out, "-%" PRIu32, end - 1);
	} else if (*gaps == MOST_LISTED_GAPS + 1) {
		buffer_add_string(out, ",...");
	}
	return end - first;
}

uint64_t reduction_list_missing_ranks(const struct reduction *reduction, struct buffer *out)
{
	uint32_t next = 0, job_size = 0;
	uint64_t missing = 0;
	size_t gaps = 0;

	VECTOR_FOR_EACH (source, &reduction->sources) {
		if (source->rank.number == NO_RANK)
			break;
		missing += list_gap(next, source->rank.number, &gaps, out);
		next = source->rank.number + 1;
		job_size = MAXIMUM(job_size, source->rank.job_size);
	}
	return missing + list_gap(next, job_size, &gaps, out);
}

void reduction_note_missing_ranks(const struct reduction *reduction, const char *name, struct notes *notes)
{
	AUTO_BUFFER ranks = { 0 };
	uint64_t missing = reduction_list_missing_ranks(reduction, &ranks);

	if (missing == 1)
		notes_add(notes, "%s: rank %s is missing", name, buffer_string(&ranks));
	else if (missing)
		notes_add(notes, "%s: %" PRIu64 " ranks are missing: %s", name, missing,
			  buffer_string(&ranks));
}

static double lost_share(const struct reduction *reduction, const struct reduced_source *source)
{
	double all = (double)source->lost;

	for (size_t i = 0; i < reduction->events.count; i++)
		all += (double)source->events[i].sampled.samples;
	return source->lost ? (double)source->lost / all : 0;
}

static void note_cut_sources(const struct reduction *reduction, const char *name, struct notes *notes)
{
	AUTO_BUFFER first = { 0 };
	size_t count = 0;

	VECTOR_FOR_EACH (source, &reduction->sources)
		if (source->is_cut_short && !count++)
			reduction_describe_source(source, &first);
	if (count == 1)
		notes_add(notes, "%s: the recording of %s was cut short, so its later samples are missing",
			  name, buffer_string(&first));
	else if (count)
		notes_add(
			notes,
			"%s: the recordings of %s and %zu more were cut short, so their later samples are missing",
			name, buffer_string(&first), count - 1);
}

void reduction_note_losses(const struct reduction *reduction, const char *name, struct notes *notes)
{
	const struct reduced_source *worst = reduction->sources.items;
	AUTO_BUFFER source_name = { 0 };

	note_cut_sources(reduction, name, notes);
	VECTOR_FOR_EACH (source, &reduction->sources)
		if (lost_share(reduction, source) > lost_share(reduction, worst))
			worst = source;
	if (lost_share(reduction, worst) <= NOTABLE_LOST_SHARE)
		return;
	reduction_describe_source(worst, &source_name);
	notes_add(notes,
		  "%s: %" PRIu64 " samples were lost while recording, %" PRIu64 " of them by %s; "
		  "record with larger buffers (-m) or a lower rate (-F)",
		  name, reduction_lost(reduction), worst->lost, buffer_string(&source_name));
}
