#include "cmd/bench/bench.h"

#include <inttypes.h>

#define SETTINGS struct bench_settings
#define MOST_COUNT UINT64_C(1000000000000)

struct error *parse_positive(void *field, const char *value)
{
	uint64_t *number = field;

	if (!text_to_unsigned(value, 10, number) || !*number || *number > MOST_COUNT)
		return error_usage("'%s' is not a number from 1 to %" PRIu64, value, MOST_COUNT);
	return NULL;
}

struct error *bench_print(SETTINGS *settings, struct invocation *invocation, const char *format, ...)
{
	AUTO_BUFFER out = { 0 };
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = format_string_v(format, arguments);

	va_end(arguments);
	buffer_printf(&out, "%s%s", TAKE(settings->heading) ?: "", text);
	return sink_flush(invocation_output(invocation), &out);
}

struct error *bench_time(const SETTINGS *settings, bench_timer *timer, const void *context,
			 uint64_t *nanoseconds)
{
	uint64_t runs = settings->runs ?: 1, total = 0;

	for (uint64_t run = 0; run < runs; run++) {
		TRY(timer(context, nanoseconds));
		total += *nanoseconds;
	}
	*nanoseconds = MAXIMUM(total / runs, 1);
	return NULL;
}

struct error *bench_print_time(SETTINGS *settings, struct invocation *invocation, const char *description,
			       uint64_t nanoseconds, uint64_t operations)
{
	AUTO_FREE char *seconds =
		format_string("%" PRIu64 ".%03" PRIu64, nanoseconds / NANOSECONDS_PER_SECOND,
			      nanoseconds / NANOSECONDS_PER_MILLISECOND % 1000);

	if (settings->is_simple)
		return bench_print(settings, invocation, "%s\n", seconds);
	TRY(bench_print(settings, invocation, "%s     Total time: %s [sec]\n", description, seconds));
	if (!operations)
		return NULL;
	double each = (double)nanoseconds / (double)operations;

	return bench_print(settings, invocation, "\n %14f usecs/op\n %14" PRIu64 " ops/sec\n", each / 1e3,
			   (uint64_t)(1e9 / each));
}

/* Choosing benchmarks */

#define COLLECTION(name_, summary_, benchmarks)                                                       \
	{                                                                                             \
		name_, &(const struct command)                                                        \
		{                                                                                     \
			.name = (name_), .summary = (summary_), .usage = "BENCHMARK [OPTIONS]\nall",  \
			.subcommands = (benchmarks), .order = OPTIONS_FIRST, .takes_arguments = true, \
			.run = run_##benchmarks                                                       \
		}                                                                                     \
	}

/* Of perf. */
static const char *const lacking[] = { "numa",	       "epoll",	  "internals",
				       "breakpoint",   "uprobe",  "sched seccomp-notify",
				       "mem find_bit", "mem mmap" };

/* `collection` is NULL if the word should name one. */
static struct error *find(const struct subcommand *table, const char *collection, const char *word,
			  const struct command **out)
{
	AUTO_FREE char *name = collection ? format_string("%s %s", collection, word) : copy_string(word);
	AUTO_STRING_LIST names = { 0 };
	AUTO_BUFFER list = { 0 };

	for (; table->name; table++) {
		*out = table->command;
		if (text_equal(table->name, word))
			return NULL;
		string_list_add(&names, table->name);
	}
	string_list_join(&names, ", ", &list);
	for (size_t i = 0; i < COUNT_OF(lacking); i++)
		if (text_equal(name, lacking[i]))
			return error_create("'%s' is a benchmark of perf that brisk does not have; it has %s",
					    name, buffer_string(&list));
	return error_suggest(error_usage("'%s' is none of %s", word, buffer_string(&list)), word, &names);
}

static struct error *list(SETTINGS *settings, struct invocation *invocation, const char *title,
			  const struct subcommand *table)
{
	TRY(bench_print(settings, invocation, "\n        # List of %s:\n\n", title));
	for (; table->name; table++)
		TRY(bench_print(settings, invocation, "%14s: %s\n", table->name, table->command->summary));
	return bench_print(settings, invocation, "%14s: %s\n\n", "all", "all of these");
}

static struct arguments after_first(struct arguments arguments)
{
	return (struct arguments){ arguments.words + 1, arguments.count - 1 };
}

static struct error *run_all(const SETTINGS *settings, struct invocation *invocation, const char *collection,
			     const struct subcommand *table)
{
	for (; table->name; table++) {
		SETTINGS own = *settings;

		TRY(bench_print(&own, invocation, "# Running %s/%s benchmark...\n", collection, table->name));
		TRY(table->command->run(&own, invocation));
		TRY(bench_print(&own, invocation, "\n"));
	}
	return NULL;
}

static struct error *check_all(const struct invocation *invocation)
{
	return invocation->arguments.count > 1 ? error_usage("nothing may follow 'all'") : NULL;
}

static struct error *run_collection(SETTINGS *settings, struct invocation *invocation, const char *name,
				    const struct subcommand *table)
{
	const char *word = invocation->arguments.words[0];
	const struct command *benchmark;

	if (!invocation->arguments.count) {
		AUTO_FREE char *title = format_string("available benchmarks for collection '%s'", name);

		return list(settings, invocation, title, table);
	}
	if (text_equal(word, "all"))
		return check_all(invocation) ?: run_all(settings, invocation, name, table);
	TRY(find(table, name, word, &benchmark));
	AUTO_FREE char *heading = format_string("# Running '%s/%s' benchmark:\n", name, word);

	settings->heading = settings->is_simple ? NULL : heading;
	return command_run_with(benchmark, settings, invocation, after_first(invocation->arguments));
}

static struct error *run_sched_benchmarks(void *settings, struct invocation *invocation)
{
	return run_collection(settings, invocation, "sched", sched_benchmarks);
}

static struct error *run_syscall_benchmarks(void *settings, struct invocation *invocation)
{
	return run_collection(settings, invocation, "syscall", syscall_benchmarks);
}

static struct error *run_memory_benchmarks(void *settings, struct invocation *invocation)
{
	return run_collection(settings, invocation, "mem", memory_benchmarks);
}

static struct error *run_futex_benchmarks(void *settings, struct invocation *invocation)
{
	return run_collection(settings, invocation, "futex", futex_benchmarks);
}

static const struct subcommand collections[] = {
	COLLECTION("sched", "the scheduler, pipes and sockets", sched_benchmarks),
	COLLECTION("syscall", "system calls", syscall_benchmarks),
	COLLECTION("mem", "copying and filling memory", memory_benchmarks),
	COLLECTION("futex", "the kernel's side of locks", futex_benchmarks),
	{ NULL },
};

static struct error *run(void *settings, struct invocation *invocation)
{
	const struct command *collection;

	invocation->pager_allowed = false;
	if (!invocation->arguments.count)
		return list(settings, invocation, "all available benchmark collections", collections);
	if (!text_equal(invocation->arguments.words[0], "all")) {
		TRY(find(collections, NULL, invocation->arguments.words[0], &collection));
		return command_run_with(collection, settings, invocation, after_first(invocation->arguments));
	}
	TRY(check_all(invocation));
	for (const struct subcommand *each = collections; each->name; each++)
		TRY(run_all(settings, invocation, each->name, each->command->subcommands));
	return NULL;
}

static struct error *parse_format(void *field, const char *value)
{
	*(bool *)field = text_equal(value, "simple");
	return *(bool *)field || text_equal(value, "default") ?
		       NULL :
		       error_usage("'%s' is neither default nor simple", value);
}

static const struct option options[] = {
	OPTION_CALLBACK('f', "format", SETTINGS, is_simple, "FORMAT",
			"default, or simple for only the result", parse_format),
	OPTION_POSITIVE('r', "repeat", runs,
			"give the mean of this many runs (default: 1, or 10 for short futex runs)"),
	OPTION_END,
};

static void set_defaults(void *context, UNUSED const struct config *config)
{
	SETTINGS *settings = context;

	settings->sched = (struct sched_bench_settings){ .groups = 10, .write_size = 4 };
	settings->memory = (struct memory_bench_settings){ "1MB", "0", "4KB", "all" };
	settings->futex = (struct futex_bench_settings){ .futexes = 1024, .seconds = 10, .buckets = -1 };
}

static const struct command bench = {
	.name = "bench",
	.summary = "time the scheduler, system calls, memory and futexes",
	.usage = "[OPTIONS] COLLECTION BENCHMARK [BENCHMARK OPTIONS]\n[OPTIONS] [COLLECTION] all",
	.groups = (const struct option_group[]){ { "Options", options }, { 0 } },
	.subcommands = collections,
	.order = OPTIONS_FIRST,
	.takes_arguments = true,
	.settings_size = sizeof(SETTINGS),
	.set_defaults = set_defaults,
	.run = run,
};
REGISTER_COMMAND(bench);
