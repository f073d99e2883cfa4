#include "analysis/cluster/rank_parts.h"

#include <ctype.h>

#include "base/clock.h"
#include "profile/events.h"

#define OTHER_MPI "MPI (call unknown)"

static const char *const part_names[PART_KIND_LIMIT] = { "computing", NULL, "OpenMP barrier",
							 "waiting for a CPU", "other waits" };

static bool is_mpi_library(const char *path)
{
	static const char *const prefixes[] = { "libmpi", "libopen-pal", "libopen-rte", "mca_",	  "libucp",
						"libuct", "libfabric",	 "libpsm",	"libpmix" };

	for (size_t i = 0; path && i < COUNT_OF(prefixes); i++)
		if (text_starts_with(path_base_name(path), prefixes[i]))
			return true;
	return false;
}

/* "MPI_Allreduce" for that, "PMPI_Allreduce", and Fortran's "mpi_allreduce_" and "ompi_allreduce_f". */
static const char *call_of(struct reduction *reduction, const struct profile_frame *frame)
{
	const char *name = frame->name ?: "";
	bool is_fortran = text_starts_with(name, "ompi_") && text_ends_with(name, "_f");

	name += tolower((uint8_t)*name) == 'p' || is_fortran;
	/* A program's own functions may be named so too, in lower case. */
	if (!text_starts_with(name, "MPI_") &&
	    !(text_starts_with(name, "mpi_") && is_mpi_library(frame->binary_path)))
		return NULL;
	AUTO_FREE char *call = copy_string_part(name, strcspn(name, "@."));
	size_t length = strlen(call);

	for (const char *const *end = (const char *const[]){ "_", "_", "_f08", "_f", NULL }; *end; end++)
		if (length > strlen("MPI_") + strlen(*end) && text_ends_with(call, *end))
			call[length -= strlen(*end)] = '\0';
	for (size_t i = 0; i < length; i++)
		call[i] = (char)(i <= strlen("MPI_") ? toupper : tolower)((uint8_t)call[i]);
	return reduction_keep(reduction, call);
}

/* The outermost call counts. A stack without frame pointers may reach no call. */
static const char *mpi_part_of(struct reduction *reduction, const char *const *by_frame, uint32_t stack)
{
	const char *part = NULL;

	STACK_FOR_EACH (each, reduction->profile, stack) {
		const char *own = by_frame[reduction->profile->stacks.items[each].frame];

		part = own && (!part || !text_equal(own, OTHER_MPI)) ? own : part;
	}
	return part;
}

static enum part_kind other_part_of(const struct profile *profile, uint32_t stack)
{
	const struct profile_frame *frame = stack ? stack_frame(profile, stack) : NULL;

	if (stack_is_at_barrier(profile, stack))
		return PART_BARRIER;
	if (!frame || frame->kind != FRAME_STATE)
		return PART_COMPUTING;
	return text_equal(frame->name, RUNNABLE_FRAME_NAME) ? PART_RUNNABLE :
	       text_equal(frame->name, WAITING_FRAME_NAME)  ? PART_BLOCKED :
							      PART_COMPUTING;
}

static uint32_t timing_event(const struct profile *profile)
{
	uint32_t event = profile_event_named(profile, NULL);

	return event != NO_EVENT && profile->events.items[event].is_time ? event : NO_EVENT;
}

/* The library's helper threads wait all their lives, and are no part of the program. */
static bool *find_program_threads(const struct profile *profile, const char *const *by_frame, uint32_t pid)
{
	bool *counts = NEW_ARRAY(bool, profile->threads.count);

	VECTOR_FOR_EACH (row, &profile->rows) {
		const struct profile_thread *thread = row_thread(profile, *row);

		counts[(*row)->thread] |= (uint32_t)thread->pid == pid && thread->tid == thread->pid;
		STACK_FOR_EACH (each, profile,
				(uint32_t)thread->pid != pid || counts[(*row)->thread] ? EMPTY_STACK :
											 (*row)->stack) {
			const char *own = by_frame[profile->stacks.items[each].frame];

			counts[(*row)->thread] |= own ? !text_equal(own, OTHER_MPI) :
							frame_is_in_openmp(stack_frame(profile, each));
		}
	}
	return counts;
}

static int compare_parts(const void *left, const void *right)
{
	return strcmp(((const struct source_part *)left)->name, ((const struct source_part *)right)->name);
}

void rank_parts_count(struct reduction *reduction)
{
	const struct profile *profile = reduction->profile;
	struct reduced_source *source = reduction->sources.items;
	AUTO_FREE const char **by_frame = NEW_ARRAY(const char *, profile->frames.count);
	VECTOR(struct source_part) parts = { 0 };
	uint32_t event = timing_event(profile);
	bool is_parallel = false;

	VECTOR_FOR_EACH (frame, &profile->frames) {
		by_frame[(*frame)->number] = call_of(reduction, *frame)			   ?:
						     is_mpi_library((*frame)->binary_path) ? OTHER_MPI :
											     NULL;
		is_parallel |= by_frame[(*frame)->number] || frame_is_in_openmp(*frame);
	}
	if (event == NO_EVENT || !is_parallel)
		return;
	AUTO_FREE bool *counts = find_program_threads(profile, by_frame, source->pid);

	VECTOR_FOR_EACH (row, &profile->rows) {
		if ((*row)->event != event || !counts[(*row)->thread])
			continue;
		const char *name = mpi_part_of(reduction, by_frame, (*row)->stack) ?:
					   part_names[other_part_of(profile, (*row)->stack)];
		size_t i = 0;

		while (i < parts.count && !text_equal(parts.items[i].name, name))
			i++;
		if (i == parts.count)
			VECTOR_PUSH(&parts, (struct source_part){ reduction_keep(reduction, name) });
		parts.items[i].time += (*row)->tally.weight;
	}
	VECTOR_SORT(&parts, compare_parts);
	source->parts = arena_copy(&reduction->arena, parts.items, parts.count * sizeof(*parts.items));
	source->part_count = (uint32_t)parts.count;
	VECTOR_DEINIT(&parts);
}

static enum part_kind kind_of(const struct source_part *part)
{
	for (enum part_kind kind = 0; kind < PART_KIND_LIMIT; kind++)
		if (part_names[kind] && text_equal(part_names[kind], part->name))
			return kind;
	return PART_MPI;
}

bool rank_parts_add_up(const struct reduced_source *source, uint64_t times[PART_KIND_LIMIT])
{
	memset(times, 0, PART_KIND_LIMIT * sizeof(*times));
	for (const struct source_part *part = source->parts; part < source->parts + source->part_count;
	     part++)
		times[kind_of(part)] = add_saturating(times[kind_of(part)], part->time);
	return source->part_count;
}

static const struct reduced_function *find_excess(const struct reduction *reduction,
						  const struct reduced_source *awaited)
{
	uint32_t event = reduction_find_event(reduction, WALL_TIME_EVENT_NAME);
	const struct reduced_function *found = NULL;
	double most = 0;

	VECTOR_FOR_EACH (each, &reduction->functions) {
		const struct reduced_function *function = *each;
		double excess = (double)function->self.most -
				(double)function->self.sum / (double)reduction->sources.count;

		if ((event < reduction->events.count ? function->event == event :
						       reduction->events.items[function->event].is_time) &&
		    &reduction->sources.items[function->self.slowest] == awaited && function->name &&
		    !is_mpi_library(function->binary) && excess > most) {
			most = excess;
			found = function;
		}
	}
	return found;
}

static const char *find_busiest_call(const struct reduction *reduction)
{
	CLEANUP(hash_table_deinit_freeing) struct hash_table sums = { 0 };
	struct source_part busiest = { 0 };

	VECTOR_FOR_EACH (source, &reduction->sources) {
		for (const struct source_part *part = source->parts;
		     part < source->parts + source->part_count; part++) {
			uint64_t *sum = hash_table_get(&sums, (uintptr_t)part->name);

			if (!sum)
				hash_table_add(&sums, (uintptr_t)part->name, sum = NEW(uint64_t));
			*sum = add_saturating(*sum, part->time);
			if (kind_of(part) == PART_MPI && *sum > busiest.time)
				busiest = (struct source_part){ part->name, *sum };
		}
	}
	return busiest.name;
}

struct rank_verdict rank_verdict_of(const struct reduction *reduction)
{
	uint64_t own[PART_KIND_LIMIT] = { [PART_MPI] = UINT64_MAX }, times[PART_KIND_LIMIT], others = 0;
	double sums[PART_KIND_LIMIT] = { 0 }, all = 0, most = 0;
	struct rank_verdict verdict = { 0 };

	VECTOR_FOR_EACH (source, &reduction->sources) {
		if (!rank_parts_add_up(source, times))
			continue;
		others += verdict.awaited != NULL;
		for (size_t kind = 0; kind < PART_KIND_LIMIT; kind++)
			sums[kind] += (double)times[kind];
		if (times[PART_MPI] < own[PART_MPI]) {
			memcpy(own, times, sizeof(own));
			verdict.awaited = source;
		}
	}
	for (enum part_kind kind = 0; others && kind < PART_KIND_LIMIT; kind++) {
		all += sums[kind] = (sums[kind] - (double)own[kind]) / (double)others;
		if (kind != PART_MPI && (double)own[kind] - sums[kind] > most) {
			most = (double)own[kind] - sums[kind];
			verdict.reason = kind;
		}
	}
	/* Less than a twentieth of a rank's time is not worth a verdict. */
	if (!others || !most || sums[PART_MPI] - (double)own[PART_MPI] < all / 20)
		return (struct rank_verdict){ 0 };
	return (struct rank_verdict){ verdict.awaited,
				      own[PART_MPI],
				      (uint64_t)sums[PART_MPI],
				      verdict.reason,
				      own[verdict.reason],
				      (uint64_t)sums[verdict.reason],
				      find_excess(reduction, verdict.awaited),
				      find_busiest_call(reduction) };
}

void rank_verdict_describe(const struct rank_verdict *verdict, struct buffer *out)
{
	static const char *const doings[PART_KIND_LIMIT] = { "computes", NULL, "is at OpenMP barriers",
							     "waits for a CPU", "is blocked outside MPI" };
	const double second = NANOSECONDS_PER_SECOND;

	if (!verdict->awaited)
		return;
	buffer_add_string(out, "The others wait for ");
	reduction_describe_source(verdict->awaited, out);
	buffer_printf(
		out,
		", mostly in %s: they spend %.3f s in MPI, and it spends %.3f s.\nIt %s for %.3f s, against their %.3f s",
		verdict->call, (double)verdict->others_mpi / second, (double)verdict->own_mpi / second,
		doings[verdict->reason], (double)verdict->own_time / second,
		(double)verdict->others_time / second);
	if (verdict->function)
		buffer_printf(out, ", and is furthest behind in %s", verdict->function->name);
	buffer_add_char(out, '.');
}
