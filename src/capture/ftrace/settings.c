#include "capture/ftrace/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/proc.h"

enum { MOST_BUFFER_BYTES = 16 << 20, MOST_TOTAL_BYTES = 512 << 20, LEAST_BUFFER_BYTES = 1 << 20 };

/* The inode that the kernel gives the first pid namespace. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

static const struct switch_file {
	const char *name;
	enum tracer_switch which;
	enum tracer tracer;
	enum setting_scope scope;
	bool is_inverted;
	const char *requirement;
} switch_files[] = {
	{ "func_stack_trace", SWITCH_STACKS, TRACER_FUNCTION, SETTING_OF_TRACER, false, "CONFIG_STACKTRACE" },
	{ "irq-info", SWITCH_INTERRUPT_STATE, TRACER_FUNCTION, SETTING_OF_INSTANCE },
	{ "funcgraph-args", SWITCH_ARGUMENTS, TRACER_GRAPH, SETTING_OF_TRACER, false,
	  "Linux 6.15 and CONFIG_FUNCTION_TRACE_ARGS" },
	{ "funcgraph-retval", SWITCH_RESULTS, TRACER_GRAPH, SETTING_OF_TRACER, false,
	  "Linux 6.5 and CONFIG_FUNCTION_GRAPH_RETVAL" },
	{ "funcgraph-retval-hex", SWITCH_HEX_RESULTS, TRACER_GRAPH, SETTING_OF_TRACER },
	{ "funcgraph-retaddr", SWITCH_CALLERS, TRACER_GRAPH, SETTING_OF_TRACER, false,
	  "Linux 6.13 and CONFIG_FUNCTION_GRAPH_RETADDR" },
	{ "sleep-time", SWITCH_NO_SLEEP, TRACER_GRAPH, SETTING_OF_TRACER, true },
	{ "funcgraph-irqs", SWITCH_NO_INTERRUPTS, TRACER_GRAPH, SETTING_OF_TRACER, true },
	{ "funcgraph-proc", SWITCH_CONTEXT, TRACER_GRAPH, SETTING_OF_TRACER },
	{ "funcgraph-abstime", SWITCH_CONTEXT, TRACER_GRAPH, SETTING_OF_TRACER },
	{ "latency-format", SWITCH_CONTEXT, TRACER_GRAPH, SETTING_OF_INSTANCE },
	{ "funcgraph-tail", SWITCH_TAILS, TRACER_GRAPH, SETTING_OF_TRACER },
};

static struct error *set_number(struct ftrace_instance *instance, enum setting_scope scope, const char *name,
				uint64_t number)
{
	AUTO_FREE char *text = format_string("%" PRIu64, number);

	return ftrace_set(instance, scope, name, text);
}

static struct error *set_switch(struct ftrace_instance *instance, const struct switch_file *file, bool is_on)
{
	AUTO_FREE char *name = format_string("options/%s", file->name);

	if (ftrace_has(instance, name))
		return set_number(instance, file->scope, name, is_on != file->is_inverted);
	return is_on ? error_create("this kernel's tracer has no option %s; it needs %s", file->name,
				    file->requirement ?: "a newer one") :
		       NULL;
}

static struct error *set_functions(struct ftrace_instance *instance, enum setting_scope scope,
				   const char *name, const struct string_list *patterns)
{
	VECTOR_FOR_EACH (pattern, patterns) {
		const char *colon = strchr(*pattern, ':');

		/* After a colon come commands, such as one that stops all tracing, and those would stay. */
		if (!**pattern || strpbrk(*pattern, " \t\n") || (colon && !text_starts_with(colon, ":mod:")))
			return error_usage(
				"'%s' is not a function or a pattern such as 'vfs_*' or '*:mod:ext4'",
				*pattern);
	}
	struct error *error = ftrace_set_list(instance, scope, name, patterns);

	if (error && error->system_code == EINVAL)
		return error_append(
			error,
			"; no function of that name can be traced, and `brisk ftrace -F` lists those that can");
	return error;
}

static struct error *set_cpus(struct ftrace_instance *instance, const struct cpu_list *cpus)
{
	AUTO_BUFFER mask = { 0 };

	for (int word = VECTOR_LAST(cpus) / 32; word >= 0; word--) {
		uint32_t bits = 0;

		VECTOR_FOR_EACH (cpu, cpus)
			bits |= *cpu / 32 == word ? UINT32_C(1) << *cpu % 32 : 0;
		buffer_printf(&mask, mask.size ? ",%08x" : "%x", bits);
	}
	return ftrace_set(instance, SETTING_OF_INSTANCE, "tracing_cpumask", buffer_string(&mask));
}

static bool has_kernels_pids(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) || status.st_ino == FIRST_PID_NAMESPACE;
}

static struct error *set_threads(struct ftrace_instance *instance, const struct target *target, bool inherits)
{
	AUTO_STRING_LIST traced = { 0 }, skipped = { 0 };

	VECTOR_FOR_EACH (thread, &target->threads)
		VECTOR_PUSH(&traced, format_string("%d", thread->tid));
	/* Otherwise each read of the trace would make more of it. */
	if (target->is_system_wide && has_kernels_pids())
		VECTOR_PUSH(&skipped, format_string("%d", getpid()));
	if (ftrace_has(instance, "set_ftrace_notrace_pid"))
		TRY(ftrace_set_list(instance, SETTING_OF_INSTANCE, "set_ftrace_notrace_pid", &skipped));
	TRY(set_number(instance, SETTING_OF_INSTANCE, "options/function-fork", inherits));
	return ftrace_set_list(instance, SETTING_OF_INSTANCE, "set_ftrace_pid", &traced);
}

/* The kernel's own size fills in a few milliseconds. */
static uint64_t usual_buffer_bytes(void)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
	uint64_t share = MINIMUM(memory / 64, MOST_TOTAL_BYTES) / (uint64_t)sysconf(_SC_NPROCESSORS_CONF);

	return MAXIMUM(MINIMUM(share, MOST_BUFFER_BYTES), LEAST_BUFFER_BYTES);
}

static struct error *set_graph_limits(struct ftrace_instance *instance, const struct tracing_options *options)
{
	TRY(set_functions(instance, SETTING_OF_KERNEL, "set_graph_function", &options->roots));
	TRY(set_functions(instance, SETTING_OF_KERNEL, "set_graph_notrace", &options->skipped_roots));
	TRY(set_number(instance, SETTING_OF_KERNEL, "max_graph_depth", options->most_depth));
	return set_number(instance, SETTING_OF_KERNEL, "tracing_thresh", options->least_microseconds);
}

struct error *tracer_set_up(struct ftrace_instance *instance, const struct tracing_options *options,
			    const struct target *target)
{
	const char *tracer = options->tracer == TRACER_GRAPH ? "function_graph" : "function";

	if (!target->is_system_wide && !has_kernels_pids())
		return error_create("ftrace knows processes only by their ids outside of containers; "
				    "run it on the host, or trace all with -a");
	TRY(ftrace_instance_open(instance, tracer));
	if (!proc_kernel_setting("ftrace_enabled", 1))
		return error_create("function tracing is switched off; run 'sysctl kernel.ftrace_enabled=1'");
	TRY(set_functions(instance, SETTING_OF_INSTANCE, "set_ftrace_filter", &options->functions));
	TRY(set_functions(instance, SETTING_OF_INSTANCE, "set_ftrace_notrace", &options->skipped_functions));
	if (options->tracer == TRACER_GRAPH)
		TRY(set_graph_limits(instance, options));
	for (const struct switch_file *file = switch_files; file < switch_files + COUNT_OF(switch_files);
	     file++)
		if (file->tracer == options->tracer)
			TRY(set_switch(instance, file, options->switches[file->which]));
	TRY(set_threads(instance, target, options->inherits) ?: set_cpus(instance, &target->cpus));
	TRY(set_number(instance, SETTING_OF_INSTANCE, "buffer_size_kb",
		       (options->buffer_bytes ?: usual_buffer_bytes()) >> 10));
	return ftrace_instance_start(instance, tracer);
}
