#include "analysis/kernel/usage.h"

const struct figure_name usage_figure_names[] = {
	{ "rate", USAGE_SHARE },
	{ "runtime", USAGE_RUNTIME },
	{ "tid", USAGE_TID | RISING },
	{ NULL },
};

static inline void count_run(struct usage *usage, struct usage_cpu *cpu, const struct hit *hit)
{
	uint64_t key = (uint64_t)cpu->tid << 32 | hit->cpu, length = hit_time_since(hit, cpu->since);
	struct usage_task *task = hash_table_get(&usage->by_tid_and_cpu, key);
	struct span comm = hit_text(hit, WORK_SWITCH_COMM);

	if (UNLIKELY(!task)) {
		task = ARENA_NEW(&usage->arena, struct usage_task);
		task->figures[USAGE_TID] = cpu->tid;
		task->figures[USAGE_CPU] = hit->cpu;
		hash_table_add(&usage->by_tid_and_cpu, key, task);
		VECTOR_PUSH(&usage->tasks, task);
	}
	memset(task->comm, 0, sizeof(task->comm));
	memcpy(task->comm, comm.data, MINIMUM(comm.size, sizeof(task->comm) - 1));
	task->named_at = hit->time;
	cpu->total += length;
	for (size_t i = 0; i < COUNT_OF(cpu->interrupted); i++) {
		uint64_t taken = MINIMUM(cpu->interrupted[i], length);

		cpu->in_interrupts[i] += taken;
		length -= taken;
	}
	task->figures[USAGE_RUNTIME] += length;
	cpu->idle += cpu->tid ? 0 : length;
}

static inline void take_switch(struct usage *usage, struct usage_cpu *cpu, const struct hit *hit)
{
	if (cpu->is_known && cpu->tid == hit->values[WORK_SWITCH_TID])
		count_run(usage, cpu, hit);
	cpu->is_known = true;
	cpu->tid = (uint32_t)hit->values[WORK_SWITCH_NEXT_TID];
	cpu->since = hit->time;
	cpu->interrupted[WORK_INTERRUPT] = cpu->interrupted[WORK_SOFT_INTERRUPT] = 0;
	cpu->is_interrupted[WORK_INTERRUPT] = cpu->is_interrupted[WORK_SOFT_INTERRUPT] = false;
}

static inline void take_interrupt(struct usage_cpu *cpu, const struct hit *hit)
{
	enum work_family family = work_family_of(hit);

	if (work_step_of(hit) == WORK_EXITS && cpu->is_interrupted[family]) {
		uint64_t length = hit_time_since(hit, cpu->entered_at[family]);

		cpu->interrupted[family] += length;
		/* A hard interrupt may come within a soft one, and its time counts once. */
		if (family == WORK_INTERRUPT)
			cpu->entered_at[WORK_SOFT_INTERRUPT] += length;
	}
	cpu->is_interrupted[family] = work_step_of(hit) == WORK_ENTERS;
	cpu->entered_at[family] = hit->time;
}

static void take_hits(void *context, const struct hit *hits, size_t count)
{
	struct usage *usage = context;
	const struct number_ranges *cpus = &usage->options->cpus;

	for (const struct hit *hit = hits; hit < hits + count; hit++) {
		if (cpus->count && !number_ranges_contain(cpus, hit->cpu))
			continue;
		if (UNLIKELY(hit->cpu >= usage->cpus.count))
			VECTOR_RESIZE(&usage->cpus, hit->cpu + 1);

		struct usage_cpu *cpu = &usage->cpus.items[hit->cpu];

		if (UNLIKELY(hit->kind == HIT_LOSS))
			cpu->is_known = false;
		else if (work_family_of(hit) == WORK_SCHEDULER)
			take_switch(usage, cpu, hit);
		else
			take_interrupt(cpu, hit);
	}
}

struct error *usage_init(struct usage *usage, const struct work_options *options,
			 const struct recording *recording, const struct trace_catalog *catalog)
{
	*usage = (struct usage){ .options = options };
	hit_reader_init(&usage->reader, recording, catalog);
	usage->reader.context = usage;
	usage->reader.take = take_hits;
	for (enum work_family family = WORK_INTERRUPT; family <= WORK_SOFT_INTERRUPT; family++)
		if (options->families >> family & 1)
			work_want_steps(&usage->reader, family, 1 << WORK_ENTERS | 1 << WORK_EXITS);
	if (work_want_steps(&usage->reader, WORK_SCHEDULER, 1 << WORK_ENTERS))
		return NULL;
	return error_create("%s has no sched:sched_switch events; record them with 'brisk kwork record'",
			    recording->name);
}

void usage_deinit(struct usage *usage)
{
	VECTOR_DEINIT(&usage->tasks);
	VECTOR_DEINIT(&usage->cpus);
	hash_table_deinit(&usage->by_tid_and_cpu);
	arena_deinit(&usage->arena);
	hit_reader_deinit(&usage->reader);
}

static uint64_t share_of(uint64_t time, uint64_t total)
{
	return total ? (uint64_t)((double)time * WHOLE_CPU / (double)total) : 0;
}

/* Makes the first part of each task stand for all of them. */
static void merge_parts(struct usage *usage, struct hash_table *wholes)
{
	VECTOR_FOR_EACH (item, &usage->tasks) {
		struct usage_task *part = *item, *whole = hash_table_get(wholes, part->figures[USAGE_TID]);
		uint64_t total = usage->cpus.items[part->figures[USAGE_CPU]].total;

		part->whole = whole ?: part;
		part->whole->figures[USAGE_SHARE] += share_of(part->figures[USAGE_RUNTIME], total);
		if (!whole && part->figures[USAGE_TID])
			hash_table_add(wholes, part->figures[USAGE_TID], part);
		if (!whole)
			continue;
		whole->figures[USAGE_RUNTIME] += part->figures[USAGE_RUNTIME];
		whole->merged_runtime += part->figures[USAGE_RUNTIME];
		if (part->named_at > whole->named_at) {
			memcpy(whole->comm, part->comm, sizeof(part->comm));
			whole->named_at = part->named_at;
		}
	}
}

void usage_finish(struct usage *usage, struct ranking ranking)
{
	CLEANUP(hash_table_deinit) struct hash_table wholes = { 0 };
	const char *name = usage->options->name;
	size_t kept = 0;

	merge_parts(usage, &wholes);
	VECTOR_FOR_EACH (item, &usage->tasks) {
		struct usage_task *part = *item;

		if (name && !text_equal(name, part->whole->comm))
			continue;
		if (part->figures[USAGE_TID])
			usage->cpus.items[part->figures[USAGE_CPU]].load +=
				part->figures[USAGE_RUNTIME] - part->merged_runtime;
		if (part == part->whole && part->figures[USAGE_RUNTIME])
			usage->tasks.items[kept++] = part;
	}
	usage->tasks.count = kept;
	VECTOR_FOR_EACH (cpu, &usage->cpus)
		cpu->load = share_of(cpu->load, cpu->total);
	if (!ranking.count)
		ranking = (struct ranking){ { USAGE_SHARE, USAGE_RUNTIME }, 2 };
	ranking_add(&ranking, USAGE_TID);
	ranking_add(&ranking, USAGE_CPU | RISING);
	ranking_sort(&ranking, usage->tasks.items, kept, SIZE_MAX);
}
