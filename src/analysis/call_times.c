#include "analysis/call_times.h"

#include <inttypes.h>

#include "base/clock.h"
#include "symbols/kernel/kallsyms.h"

enum { USUAL_BUCKETS = 22, MOST_BUCKETS = 1000 };

#define KALLSYMS "/proc/kallsyms"
#define MOST_LATENCY (UINT64_C(1) << 50)

struct error *latency_histogram_init(struct latency_histogram *histogram, struct bucket_plan plan)
{
	uint64_t second = plan.least ?: plan.step ?: 1;

	if (!plan.step && (plan.least || plan.most))
		return error_usage("--%s-latency works only with --bucket-range", plan.least ? "min" : "max");
	if (plan.step > MOST_LATENCY || plan.least > MOST_LATENCY || plan.most > MOST_LATENCY)
		return error_usage("a latency may be at most %" PRIu64, MOST_LATENCY);
	if (plan.most && plan.most < second)
		return error_usage("--max-latency must be at least %" PRIu64 ", where the first bucket ends",
				   second);
	uint64_t count = plan.most ? (plan.most - second) / plan.step + 2 : USUAL_BUCKETS;

	if (count > MOST_BUCKETS)
		return error_usage("that makes more than %d buckets; raise --bucket-range", MOST_BUCKETS);
	histogram->plan = plan;
	VECTOR_RESIZE(&histogram->buckets, count);
	for (size_t i = 1; i < count; i++)
		histogram->buckets.items[i].start =
			plan.step ? second + (i - 1) * plan.step : second << (i - 1);
	return NULL;
}

void latency_histogram_deinit(struct latency_histogram *histogram)
{
	VECTOR_DEINIT(&histogram->buckets);
}

void latency_histogram_add(void *context, UNUSED uint64_t function, uint64_t nanoseconds)
{
	struct latency_histogram *histogram = context;
	uint64_t value =
		histogram->plan.counts_nanoseconds ? nanoseconds : nanoseconds / NANOSECONDS_PER_MICROSECOND;
	uint64_t second = histogram->buckets.items[1].start, step = histogram->plan.step;
	uint64_t index = value < second ? 0 :
			 step		? 1 + (value - second) / step :
					  64 - (uint64_t)__builtin_clzll(value);

	histogram->buckets.items[MINIMUM(index, histogram->buckets.count - 1)].count++;
	spread_add(&histogram->nanoseconds, nanoseconds);
}

static void add_time(struct function_time *sum, struct function_time more)
{
	sum->count += more.count;
	sum->total += more.total;
	sum->most = MAXIMUM(sum->most, more.most);
}

void function_times_add(void *context, uint64_t function, uint64_t nanoseconds)
{
	struct function_times *times = context;
	struct function_time *time = hash_table_get(&times->by_address, function);

	if (!time)
		hash_table_add(&times->by_address, function, time = NEW(struct function_time));
	add_time(time, (struct function_time){ NULL, 1, nanoseconds, nanoseconds });
}

/* A table's last symbol has no known end, so the nearest of all counts. */
static char *name_of(const struct kallsyms *list, uint64_t address)
{
	const struct symbol *nearest = symbol_table_find(&list->core, address);

	VECTOR_FOR_EACH (module, &list->modules) {
		const struct symbol *symbol = symbol_table_find(&module->table, address);

		if (symbol && (!nearest || symbol->start > nearest->start))
			nearest = symbol;
	}
	return nearest ? copy_string(nearest->raw_name) : format_string("%#" PRIx64, address);
}

static void name_functions(struct function_times *times, struct notes *notes)
{
	CLEANUP(kallsyms_deinit) struct kallsyms list = { 0 };

	if (kallsyms_shows_addresses(KALLSYMS))
		notes_add_error(notes, kallsyms_read(&list, KALLSYMS, NULL));
	else
		notes_add(notes, KALLSYMS " hides its addresses, so the functions have no names; "
					  "run as root, with 'sysctl kernel.kptr_restrict=1'");
	kallsyms_finish_table(&list.core, 0);
	VECTOR_FOR_EACH (module, &list.modules)
		kallsyms_finish_table(&module->table, 0);
	HASH_TABLE_FOR_EACH (slot, &times->by_address) {
		VECTOR_PUSH(&times->rows, *(struct function_time *)slot->value);
		VECTOR_LAST(&times->rows).name = name_of(&list, slot->key);
	}
}

static double sort_value(const struct function_time *time, enum function_order order)
{
	return (double[]){ [BY_TOTAL] = (double)time->total,
			   [BY_MEAN] = (double)time->total / (double)time->count,
			   [BY_MOST] = (double)time->most,
			   [BY_COUNT] = (double)time->count,
			   [BY_NAME] = 0 }[order];
}

static int compare_functions(const void *first, const void *second, void *context)
{
	const struct function_time *a = first, *b = second;
	enum function_order order = *(const enum function_order *)context;

	return COMPARE(sort_value(b, order), sort_value(a, order)) ?: strcmp(a->name, b->name);
}

void function_times_finish(struct function_times *times, enum function_order order, struct notes *notes)
{
	size_t kept = 1;

	if (!times->by_address.count)
		return;
	name_functions(times, notes);
	struct function_time *rows = times->rows.items;

	qsort_r(rows, times->rows.count, sizeof(*rows), compare_functions, &(enum function_order){ BY_NAME });
	for (size_t i = 1; i < times->rows.count; i++) {
		if (text_equal(rows[i].name, rows[kept - 1].name)) {
			add_time(&rows[kept - 1], rows[i]);
			free(rows[i].name);
		} else {
			rows[kept++] = rows[i];
		}
	}
	times->rows.count = kept;
	qsort_r(rows, kept, sizeof(*rows), compare_functions, &order);
}

void function_times_deinit(struct function_times *times)
{
	VECTOR_FOR_EACH (row, &times->rows)
		free(row->name);
	VECTOR_DEINIT(&times->rows);
	hash_table_deinit_freeing(&times->by_address);
}
