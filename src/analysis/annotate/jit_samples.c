#include "analysis/annotate/jit_samples.h"

#include "symbols/jit/map.h"

int32_t jit_file_pid(const char *path)
{
	const char *name = path_base_name(path);
	long pid = text_starts_with(name, "perf-") ? strtol(name + strlen("perf-"), NULL, 10) : 0;

	return pid > 0 && pid <= INT32_MAX ? (int32_t)pid : 0;
}

struct error *jit_samples_add_map(struct jit_samples *samples, const char *path)
{
	VECTOR_PUSH(&samples->maps, (struct jit_map){ path, jit_file_pid(path) });
	struct symbol_table *table = &VECTOR_LAST(&samples->maps).table;

	TRY(jit_map_read(path, table));
	if (!table->symbols.count)
		return error_create(
			"%s has no lines of the form START SIZE NAME; name the object files first, and then the maps",
			path);
	jit_map_mark_overlaps(table);
	symbol_table_finish(table, false);
	return NULL;
}

struct worker {
	const struct jit_samples *samples;
	struct hash_table hits;
	VECTOR(const struct symbol *) seen; /* on this sample's stack */
};

static void *create_worker(void *samples)
{
	struct worker *worker = NEW(struct worker);

	worker->samples = samples;
	return worker;
}

static int compare_hits(const void *first, const void *second)
{
	const struct jit_hit *a = first, *b = second;

	return COMPARE(a->event, b->event)			   ?:
		       COMPARE(a->map, b->map)			   ?:
		       COMPARE(a->symbol->start, b->symbol->start) ?:
								     COMPARE(a->distance, b->distance);
}

static bool is_same_hit(const void *a, const void *b)
{
	return !compare_hits(a, b);
}

static void count_hit(struct worker *worker, const struct jit_hit *hit)
{
	uint64_t key = hash_combine(hit->symbol->start + hit->distance, hit->event);

	VECTOR_FOR_EACH (seen, &worker->seen)
		if (*seen == hit->symbol)
			return;
	VECTOR_PUSH(&worker->seen, hit->symbol);
	struct jit_hit *known = hash_table_find(&worker->hits, key, is_same_hit, hit);

	if (known)
		tally_add(&known->counts, hit->counts);
	else
		hash_table_add(&worker->hits, key, copy_bytes(hit, sizeof(*hit)));
}

static struct error *count_sample(void *context, struct item *item, UNUSED struct buffer *output)
{
	struct worker *worker = context;
	int32_t pid = item->thread->pid;
	bool has_own_map = false;

	VECTOR_FOR_EACH (map, &worker->samples->maps)
		has_own_map |= map->pid && map->pid == pid;
	worker->seen.count = 0;
	for (uint32_t i = 0; i < MAXIMUM(item->stack->count, 1); i++) {
		uint64_t address = item->stack->count ? item->stack->frames[i]->address : item->sample.ip;

		VECTOR_FOR_EACH (map, &worker->samples->maps) {
			bool is_foreign = has_own_map && map->pid && map->pid != pid;
			const struct symbol *symbol =
				is_foreign ? NULL : symbol_table_find(&map->table, address);

			if (symbol) {
				count_hit(worker, &(struct jit_hit){ map,
								     symbol,
								     address - symbol->start,
								     item->event->index,
								     { 1, item->sample.period } });
				break;
			}
		}
	}
	return NULL;
}

static void finish_worker(void *context, void *state)
{
	struct jit_samples *samples = context;
	struct worker *worker = state;

	HASH_TABLE_FOR_EACH (slot, &worker->hits)
		VECTOR_PUSH(&samples->hits, *(struct jit_hit *)slot->value);
	hash_table_deinit_freeing(&worker->hits);
	VECTOR_DEINIT(&worker->seen);
	free(worker);
}

struct consumer jit_samples_consumer(struct jit_samples *samples)
{
	return (struct consumer){
		.context = samples,
		.needs = NEED_STACK,
		.worker_create = create_worker,
		.work = count_sample,
		.worker_finish = finish_worker,
	};
}

void jit_samples_finish(struct jit_samples *samples)
{
	VECTOR_SORT(&samples->hits, compare_hits);
}

void jit_samples_deinit(struct jit_samples *samples)
{
	VECTOR_FOR_EACH (map, &samples->maps)
		symbol_table_deinit(&map->table);
	VECTOR_DEINIT(&samples->maps);
	VECTOR_DEINIT(&samples->hits);
}
