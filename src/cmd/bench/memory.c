/* Copying and filling memory, with the C library and with the processor's own ways. */
#include <errno.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/event_open.h"
#include "capture/refusal.h"
#include "cmd/bench/bench.h"

#define SETTINGS struct bench_settings

/* A filler gets no source. */
struct function {
	const char *name, *description;
	void (*run)(char *target, const char *source, size_t size);
	bool is_extra; /* "all" leaves it out, as perf's does */
};

enum { FILLING = 0x5a };

static void copy_with_library(char *target, const char *source, size_t size)
{
	memcpy(target, source, size);
}

static void fill_with_library(char *target, UNUSED const char *source, size_t size)
{
	memset(target, FILLING, size);
}

#ifdef __x86_64__
#define FILLING_WORD (UINT64_C(0x0101010101010101) * FILLING)

/* In assembly, because a compiler would put vectors or the library in their place. */
// NOLINTBEGIN(readability-non-const-parameter): the assembly writes through them
static void copy_bytes_repeated(char *target, const char *source, size_t size)
{
	__asm__ volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(size) : : "memory");
}

static void copy_words_repeated(char *target, const char *source, size_t size)
{
	size_t words = size / 8;

	__asm__ volatile("rep movsq" : "+D"(target), "+S"(source), "+c"(words) : : "memory");
	if (size % 8)
		copy_bytes_repeated(target, source, size % 8);
}

static void copy_unrolled(char *target, const char *source, size_t size)
{
	for (; size >= 32; size -= 32, source += 32, target += 32)
		__asm__ volatile("mov (%1), %%r8; mov 8(%1), %%r9; mov 16(%1), %%r10; mov 24(%1), %%r11;"
				 "mov %%r8, (%0); mov %%r9, 8(%0); mov %%r10, 16(%0); mov %%r11, 24(%0)"
				 :
				 : "r"(target), "r"(source)
				 : "r8", "r9", "r10", "r11", "memory");
	if (size)
		copy_bytes_repeated(target, source, size);
}

static void fill_bytes_repeated(char *target, UNUSED const char *source, size_t size)
{
	__asm__ volatile("rep stosb" : "+D"(target), "+c"(size) : "a"(FILLING) : "memory");
}

static void fill_words_repeated(char *target, UNUSED const char *source, size_t size)
{
	size_t words = size / 8;

	__asm__ volatile("rep stosq" : "+D"(target), "+c"(words) : "a"(FILLING_WORD) : "memory");
	if (size % 8)
		fill_bytes_repeated(target, NULL, size % 8);
}

static void fill_unrolled(char *target, UNUSED const char *source, size_t size)
{
	for (; size >= 64; size -= 64, target += 64)
		__asm__ volatile("mov %1, (%0); mov %1, 8(%0); mov %1, 16(%0); mov %1, 24(%0);"
				 "mov %1, 32(%0); mov %1, 40(%0); mov %1, 48(%0); mov %1, 56(%0)"
				 :
				 : "r"(target), "r"(FILLING_WORD)
				 : "memory");
	if (size)
		fill_bytes_repeated(target, NULL, size);
}
// NOLINTEND(readability-non-const-parameter)
#endif

static const struct function copiers[] = {
	{ "default", "Default memcpy() provided by glibc", copy_with_library },
#ifdef __x86_64__
	{ "x86-64-unrolled", "unrolled memcpy() through general registers", copy_unrolled },
	{ "x86-64-movsq", "movsq-based memcpy()", copy_words_repeated },
	{ "x86-64-movsb", "movsb-based memcpy()", copy_bytes_repeated, true },
#endif
	{ NULL },
};

static const struct function fillers[] = {
	{ "default", "Default memset() provided by glibc", fill_with_library },
#ifdef __x86_64__
	{ "x86-64-unrolled", "unrolled memset() from a general register", fill_unrolled },
	{ "x86-64-stosq", "stosq-based memset()", fill_words_repeated },
	{ "x86-64-stosb", "stosb-based memset()", fill_bytes_repeated, true },
#endif
	{ NULL },
};

struct trial {
	const struct function *function;
	uint64_t size, chunk, page_size, loops;
	char *target, *source; /* or NULL */
	int cycles; /* a counter, or -1 to take the time */
};

static size_t mapped_size(const struct trial *trial)
{
	return ALIGN_UP(trial->size, trial->page_size);
}

static void trial_deinit(struct trial *trial)
{
	if (trial->target)
		munmap(trial->target, mapped_size(trial));
	if (trial->source)
		munmap(trial->source, mapped_size(trial));
	descriptor_close(&trial->cycles);
}

static struct error *parse_bytes(const char *text, uint64_t *bytes)
{
	static const char *const units[] = { "B", "KB", "MB", "GB", "TB" };
	AUTO_FREE char *digits = copy_string_part(text, strspn(text, "0123456789"));
	const char *unit = text + strlen(digits);

	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (strcasecmp(*unit ? unit : "B", units[i]) == 0 && text_to_unsigned(digits, 10, bytes) &&
		    *bytes < UINT64_C(1) << (60 - 10 * i)) {
			*bytes <<= 10 * i;
			return NULL;
		}
	}
	return error_usage("'%s' is not a size such as 64KB or 1GB", text);
}

static struct error *map_buffer(const struct trial *trial, const SETTINGS *settings, int filling, char **out)
{
	bool is_huge = trial->page_size > 4096;
	int huge = is_huge ? MAP_HUGETLB | __builtin_ctzll(trial->page_size) << MAP_HUGE_SHIFT : 0;
	char *bytes = mmap(NULL, mapped_size(trial), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | huge, -1, 0);

	if (bytes == MAP_FAILED)
		return error_append(error_system(errno, "cannot map %s in pages of %s", settings->memory.size,
						 settings->memory.page),
				    "%s", is_huge ? "; reserve some in /sys/kernel/mm/hugepages" : "");
	if (!is_huge)
		madvise(bytes, mapped_size(trial), MADV_NOHUGEPAGE);
	*out = memset(bytes, filling, trial->size);
	return NULL;
}

static struct error *open_cycles(int *descriptor)
{
	struct perf_event_attr attribute = { PERF_TYPE_HARDWARE, sizeof(attribute), PERF_COUNT_HW_CPU_CYCLES,
					     .exclude_kernel = rights_paranoid_level() > 1 };

	*descriptor = event_open_once(&attribute, 0, -1, -1, 0);
	return *descriptor < 0 ? refusal_explain(-*descriptor, "cycles", &attribute, 0) : NULL;
}

static struct error *trial_init(struct trial *trial, const SETTINGS *settings, bool has_source)
{
	const struct memory_bench_settings *memory = &settings->memory;

	TRY(parse_bytes(memory->size, &trial->size) ?: parse_bytes(memory->chunk, &trial->chunk));
	TRY(parse_bytes(memory->page, &trial->page_size));
	if (!trial->size)
		return error_usage("the size must be above 0");
	if (trial->page_size != 4 << 10 && trial->page_size != 2 << 20 && trial->page_size != 1 << 30)
		return error_usage("the page size '%s' is none of 4KB, 2MB and 1GB", memory->page);
	trial->chunk = trial->chunk ?: trial->size;
	trial->loops = settings->loops ?: 1;
	if (memory->counts_cycles)
		TRY(open_cycles(&trial->cycles));
	TRY(map_buffer(trial, settings, 0, &trial->target));
	return has_source ? map_buffer(trial, settings, FILLING, &trial->source) : NULL;
}

static struct error *read_meter(const struct trial *trial, uint64_t *value)
{
	if (trial->cycles < 0)
		*value = bench_now();
	else if (read(trial->cycles, value, sizeof(*value)) != sizeof(*value))
		return error_system(errno, "cannot read the cycles");
	return NULL;
}

static void run_once(const struct trial *trial)
{
	for (uint64_t at = 0; at < trial->size; at += trial->chunk)
		trial->function->run(trial->target + at, trial->source ? trial->source + at : NULL,
				     MINIMUM(trial->chunk, trial->size - at));
}

static struct error *measure(const void *context, uint64_t *cost)
{
	const struct trial *trial = context;
	uint64_t start, end;

	memset(trial->target, 0, trial->size);
	run_once(trial); /* warms the caches */
	TRY(read_meter(trial, &start));
	for (uint64_t i = 0; i < trial->loops; i++)
		run_once(trial);
	TRY(read_meter(trial, &end));
	*cost = end - start;
	if (trial->target[0] != FILLING || memcmp(trial->target, trial->target + 1, trial->size - 1) != 0)
		return error_create("%s left wrong bytes in memory", trial->function->name);
	return NULL;
}

static struct error *run_function(SETTINGS *settings, struct invocation *invocation,
				  const struct trial *trial)
{
	static const char *const units[] = { "bytes/sec", "KB/sec", "MB/sec", "GB/sec" };
	double bytes = (double)trial->size * (double)trial->loops;
	size_t unit = 0;
	uint64_t cost;

	TRY(bench_print(settings, invocation, "# function '%s' (%s)\n", trial->function->name,
			trial->function->description));
	if (!settings->is_simple)
		TRY(bench_print(settings, invocation, "# Copying %s bytes ...\n\n", settings->memory.size));
	TRY(bench_time(settings, measure, trial, &cost));
	double result = trial->cycles < 0 ? bytes * 1e9 / (double)cost : (double)cost / bytes;

	if (settings->is_simple)
		return bench_print(settings, invocation, "%f\n", result);
	for (; trial->cycles < 0 && result >= 1024 && unit + 1 < COUNT_OF(units); unit++)
		result /= 1024;
	return bench_print(settings, invocation, " %14f %s\n", result,
			   trial->cycles < 0 ? units[unit] : "cycles/byte");
}

static bool is_chosen(const struct function *function, const char *name)
{
	return text_equal(name, function->name) || (text_equal(name, "all") && !function->is_extra);
}

static struct error *run_functions(SETTINGS *settings, struct invocation *invocation,
				   const struct function *table)
{
	const char *name = settings->memory.function;
	CLEANUP(trial_deinit) struct trial trial = { table, .cycles = -1 };

	if (text_equal(name, "help")) {
		TRY(bench_print(settings, invocation, "Available functions:\n"));
		for (; table->name; table++)
			TRY(bench_print(settings, invocation, "\t%s ... %s\n", table->name,
					table->description));
		return NULL;
	}
	while (trial.function->name && !is_chosen(trial.function, name))
		trial.function++;
	if (!trial.function->name)
		return error_usage("there is no function '%s'; -f help lists them", name);
	TRY(trial_init(&trial, settings, table == copiers));
	for (; trial.function->name; trial.function++)
		if (is_chosen(trial.function, name))
			TRY(run_function(settings, invocation, &trial));
	return NULL;
}

static struct error *run_memcpy(void *settings, struct invocation *invocation)
{
	return run_functions(settings, invocation, copiers);
}

static struct error *run_memset(void *settings, struct invocation *invocation)
{
	return run_functions(settings, invocation, fillers);
}

static const struct option options[] = {
	OPTION_STRING('s', "size", SETTINGS, memory.size, "SIZE",
		      "of the memory, in B, KB, MB, GB or TB (default: 1MB)"),
	OPTION_STRING('k', "chunk", SETTINGS, memory.chunk, "SIZE", "for each call (default: all of it)"),
	OPTION_STRING('p', "page", SETTINGS, memory.page, "SIZE", "of the pages: 4KB (default), 2MB or 1GB"),
	OPTION_STRING('f', "function", SETTINGS, memory.function, "NAME", "help lists them (default: all)"),
	OPTION_POSITIVE('l', "nr_loops", loops, "passes over the memory (default: 1)"),
	OPTION_FLAG('c', "cycles", SETTINGS, memory.counts_cycles, "count cycles instead of time"),
	OPTION_END,
};

const struct subcommand memory_benchmarks[] = {
	BENCHMARK("memcpy", "copy memory", options, run_memcpy),
	BENCHMARK("memset", "fill memory", options, run_memset),
	{ NULL },
};
