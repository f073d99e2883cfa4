#include "perfdata/generic_events.h"

#include "base/text.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct generic_event events[] = {
	{ HARDWARE(CPU_CYCLES), "cycles", "cpu-cycles", "Processor cycles" },
	{ HARDWARE(INSTRUCTIONS), "instructions", NULL, "Instructions retired" },
	{ HARDWARE(CACHE_REFERENCES), "cache-references", NULL,
	  "Accesses to a cache, usually the last level" },
	{ HARDWARE(CACHE_MISSES), "cache-misses", NULL, "Misses in a cache, usually the last level" },
	{ HARDWARE(BRANCH_INSTRUCTIONS), "branches", "branch-instructions", "Branches retired" },
	{ HARDWARE(BRANCH_MISSES), "branch-misses", NULL, "Branches predicted wrongly" },
	{ HARDWARE(BUS_CYCLES), "bus-cycles", NULL, "Bus cycles" },
	{ HARDWARE(STALLED_CYCLES_FRONTEND), "stalled-cycles-frontend", "idle-cycles-frontend",
	  "Cycles in which no instruction was issued" },
	{ HARDWARE(STALLED_CYCLES_BACKEND), "stalled-cycles-backend", "idle-cycles-backend",
	  "Cycles in which no instruction was retired" },
	{ HARDWARE(REF_CPU_CYCLES), "ref-cycles", NULL, "Cycles at a constant reference frequency" },
	{ SOFTWARE(CPU_CLOCK), "cpu-clock", NULL, "Nanoseconds by the timer of each CPU" },
	{ SOFTWARE(TASK_CLOCK), "task-clock", NULL, "Nanoseconds that the task ran" },
	{ SOFTWARE(PAGE_FAULTS), "page-faults", "faults", "Page faults" },
	{ SOFTWARE(CONTEXT_SWITCHES), "context-switches", "cs", "Context switches" },
	{ SOFTWARE(CPU_MIGRATIONS), "cpu-migrations", "migrations", "Moves of a task to another CPU" },
	{ SOFTWARE(PAGE_FAULTS_MIN), "minor-faults", NULL, "Page faults served from memory" },
	{ SOFTWARE(PAGE_FAULTS_MAJ), "major-faults", NULL, "Page faults that waited for a disk" },
	{ SOFTWARE(ALIGNMENT_FAULTS), "alignment-faults", NULL, "Unaligned accesses that the kernel fixed" },
	{ SOFTWARE(EMULATION_FAULTS), "emulation-faults", NULL, "Instructions that the kernel emulated" },
	{ SOFTWARE(DUMMY), "dummy", NULL, "Counts nothing; carries other records" },
	{ SOFTWARE(BPF_OUTPUT), "bpf-output", NULL, "Data written by BPF programs" },
	{ SOFTWARE(CGROUP_SWITCHES), "cgroup-switches", NULL, "Context switches into another cgroup" },
};

const struct generic_event *generic_events_all(size_t *count)
{
	*count = COUNT_OF(events);
	return events;
}

const struct generic_event *generic_event_by_name(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(events); i++)
		if (text_equal(events[i].name, name) ||
		    (events[i].alias && text_equal(events[i].alias, name)))
			return &events[i];
	return NULL;
}

const struct generic_event *generic_event_by_config(uint32_t type, uint64_t config)
{
	for (size_t i = 0; i < COUNT_OF(events); i++)
		if (events[i].type == type && events[i].config == config)
			return &events[i];
	return NULL;
}

enum { READS = 1, WRITES = 2, PREFETCHES = 4 };

/* One part of a cache event's name. The index in its table is its number in the config. */
struct cache_word {
	const char *spellings[6];
	unsigned operations; /* of a cache */
};

static const struct cache_word caches[] = {
	{ { "L1-dcache", "l1-d", "l1d", "L1-data" }, READS | WRITES | PREFETCHES },
	{ { "L1-icache", "l1-i", "l1i", "L1-instruction" }, READS | PREFETCHES },
	{ { "LLC", "L2" }, READS | WRITES | PREFETCHES },
	{ { "dTLB", "d-tlb", "Data-TLB" }, READS | WRITES | PREFETCHES },
	{ { "iTLB", "i-tlb", "Instruction-TLB" }, READS },
	{ { "branch", "branches", "bpu", "btb", "bpc" }, READS },
	{ { "node" }, READS | WRITES | PREFETCHES },
};

/* The singular comes first, then the plural. */
static const struct cache_word operations[] = {
	{ { "load", "loads", "read" } },
	{ { "store", "stores", "write" } },
	{ { "prefetch", "prefetches", "speculative-read", "speculative-load" } },
};

static const struct cache_word results[] = {
	{ { "refs", "Reference", "ops", "access" } },
	{ { "misses", "miss" } },
};

bool cache_event_name(uint64_t config, struct buffer *out)
{
	unsigned cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16 & 0xff;

	if (cache >= COUNT_OF(caches) || operation >= COUNT_OF(operations) || result >= COUNT_OF(results) ||
	    !(caches[cache].operations & 1U << operation))
		return false;
	buffer_printf(out, "%s-%s%s", caches[cache].spellings[0], operations[operation].spellings[!result],
		      result ? "-misses" : "");
	return true;
}

/* Moves past a word of the table and the dash after it. Returns the word's index, or -1. */
static int take_word(const char **text, const struct cache_word *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (const char *const *spelling = words[i].spellings; *spelling; spelling++) {
			if (!text_starts_with(*text, *spelling))
				continue;
			const char *end = *text + strlen(*spelling);

			if (!*end || (*end == '-' && end[1])) {
				*text = *end ? end + 1 : end;
				return (int)i;
			}
		}
	}
	return -1;
}

bool cache_event_parse(const char *name, uint64_t *config)
{
	int cache = take_word(&name, caches, COUNT_OF(caches));

	if (cache < 0)
		return false;
	int operation = take_word(&name, operations, COUNT_OF(operations));
	int result = take_word(&name, results, COUNT_OF(results));

	if (operation < 0)
		operation = take_word(&name, operations, COUNT_OF(operations));
	operation = MAXIMUM(operation, 0);
	*config = cache_event_config(cache, operation, MAXIMUM(result, 0));
	return !*name && caches[cache].operations & 1U << operation;
}
