/* What the benchmarks share. Each is a command whose options add to these settings. */
#pragma once

#include "base/clock.h"
#include "cmd/support/subcommand.h"

struct sched_bench_settings {
	uint64_t groups, write_size;
	bool uses_pipes, uses_threads, is_nonblocking;
	const char *cgroups;
};

struct memory_bench_settings {
	const char *size, *chunk, *page, *function;
	bool counts_cycles;
};

struct futex_bench_settings {
	uint64_t threads, futexes, seconds, at_once; /* 0 for the default */
	int buckets; /* -1 leaves them to the kernel */
	bool is_shared, is_silent, locks_memory, broadcasts, inherits_priority, has_many;
};

struct bench_settings {
	bool is_simple;
	uint64_t runs; /* 0 if --repeat was not given */
	uint64_t loops; /* 0 for the benchmark's default */
	const char *heading; /* to print before the first output, or NULL */
	struct sched_bench_settings sched;
	struct memory_bench_settings memory;
	struct futex_bench_settings futex;
};

extern const struct subcommand sched_benchmarks[], syscall_benchmarks[], memory_benchmarks[],
	futex_benchmarks[];

#define BENCHMARK(name_, summary_, options, function)                                               \
	{                                                                                           \
		name_, &(const struct command)                                                      \
		{                                                                                   \
			.name = (name_), .summary = (summary_), .usage = "[OPTIONS]",               \
			.groups = (const struct option_group[]){ { "Benchmark", options }, { 0 } }, \
			.run = (function)                                                           \
		}                                                                                   \
	}

/* Takes 1 to a billion times a thousand, into a uint64_t. */
MUST_USE struct error *parse_positive(void *field, const char *value);
#define OPTION_POSITIVE(letter, name, field, help) \
	OPTION_CALLBACK(letter, name, struct bench_settings, field, "N", help, parse_positive)

/* Writes at once, since a benchmark may take long. */
MUST_USE PRINTF_LIKE(3) struct error *bench_print(struct bench_settings *settings,
						  struct invocation *invocation, const char *format, ...);

/* One run. */
typedef struct error *bench_timer(const void *context, uint64_t *nanoseconds);

/* The mean of as many runs as --repeat says, or of one. */
MUST_USE struct error *bench_time(const struct bench_settings *settings, bench_timer *timer,
				  const void *context, uint64_t *nanoseconds);

/* Prints the description, the time and, unless `operations` is 0, the rates. The simple format has only the time. */
MUST_USE struct error *bench_print_time(struct bench_settings *settings, struct invocation *invocation,
					const char *description, uint64_t nanoseconds, uint64_t operations);

static inline uint64_t bench_now(void)
{
	return clock_nanoseconds(CLOCK_MONOTONIC);
}
