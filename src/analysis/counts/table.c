#include "analysis/counts/table.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/hash_table.h"

enum { MOST_VALUES = 1 << 22 };

static void running_mean_add(struct running_mean *mean, double value)
{
	double distance = value - mean->mean;

	mean->mean += distance / ++mean->count;
	mean->squares += distance * (value - mean->mean);
}

double running_mean_error(const struct running_mean *mean)
{
	return mean->count < 2 ? 0 : sqrt(mean->squares / (mean->count - 1) / mean->count);
}

struct builder {
	struct count_table *table;
	const struct count_sheet *sheet;
	const struct count_table_options *options;
	enum count_span span;
	struct hash_table places; /* by key */
	size_t *column_of_event;
};

static const struct cpu_position *position_of(const struct builder *builder, int cpu)
{
	const struct cpu_topology *topology = builder->options->topology;

	return cpu >= 0 && (size_t)cpu < topology->count ? &topology->items[cpu] : NULL;
}

static uint64_t core_key(const struct cpu_position *at)
{
	return (uint64_t)(uint16_t)at->socket << 48 | (uint64_t)(uint16_t)at->die << 32 | (uint32_t)at->core;
}

/* The first counted CPU of the same core. */
static int first_sibling(const struct builder *builder, const struct counted_event *event, int cpu)
{
	const struct cpu_position *own = position_of(builder, cpu);

	VECTOR_FOR_EACH (other, &event->cells)
		if (own && position_of(builder, other->cpu) &&
		    core_key(position_of(builder, other->cpu)) == core_key(own))
			return other->cpu;
	return cpu;
}

static unsigned cache_level(const struct builder *builder, const struct cpu_position *at)
{
	unsigned last = MOST_CACHE_LEVELS;

	while (last > 1 && !at->caches[last - 1])
		last--;
	return builder->options->style.cache_level ?: last;
}

static struct error *find_cluster_or_cache(const struct builder *builder, int cpu, uint64_t *key)
{
	const struct cpu_position *at = position_of(builder, cpu);
	bool is_cache = builder->table->grouping == COUNTS_BY_CACHE;
	int id = is_cache ? at->caches[cache_level(builder, at) - 1] : at->cluster;

	*key = core_key(at) >> 32 << 32 | (uint32_t)id;
	return id ? NULL :
		    error_create("it is not known in which such %s CPU %d sits; --per-core shows each core",
				 is_cache ? "cache" : "cluster", cpu);
}

/* Places are ordered by their keys. */
static struct error *find_key(const struct builder *builder, const struct counted_event *event,
			      const struct count_cell *cell, uint64_t *key)
{
	enum count_grouping grouping = builder->table->grouping;
	const struct cpu_position *at = position_of(builder, cell->cpu);

	*key = grouping == COUNTS_BY_THREAD ? cell->thread : 0;
	if (grouping == COUNTS_IN_TOTAL || grouping == COUNTS_BY_THREAD)
		return NULL;
	if (cell->cpu < 0)
		return error_create("threads were counted on whichever CPU they ran, so the counts cannot be "
				    "split by CPU; count with -a or -C");
	if (grouping == COUNTS_BY_CPU)
		*key = (uint64_t)(event->sums_per_core ? first_sibling(builder, event, cell->cpu) :
							 cell->cpu);
	else if (!at)
		return error_create("it is not known where CPU %d sits; -A shows each CPU", cell->cpu);
	else if (grouping == COUNTS_BY_CLUSTER || grouping == COUNTS_BY_CACHE)
		return find_cluster_or_cache(builder, cell->cpu, key);
	else if (grouping == COUNTS_BY_NODE)
		*key = (uint32_t)at->node;
	else
		*key = core_key(at) >> (grouping == COUNTS_BY_SOCKET ? 48 :
					grouping == COUNTS_BY_DIE    ? 32 :
								       0);
	return NULL;
}

static struct count_place make_place(const struct builder *builder, const struct count_cell *cell,
				     uint64_t key)
{
	const struct named_thread *thread = &builder->sheet->threads.items[cell->thread];
	const struct cpu_position *known = position_of(builder, cell->cpu);
	struct cpu_position at = known ? *known : (struct cpu_position){ 0 };
	struct count_place place = { .position = at, .key = key };

#define LABEL(last, ...) (snprintf(place.stem, sizeof(place.stem), __VA_ARGS__), place.number = (last))
	switch (builder->table->grouping) {
	case COUNTS_BY_CPU:
		LABEL((int)key, "CPU");
		break;
	case COUNTS_BY_CORE:
		LABEL(at.core, "S%d-D%d-C", at.socket, at.die);
		break;
	case COUNTS_BY_CLUSTER:
		LABEL(at.cluster - 1, "S%d-D%d-CLS", at.socket, at.die);
		break;
	case COUNTS_BY_CACHE:
		LABEL((int)(uint32_t)key - 1, "S%d-D%d-L%u-ID", at.socket, at.die, cache_level(builder, &at));
		break;
	case COUNTS_BY_DIE:
		LABEL(at.die, "S%d-D", at.socket);
		break;
	case COUNTS_BY_SOCKET:
		LABEL(at.socket, "S");
		break;
	case COUNTS_BY_NODE:
		LABEL(at.node, "N");
		break;
	case COUNTS_BY_THREAD:
		LABEL(thread->tid, "%s-", thread->comm);
		break;
	case COUNTS_IN_TOTAL:
		break;
	}
#undef LABEL
	return place;
}

static int compare_places(const void *left, const void *right)
{
	return COMPARE(((const struct count_place *)left)->key, ((const struct count_place *)right)->key);
}

static bool repeats_core_sums(const struct builder *builder)
{
	return builder->options->repeats_core_sums && builder->table->grouping == COUNTS_BY_CPU;
}

static struct error *find_places(struct builder *builder)
{
	struct count_table *table = builder->table;
	uint64_t key;

	VECTOR_FOR_EACH (event, &builder->sheet->events) {
		VECTOR_FOR_EACH (cell, &event->cells) {
			TRY(find_key(builder, event, cell, &key));
			if (repeats_core_sums(builder))
				key = (uint64_t)cell->cpu;
			if (!hash_table_put(&builder->places, key, table))
				VECTOR_PUSH(&table->places, make_place(builder, cell, key));
		}
	}
	/* Unsupported events still need a row. */
	if (!table->places.count) {
		table->grouping = COUNTS_IN_TOTAL;
		VECTOR_PUSH(&table->places, (struct count_place){ 0 });
	}
	VECTOR_SORT(&table->places, compare_places);
	VECTOR_FOR_EACH (place, &table->places)
		hash_table_put(&builder->places, place->key, place);
	return NULL;
}

static char *column_name(const struct counted_event *event, const struct count_table_options *options)
{
	const char *within = counted_event_name_within_core(event),
		   *slash = within ? strrchr(within, '/') : NULL;

	if (slash && options->merges_hybrid)
		return format_string("%.*s%s%s", (int)(slash - within), within, slash[1] ? ":" : "",
				     slash + 1);
	if (options->keeps_pmus_apart && event->pmu_name && !text_starts_with(event->name, event->pmu_name))
		return format_string("%s [%s]", event->name, event->pmu_name);
	return copy_string(event->name);
}

static bool is_same_column(const void *value, const void *wanted)
{
	const struct count_column *a = value, *b = wanted;

	return text_equal(a->name, b->name) && text_equal(a->cgroup ?: "", b->cgroup ?: "");
}

/* Events of one origin that end up with one name share a column. */
static void find_columns(struct builder *builder)
{
	struct count_table *table = builder->table;
	struct hash_table by_origin = { 0 };

	VECTOR_RESERVE(&table->columns, builder->sheet->events.count);
	for (size_t i = 0; i < builder->sheet->events.count; i++) {
		const struct counted_event *event = &builder->sheet->events.items[i];
		AUTO_FREE char *name = column_name(event, builder->options);
		struct count_column wanted = { .name = name, .cgroup = event->cgroup };
		uint64_t key = hash_bytes(event->origin, name, strlen(name));
		struct count_column *column = hash_table_find(&by_origin, key, is_same_column, &wanted);

		if (!column) {
			VECTOR_PUSH(&table->columns,
				    (struct count_column){ TAKE(name), copy_string(event->unit),
							   event->cgroup ? copy_string(event->cgroup) : NULL,
							   event->scale, event->attribute, event->origin,
							   event->sums_per_core });
			column = &VECTOR_LAST(&table->columns);
			hash_table_add(&by_origin, key, column);
		}
		builder->column_of_event[i] = (size_t)(column - table->columns.items);
	}
	hash_table_deinit(&by_origin);
}

static struct counter_reading reading_of(const struct builder *builder, const struct counted_event *event,
					 const struct count_cell *cell)
{
	return builder->span == COUNTS_OF_ROUND ? count_cell_change(event, cell) : cell->total;
}

/*
 * A thread's event on one kind of core stands still while the thread is on another kind. That is
 * not multiplexing, so the event is enabled only for its share of the time.
 */
static double enabled_time(const struct builder *builder, const struct counted_event *event, size_t position)
{
	const struct count_cell *cell = &event->cells.items[position];
	struct counter_reading own = reading_of(builder, event, cell);
	double running_anywhere = 0;
	unsigned kinds = 0;

	if (cell->cpu >= 0 || !counted_event_name_within_core(event))
		return (double)own.enabled;
	VECTOR_FOR_EACH (other, &builder->sheet->events) {
		if (other->origin == event->origin && position < other->cells.count &&
		    other->cells.items[position].thread == cell->thread) {
			running_anywhere +=
				(double)reading_of(builder, other, &other->cells.items[position]).running;
			kinds++;
		}
	}
	/* Of an event that was named for one kind alone, the two causes cannot be told apart. */
	if (kinds == 1)
		return (double)own.enabled;
	return running_anywhere ? (double)own.enabled * ((double)own.running / running_anywhere) : 0;
}

static void add_to_value(const struct builder *builder, struct count_value *value, double count,
			 double enabled, double running)
{
	if (builder->options->style.scales && running > 0 && running < enabled)
		count = floor(count * enabled / running);
	value->state = MAXIMUM(value->state, running > 0 && enabled > 0 ? COUNT_COUNTED : COUNT_NOT_COUNTED);
	value->count =
		(struct running_mean){ .mean = value->count.mean + (running > 0 ? count : 0), .count = 1 };
	value->enabled += enabled;
	value->running += running;
}

/* As in perf, a grand total is scaled as a whole, and other places counter by counter. */
static struct error *add_event(const struct builder *builder, const struct counted_event *event,
			       size_t column)
{
	struct count_table *table = builder->table;
	double count = 0, enabled = 0, running = 0;
	uint64_t key;

	for (size_t place = 0; !event->cells.count && place < table->places.count; place++) {
		struct count_value *value = count_table_at(table, place, column);

		value->state = MAXIMUM(value->state, COUNT_UNSUPPORTED);
		value->cpu_count = MAXIMUM(value->cpu_count, 1U);
	}
	for (size_t i = 0; i < event->cells.count; i++) {
		struct counter_reading reading = reading_of(builder, event, &event->cells.items[i]);

		TRY(find_key(builder, event, &event->cells.items[i], &key));
		const struct count_place *place = hash_table_get(&builder->places, key);
		struct count_value *value =
			count_table_at(table, (size_t)(place - table->places.items), column);

		value->cpu_count++;
		count += (double)reading.value;
		enabled += enabled_time(builder, event, i);
		running += (double)reading.running;
		if (table->grouping != COUNTS_IN_TOTAL || i + 1 == event->cells.count) {
			add_to_value(builder, value, count, enabled, running);
			count = enabled = running = 0;
		}
	}
	return NULL;
}

static struct count_value *value_of_cpu(const struct builder *builder, int cpu, size_t column)
{
	const struct count_place *place = hash_table_get(&builder->places, (uint64_t)cpu);

	return count_table_at(builder->table, (size_t)(place - builder->table->places.items), column);
}

static void repeat_core_sums(const struct builder *builder, const struct counted_event *event, size_t column)
{
	builder->table->columns.items[column].sums_per_core = false;
	VECTOR_FOR_EACH (cell, &event->cells)
		*value_of_cpu(builder, cell->cpu, column) =
			*value_of_cpu(builder, first_sibling(builder, event, cell->cpu), column);
}

static struct error *build(struct builder *builder)
{
	struct count_table *table = builder->table;
	const struct count_sheet *sheet = builder->sheet;
	uint64_t start = builder->span == COUNTS_OF_ROUND ? MINIMUM(sheet->previous_time, sheet->time) : 0;

	running_mean_add(&table->seconds, (double)(sheet->time - start) / (double)NANOSECONDS_PER_SECOND);
	TRY(find_places(builder));
	find_columns(builder);
	if (table->places.count * table->columns.count > MOST_VALUES)
		return error_create("a table of %zu events at %zu places is too large", table->columns.count,
				    table->places.count);
	table->values = NEW_ARRAY(struct count_value, table->places.count * table->columns.count);
	for (size_t i = 0; i < sheet->events.count; i++)
		TRY(add_event(builder, &sheet->events.items[i], builder->column_of_event[i]));
	for (size_t i = 0; repeats_core_sums(builder) && i < sheet->events.count; i++)
		if (sheet->events.items[i].sums_per_core)
			repeat_core_sums(builder, &sheet->events.items[i], builder->column_of_event[i]);
	return NULL;
}

struct error *count_table_init(struct count_table *table, const struct count_sheet *sheet,
			       const struct count_table_options *options, enum count_span span)
{
	AUTO_FREE size_t *column_of_event = NEW_ARRAY(size_t, sheet->events.count);
	struct builder builder = { table, sheet, options, span, .column_of_event = column_of_event };

	*table = (struct count_table){ .grouping = options->style.grouping };
	struct error *error = build(&builder);

	hash_table_deinit(&builder.places);
	return error;
}

void count_table_deinit(struct count_table *table)
{
	VECTOR_FOR_EACH (column, &table->columns) {
		free(column->name);
		free(column->unit);
		free(column->cgroup);
	}
	VECTOR_DEINIT(&table->columns);
	VECTOR_DEINIT(&table->places);
	free(table->values);
	*table = (struct count_table){ 0 };
}

struct error *count_table_add_run(struct count_table *means, struct count_table *run)
{
	if (!means->seconds.count) {
		*means = *run;
		*run = (struct count_table){ 0 };
		return NULL;
	}
	if (means->places.count != run->places.count || means->columns.count != run->columns.count)
		return error_create("the CPUs or threads changed between runs, so their counts have no mean");
	running_mean_add(&means->seconds, run->seconds.mean);
	for (size_t i = 0; i < means->places.count * means->columns.count; i++) {
		struct count_value *mean = &means->values[i];
		const struct count_value *value = &run->values[i];

		/* A run in which the event got no counter says nothing about its count. */
		if (mean->state != COUNT_COUNTED)
			mean->count = (struct running_mean){ 0 };
		if (value->state == COUNT_COUNTED)
			running_mean_add(&mean->count, value->count.mean);
		mean->state = MAXIMUM(mean->state, value->state);
		mean->enabled += (value->enabled - mean->enabled) / means->seconds.count;
		mean->running += (value->running - mean->running) / means->seconds.count;
	}
	return NULL;
}
