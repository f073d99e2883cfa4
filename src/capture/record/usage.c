#include "capture/record/usage.h"

#include <sys/stat.h>

#include "base/hash_table.h"
#include "capture/proc.h"

enum { PAGE_SHIFT = 12, RECENT_BITS = 14 };

struct followed_process {
	VECTOR(struct followed_range) ranges;
	bool is_tidy; /* they are in order, and know their reach */
	bool has_lost_leader;
};

enum hit_kind {
	CERTAIN,
	WORD, /* in a register or on the stack: it counts only where a call can return, which is in code */
	ALIGNED_WORD, /* nor at the start of a mapping, which is an address that the loader holds */
	HIT_KINDS,
};

struct hit {
	int32_t pid;
	enum hit_kind kind;
	uint64_t address;
};

/*
 * What came in one reading of the rings. Whatever happened before it has come by the end of the next:
 * the mappings and forks before a hit, and the hits before an exit.
 */
struct round {
	VECTOR(struct hit) hits;
	VECTOR(struct task_record) forks;
	VECTOR(int32_t) exits;
};

enum { CURRENT, PREVIOUS, OLDEST, ROUND_COUNT };

struct usage {
	struct usage_listener listener;
	struct hash_table processes; /* by pid */
	struct round rounds[ROUND_COUNT];
	uint64_t epoch; /* changes with the mappings, so that an address is noted again */
	uint64_t recent[1 << RECENT_BITS]; /* hashes of the pages that were noted */
};

struct usage *usage_create(struct usage_listener listener)
{
	struct usage *usage = NEW(struct usage);

	usage->listener = listener;
	return usage;
}

void usage_destroy(struct usage *usage)
{
	HASH_TABLE_FOR_EACH (slot, &usage->processes)
		VECTOR_DEINIT(&((struct followed_process *)slot->value)->ranges);
	hash_table_deinit_freeing(&usage->processes);
	for (struct round *round = usage->rounds; round < usage->rounds + ROUND_COUNT; round++) {
		VECTOR_DEINIT(&round->hits);
		VECTOR_DEINIT(&round->forks);
		VECTOR_DEINIT(&round->exits);
	}
	free(usage);
}

void usage_note_mapping(struct usage *usage, int32_t pid, struct followed_range range)
{
	struct followed_process *process = hash_table_get(&usage->processes, (uint32_t)pid);

	if (range.file->is_used)
		return;
	if (!process)
		hash_table_add(&usage->processes, (uint32_t)pid, process = NEW(struct followed_process));
	VECTOR_PUSH(&process->ranges, range);
	process->is_tidy = false;
	range.file->mappings++;
	usage->epoch++;
}

static int compare_ranges(const void *first, const void *second)
{
	const struct followed_range *a = first, *b = second;

	return COMPARE(a->start, b->start) ?: COMPARE(a->end, b->end) ?: COMPARE(a->file, b->file);
}

/* Ranges may overlap, since we do not learn which came last. NULL if there are none. */
static struct followed_process *tidy_process(struct usage *usage, int32_t pid)
{
	struct followed_process *process = hash_table_get(&usage->processes, (uint32_t)pid);
	struct followed_range last = { 0 };
	size_t kept = 0;

	if (!process || process->is_tidy)
		return process && process->ranges.count ? process : NULL;
	VECTOR_SORT(&process->ranges, compare_ranges);
	VECTOR_FOR_EACH (range, &process->ranges) {
		if (range->file->is_used || !compare_ranges(range, &last)) {
			range->file->mappings--;
			continue;
		}
		range->reach = MAXIMUM(last.reach, range->end);
		process->ranges.items[kept++] = last = *range;
	}
	process->ranges.count = kept;
	process->is_tidy = true;
	return kept ? process : NULL;
}

static void inherit(struct usage *usage, const struct task_record *task)
{
	const struct followed_process *parent = tidy_process(usage, task->parent_pid);

	for (size_t i = 0; parent && i < parent->ranges.count; i++)
		usage_note_mapping(usage, task->pid, parent->ranges.items[i]);
}

void usage_note_fork(struct usage *usage, const struct task_record *task)
{
	if (task->pid == task->parent_pid)
		return;
	inherit(usage, task);
	VECTOR_PUSH(&usage->rounds[CURRENT].forks, *task);
}

void usage_note_exit(struct usage *usage, const struct task_record *task)
{
	struct followed_process *process = hash_table_get(&usage->processes, (uint32_t)task->pid);

	if (task->pid == task->tid || (process && process->has_lost_leader))
		VECTOR_PUSH(&usage->rounds[CURRENT].exits, task->pid);
}

static inline void note_hit(struct usage *usage, struct hit hit)
{
	uint64_t page = (hit.address >> PAGE_SHIFT) * HIT_KINDS + hit.kind;
	uint64_t hash = (page + (usage->epoch << 22 ^ (uint32_t)hit.pid) * 0xd6e8feb86659fd93ULL) *
			0x9e3779b97f4a7c15ULL;
	uint64_t *recent = &usage->recent[hash >> (64 - RECENT_BITS)];

	if (LIKELY(*recent == hash))
		return;
	*recent = hash;
	VECTOR_PUSH(&usage->rounds[CURRENT].hits, hit);
}

static inline void note_address(struct usage *usage, int32_t pid, uint64_t address)
{
	note_hit(usage, (struct hit){ pid, CERTAIN, address });
}

static inline void note_word(struct usage *usage, int32_t pid, uint64_t word)
{
	note_hit(usage, (struct hit){ pid, word % (1 << PAGE_SHIFT) ? WORD : ALIGNED_WORD, word });
}

/* The stack is unwound only when it is read, so any word in it may be a return address. */
static void note_copied_stack(struct usage *usage, const struct sample *sample)
{
	const struct followed_process *process = tidy_process(usage, sample->pid);
	size_t size = sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
	uint64_t value;

	for (unsigned number = 0; number < 64; number++)
		if (registers_get(&sample->user_registers, number, &value))
			note_word(usage, sample->pid, value);
	if (!process)
		return;
	uint64_t start = process->ranges.items[0].start, span = VECTOR_LAST(&process->ranges).reach - start;

	for (size_t at = 0; at + size <= sample->user_stack.size; at += size) {
		value = size == 4 ? load_u32(sample->user_stack.data + at) :
				    load_u64(sample->user_stack.data + at);
		if (value - start < span)
			note_word(usage, sample->pid, value);
	}
}

void usage_note_sample(struct usage *usage, const struct event *event, const struct record *record)
{
	struct sample sample;

	if (error_discard(sample_decode(event, record, &sample)))
		return;
	note_address(usage, sample.pid, sample.ip);
	if (event_has(event, PERF_SAMPLE_ADDR))
		note_address(usage, sample.pid, sample.address);
	for (uint32_t i = sample_user_part(&sample) + 1; i < sample.callchain_count; i++)
		note_address(usage, sample.pid, sample.callchain[i]);
	for (size_t i = 0; i < sample.branch_count; i++) {
		note_address(usage, sample.pid, sample.branches[i].from);
		note_address(usage, sample.pid, sample.branches[i].to);
	}
	if (sample.user_stack.size)
		note_copied_stack(usage, &sample);
}

static void settle_hit(struct usage *usage, struct hit hit)
{
	struct followed_process *process = tidy_process(usage, hit.pid);
	size_t low = 0, high = process ? process->ranges.count : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (process->ranges.items[middle].start <= hit.address)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low && process->ranges.items[low - 1].reach > hit.address; low--) {
		const struct followed_range *range = &process->ranges.items[low - 1];

		if (hit.address >= range->end ||
		    (hit.kind != CERTAIN && (!range->is_code || hit.address == range->start)))
			continue;
		process->is_tidy = false;
		if (range->file->is_used)
			continue;
		range->file->is_used = true;
		usage->listener.used(usage->listener.context, hit.pid, range);
	}
}

/* Other threads may outlive the main one, and one of them may take its place by an exec. */
static bool still_runs(int32_t pid)
{
	enum { LINKS_WITH_ONE_THREAD = 3 };
	AUTO_FREE char *threads = format_string("/proc/%d/task", pid);
	struct task_status leader;
	struct stat status;

	return !stat(threads, &status) && (status.st_nlink > LINKS_WITH_ONE_THREAD ||
					   (proc_task_status(pid, pid, &leader) && leader.state != 'Z'));
}

static void settle_exit(struct usage *usage, int32_t pid)
{
	struct followed_process *process = hash_table_get(&usage->processes, (uint32_t)pid);

	if (!process)
		return;
	process->has_lost_leader = true;
	if (process->ranges.count && still_runs(pid))
		return;
	VECTOR_FOR_EACH (range, &process->ranges)
		if (!--range->file->mappings && !range->file->is_used)
			usage->listener.unmapped(usage->listener.context, range->file);
	VECTOR_DEINIT(&process->ranges);
	free(hash_table_remove(&usage->processes, (uint32_t)pid));
}

void usage_settle(struct usage *usage)
{
	struct round *rounds = usage->rounds, oldest = rounds[OLDEST];

	for (int age = PREVIOUS; age >= CURRENT; age--)
		VECTOR_FOR_EACH (task, &rounds[age].forks)
			inherit(usage, task);
	VECTOR_FOR_EACH (hit, &rounds[PREVIOUS].hits)
		settle_hit(usage, *hit);
	VECTOR_FOR_EACH (pid, &oldest.exits)
		settle_exit(usage, *pid);
	oldest.hits.count = oldest.forks.count = oldest.exits.count = 0;
	rounds[OLDEST] = rounds[PREVIOUS];
	rounds[PREVIOUS] = rounds[CURRENT];
	rounds[CURRENT] = oldest;
}
