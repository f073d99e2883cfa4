#include "analysis/c2c/verdict.h"

const char *sharing_kind_name(enum sharing_kind kind)
{
	static const char *const names[] = { "false sharing", "true sharing", "false and true sharing",
					     "unclear" };

	return names[kind];
}

/* A run of a line's visits. */
struct visits {
	const struct visit **items;
	size_t count;
};

static void sort_visits(struct visits visits, int (*compare)(const void *, const void *, void *),
			const struct profile *profile)
{
	qsort_r(visits.items, visits.count, sizeof(void *), compare, (void *)profile);
}

#define VISIT_AT(pointer) (*(const struct visit *const *)(pointer))

static int compare_offsets(const void *first, const void *second, void *profile)
{
	const struct visit *a = VISIT_AT(first), *b = VISIT_AT(second);

	return COMPARE(a->offset, b->offset)								 ?:
		       COMPARE(row_thread(profile, a->source)->tid, row_thread(profile, b->source)->tid) ?:
		       COMPARE(b->source->first_seen, a->source->first_seen);
}

static int compare_code(const void *first, const void *second, UNUSED void *profile)
{
	const struct profile_frame *a = VISIT_AT(first)->source->place, *b = VISIT_AT(second)->source->place;

	return name_compare(a->binary_path, b->binary_path) ?:
		       COMPARE(a->offset, b->offset)	    ?:
							      COMPARE(a->address, b->address);
}

static int compare_actors(const void *first, const void *second, UNUSED void *profile)
{
	const struct visit *a = VISIT_AT(first), *b = VISIT_AT(second);

	return COMPARE(a->actor, b->actor) ?: COMPARE(a->offset, b->offset);
}

static const struct profile_frame *busiest_code(struct visits visits)
{
	const struct profile_frame *busiest = NULL;
	uint64_t most = 0, sum = 0;

	sort_visits(visits, compare_code, NULL);
	for (size_t i = 0; i < visits.count; i++) {
		if (i && compare_code(&visits.items[i - 1], &visits.items[i], NULL))
			sum = 0;
		sum += visits.items[i]->writes + visits.items[i]->contended;
		if (!busiest || sum > most) {
			busiest = visits.items[i]->source->place;
			most = sum;
		}
	}
	return busiest;
}

/* The visits are of one offset, in order of tid. */
static struct line_field field_of(struct visits visits, const struct cache_line *line,
				  const struct profile *profile)
{
	struct line_field field = { visits.items[0]->offset };
	struct data_place data = { line->data.binary, line->data.offset + field.offset };

	field.variable = data_place_variable(data, &field.distance);
	for (size_t i = 0; i < visits.count; i++) {
		const struct visit *visit = visits.items[i];

		field.accesses += visit->tally.samples;
		field.writes += visit->writes;
		field.contended += visit->contended;
		if (!i || row_thread(profile, visit->source)->tid !=
				  row_thread(profile, visits.items[i - 1]->source)->tid)
			VECTOR_PUSH(&field.threads, visit->source->thread);
	}
	field.code = busiest_code(visits);
	return field;
}

/* What other threads than one did on a line: in all, and at the offsets that the one uses. */
struct others {
	uint64_t writes, writes_here, accesses, accesses_here;
};

/* The visits are one thread's, in order of offset. */
static void judge_actor(struct line_verdict *verdict, struct visits visits)
{
	struct others others = { 0 };
	uint64_t contended = 0;
	size_t next = 0;

	VECTOR_FOR_EACH (field, &verdict->fields) {
		uint64_t writes = field->writes, accesses = field->accesses;

		for (; next < visits.count && visits.items[next]->offset == field->offset; next++) {
			writes -= visits.items[next]->writes;
			accesses -= visits.items[next]->tally.samples;
			contended += visits.items[next]->contended;
		}
		others.writes += writes;
		others.accesses += accesses;
		if (accesses != field->accesses) {
			others.writes_here += writes;
			others.accesses_here += accesses;
		}
	}
	if (others.writes) {
		double needed = (double)others.writes_here / (double)others.writes;

		verdict->true_loads += (double)contended * needed;
		verdict->false_loads += (double)contended * (1 - needed);
	} else if (others.accesses && !others.accesses_here) {
		/* No write was sampled, but whichever of the others wrote has no data in common with this one. */
		verdict->false_loads += (double)contended;
	} else {
		verdict->unclear_loads += (double)contended;
	}
}

static enum sharing_kind kind_of(const struct line_verdict *verdict)
{
	enum { CLEAR_MAJORITY = 3 }; /* to one */

	if (verdict->unclear_loads >= verdict->false_loads + verdict->true_loads)
		return SHARING_UNCLEAR;
	if (verdict->false_loads >= CLEAR_MAJORITY * verdict->true_loads)
		return SHARING_FALSE;
	return verdict->true_loads >= CLEAR_MAJORITY * verdict->false_loads ? SHARING_TRUE : SHARING_MIXED;
}

void line_verdict_init(struct line_verdict *verdict, const struct cache_line *line,
		       const struct profile *profile)
{
	size_t count = line->visits.count;
	AUTO_FREE const struct visit **all = copy_bytes(line->visits.items, count * sizeof(void *));

	*verdict = (struct line_verdict){ 0 };
	sort_visits((struct visits){ all, count }, compare_offsets, profile);
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && all[end]->offset == all[start]->offset)
			end++;
		VECTOR_PUSH(&verdict->fields,
			    field_of((struct visits){ all + start, end - start }, line, profile));
	}
	sort_visits((struct visits){ all, count }, compare_actors, profile);
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && all[end]->actor == all[start]->actor)
			end++;
		judge_actor(verdict, (struct visits){ all + start, end - start });
	}
	verdict->kind = kind_of(verdict);
}

void line_verdict_deinit(struct line_verdict *verdict)
{
	VECTOR_FOR_EACH (field, &verdict->fields)
		numbers_deinit(&field->threads);
	VECTOR_DEINIT(&verdict->fields);
}
