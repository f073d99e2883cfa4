#include "cmd/support/record_options.h"

#include <ctype.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "capture/record/crew.h"
#include "capture/record/registers.h"
#include "capture/topology_features.h"
#include "cmd/support/guest_options.h"

#define SETTINGS struct record_settings
#define FLAG(letter, name, field, help) OPTION_FLAG(letter, name, SETTINGS, options.field, help)
#define CALLBACK(letter, name, field, value, help, ...) \
	OPTION_CALLBACK(letter, name, SETTINGS, options.field, value, help, __VA_ARGS__)

static bool is_negated(const char *value)
{
	return value && text_equal(value, OPTION_NEGATED);
}

static struct error *set_switch(void *field, const char *value)
{
	*(enum event_switch *)field = is_negated(value) ? EVENT_SWITCH_OFF : EVENT_SWITCH_ON;
	return NULL;
}

static struct error *clear_switch(void *field, const char *value)
{
	return set_switch(field, is_negated(value) ? NULL : OPTION_NEGATED);
}

static struct error *set_positive(void *field, const char *value)
{
	if (!text_to_unsigned(value, 0, field) || !*(uint64_t *)field)
		return error_usage("'%s' is not a whole number above 0", value);
	return NULL;
}

static struct error *set_milliseconds(void *field, const char *value)
{
	uint64_t count;

	if (!text_to_unsigned(value, 10, &count) || count > UINT32_MAX)
		return error_usage("'%s' is not a number of milliseconds", value);
	*(uint64_t *)field = count * NANOSECONDS_PER_MILLISECOND;
	return NULL;
}

static struct error *set_frequency(void *field, const char *value)
{
	*(uint64_t *)field = FREQUENCY_MOST;
	return text_equal(value, "max") ? NULL : set_positive(field, value);
}

/* perf's --count is the period, and no event's name is a number. */
static struct error *set_count(void *field, const char *value)
{
	struct record_options *options = CONTAINER_OF(field, struct record_options, period);

	if (strchr("-+.", *value) || (isdigit((unsigned char)*value) && !strchr(value, ':')))
		return set_positive(field, value);
	return event_list_parse(&options->counted_events, value);
}

static struct error *use_usual_call_graph(void *field, UNUSED const char *value)
{
	SETTINGS *settings = CONTAINER_OF(field, SETTINGS, options.call_graph);

	if (settings->options.call_graph.mode == CALL_GRAPH_OFF)
		settings->options.call_graph = settings->usual_call_graph;
	return NULL;
}

static struct error *set_call_graph(void *field, const char *value)
{
	return call_graph_parse(is_negated(value) ? "no" : value, field);
}

static struct error *set_branch_filter(void *field, const char *value)
{
	if (*(uint64_t *)field)
		return error_usage("give one of -b and -j, once");
	return branch_filter_parse(value ?: "any", field);
}

static struct error *set_registers(void *field, const char *value)
{
	return registers_parse(value, field);
}

static struct error *set_clock(void *field, const char *value)
{
	static const struct {
		const char *name;
		int id;
	} clocks[] = {
		{ "monotonic", CLOCK_MONOTONIC },
		{ "mono", CLOCK_MONOTONIC },
		{ "monotonic_raw", CLOCK_MONOTONIC_RAW },
		{ "raw", CLOCK_MONOTONIC_RAW },
		{ "realtime", CLOCK_REALTIME },
		{ "real", CLOCK_REALTIME },
		{ "boottime", CLOCK_BOOTTIME },
		{ "boot", CLOCK_BOOTTIME },
		{ "tai", CLOCK_TAI },
	};
	struct record_options *options = CONTAINER_OF(field, struct record_options, clock_id);
	const char *name = strncasecmp(value, "CLOCK_", strlen("CLOCK_")) ? value : value + strlen("CLOCK_");
	int64_t number;

	for (size_t i = 0; i < COUNT_OF(clocks); i++) {
		if (!strcasecmp(name, clocks[i].name) ||
		    (text_to_signed(value, &number) && number == clocks[i].id)) {
			options->has_clock = true;
			options->clock_id = clocks[i].id;
			return NULL;
		}
	}
	return error_usage("'%s' is not a clock for events; there are monotonic (1), monotonic_raw (4), "
			   "realtime (0), boottime (7) and tai (11)",
			   value);
}

static struct error *set_buffer_size(void *field, const char *value)
{
	uint64_t page = (uint64_t)getpagesize(), most = UINT64_C(4) << 30, pages, bytes = 0;

	if (text_to_unsigned(value, 10, &pages))
		bytes = pages <= most / page ? pages * page : 0;
	else if (strchr(value, ','))
		return error_usage("the second size is for hardware traces, which are not recorded");
	else if (!size_parse(value, &bytes))
		bytes = 0;
	if (!bytes || bytes > most)
		return error_usage("'%s' is not a number of pages, or a size such as 8M, up to 4G", value);
	for (*(uint64_t *)field = page; *(uint64_t *)field < bytes;)
		*(uint64_t *)field *= 2;
	return NULL;
}

static struct error *set_size(void *field, const char *value)
{
	if (!size_parse(value, field) || !*(uint64_t *)field)
		return error_usage("'%s' is not a size such as 500M; the units are B, K, M and G", value);
	return NULL;
}

/* The unit may be left out. */
static struct error *set_bytes(void *field, const char *value)
{
	AUTO_FREE char *with_unit = format_string("%sB", value);

	return size_parse(with_unit, field) && *(uint64_t *)field ? NULL : set_size(field, value);
}

static struct error *set_switching(void *field, const char *value)
{
	struct output_switching *switching = field;
	AUTO_STRING_LIST parts = { 0 };
	uint64_t number;

	string_list_split(&parts, value ?: "signal", ",");
	VECTOR_FOR_EACH (part, &parts) {
		if (text_equal(*part, "signal"))
			switching->on_signal = true;
		else if (size_parse(*part, &number) && number)
			switching->bytes = number;
		else if (duration_parse(*part, &number) && number)
			switching->nanoseconds = number;
		else
			return error_usage("'%s' is not 'signal', a size such as 100M or a time such as 30s",
					   *part);
	}
	return parts.count ? NULL : error_usage("the value is empty");
}

static struct error *set_compression(void *field, const char *value)
{
	uint64_t level = !is_negated(value);

	if (value && level && (!text_to_unsigned(value, 10, &level) || level > INT8_MAX))
		return error_usage("'%s' is not a level from 1 to 22", value);
	*(int *)field = (int)level;
	return NULL;
}

static struct error *set_threads(void *field, const char *value)
{
	uint64_t count = MINIMUM(topology_count(value ?: "cpu"), (size_t)CREW_MOST_MEMBERS);

	if (!count && strchr(value, '/'))
		return error_usage(
			"masks are not supported, for any thread empties any buffer: give their number");
	if (!count && (!text_to_unsigned(value, 10, &count) || !count || count > CREW_MOST_MEMBERS))
		return error_usage("'%s' is not cpu, core, package, numa or a number from 1 to %d", value,
				   CREW_MOST_MEMBERS);
	*(unsigned *)field = (unsigned)count;
	return NULL;
}

static struct error *set_described(void *field, const char *value)
{
	static const struct {
		const char *name;
		unsigned parts;
	} kinds[] = {
		{ "no", 0 },
		{ "all", RUNNING_ALL },
		{ "task", RUNNING_TASKS },
		{ "mmap", RUNNING_TASKS | RUNNING_MAPPINGS },
		{ "cgroup", RUNNING_CGROUPS },
	};
	AUTO_STRING_LIST names = { 0 };

	*(unsigned *)field = RUNNING_ALL;
	string_list_split(&names, value, ",");
	VECTOR_FOR_EACH (name, &names) {
		size_t row = 0;

		while (row < COUNT_OF(kinds) && strcasecmp(*name, kinds[row].name) != 0)
			row++;
		if (row == COUNT_OF(kinds))
			return error_usage("'%s' is not no, all, task, mmap or cgroup", *name);
		*(unsigned *)field &= ~kinds[row].parts;
	}
	return NULL;
}

const struct option record_event_options[] = {
	CALLBACK('e', "event", events, "EVENTS",
		 "what to sample (default: cycles, or cpu-clock without a PMU)", event_list_option),
	CALLBACK(0, "pfm-events", events, "EVENTS", NULL, event_list_option),
	CALLBACK(0, "filter", events, "FILTER", "the kernel's filter for the events of the last -e",
		 event_list_filter_option),
	CALLBACK('F', "freq", frequency, "HZ", "samples per second of running, or 'max' (default: 4000)",
		 set_frequency),
	CALLBACK('c', "count", period, "N|EVENTS",
		 "sample every Nth event; or count these events too, without sampling them", set_count),
	FLAG(0, "strict-freq", strict_frequency, "fail if the kernel's limit is below the frequency"),
	FLAG('n', "no-samples", no_samples, "only count the events"),
	FLAG(0, "all-user", all_user, "measure user space only"),
	FLAG(0, "all-kernel", all_kernel, "measure the kernel only"),
	SIDE_OPTION(struct record_settings, options.side,
		    "measure the host (the default), its virtual machines or both"),
	FLAG(0, "exclude-perf", exclude_self, "leave out the tracepoints that the recorder itself hits"),
	OPTION_REFUSED(0, "group", "write the group as -e '{A,B}'"),
	OPTION_REFUSED(0, "clang-opt", "BPF source files are not events here"),
	OPTION_REFUSED(0, "clang-path", "BPF source files are not events here"),
	OPTION_END,
};

const struct option record_target_options[] = {
	FLAG('a', "all-cpus", target.all_cpus, "every task on every CPU (the default without a command)"),
	OPTION_STRING('C', "cpu", SETTINGS, options.target.cpus, "CPUS", "only on these CPUs, such as 0,2-5"),
	OPTION_LIST('p', "pid", SETTINGS, options.target.pids, "PIDS", "these running processes"),
	FLAG(0, "tree", target.includes_descendants,
	     "with -p, also their children, and theirs, that run already"),
	OPTION_LIST('t', "tid", SETTINGS, options.target.tids, "TIDS", "these running threads"),
	OPTION_STRING('u', "uid", SETTINGS, options.target.user, "USER",
		      "the running processes of this user"),
	OPTION_STRING('G', "cgroup", SETTINGS, options.cgroups, "NAMES",
		      "with -a or -C, only this cgroup; or one for each event"),
	CALLBACK('i', "no-inherit", inherit, NULL, "do not follow new threads and children", clear_switch,
		 .negatable = true),
	FLAG(0, "per-thread", per_thread, "one buffer for each thread, not each CPU; implies --no-inherit"),
	OPTION_END,
};

const struct option record_stack_options[] = {
	CALLBACK('g', NULL, call_graph, NULL, "record stacks, by frame pointers unless configured otherwise",
		 use_usual_call_graph),
	CALLBACK(0, "call-graph", call_graph, "MODE",
		 "record stacks: fp[,FRAMES][,defer], unwind[,BYTES], dwarf[,BYTES] or lbr", set_call_graph,
		 .negatable = true),
	FLAG(0, "off-cpu", off_cpu, "also record where threads wait, and for how long"),
	CALLBACK(0, "off-cpu-thresh", off_cpu_threshold, "MS",
		 "give shorter waits with the same stack one sample (default: 0)", set_milliseconds),
	FLAG(0, "heap", heap, "also record who allocates memory, what makes the peak, and what leaks"),
	CALLBACK(0, "heap-interval", heap_interval, "SIZE",
		 "sample once in this many bytes, on average; 1 for every block (default: 256K)", set_bytes),
	FLAG(0, "no-python", no_python,
	     "with unwind, give native frames only, and load no agent into the command"),
	FLAG(0, "user-callchains", user_chains_only, "only the user part of each stack"),
	FLAG(0, "kernel-callchains", kernel_chains_only, "only the kernel part of each stack"),
	OPTION_END,
};

const struct option record_field_options[] = {
	FLAG('d', "data", with_address, "the data address of each sample, and where the data came from"),
	FLAG(0, "sample-mem-info", with_data_source, "only where the data came from"),
	CALLBACK(0, "data-mmap", data_mappings, NULL, "mappings of data too (the default with -d)",
		 set_switch, .negatable = true),
	FLAG('W', "weight", with_weight, "each sample's cost, such as a load's latency"),
	CALLBACK('b', "branch-any", branch_filter, NULL, "the last branches taken", set_branch_filter),
	CALLBACK('j', "branch-filter", branch_filter, "KINDS",
		 "the last branches of some kinds, such as any_call,u", set_branch_filter),
	FLAG('R', "raw-samples", with_raw, "each event's raw data"),
	FLAG('s', "stat", thread_counts, "each thread's counts, also in perf's own records"),
	CALLBACK('T', "timestamp", with_time, NULL, "the time of each sample", set_switch, .negatable = true),
	CALLBACK('P', "period", with_period, NULL, "the period of each sample, also where it is fixed",
		 set_switch, .negatable = true),
	FLAG(0, "sample-cpu", with_cpu, "the CPU of each sample"),
	FLAG(0, "sample-identifier", with_identifier, "the event's id, at a fixed place in each record"),
	FLAG(0, "running-time", with_running_time, "with :S, how long the events were enabled and running"),
	FLAG(0, "phys-data", with_physical_address, "the physical data address"),
	FLAG(0, "data-page-size", with_data_page_size, "the size of the data's page"),
	FLAG(0, "code-page-size", with_code_page_size, "the size of the code's page"),
	FLAG(0, "transaction", with_transaction, "the flags of a hardware transaction"),
	CALLBACK('I', "intr-regs", interrupt_registers, "[REGISTERS]",
		 "the registers at the interrupt; '?' lists them", set_registers),
	CALLBACK(0, "user-regs", user_registers, "[REGISTERS]", "the registers in user space", set_registers),
	FLAG(0, "switch-events", switch_events, "a record for each context switch"),
	FLAG(0, "latency", switch_events, "the same, for report --latency"),
	FLAG(0, "namespaces", namespaces, "a record of each task's namespaces"),
	FLAG(0, "all-cgroups", all_cgroups, "the cgroup of each sample"),
	FLAG(0, "no-bpf-event", no_bpf_events, "no records for BPF programs"),
	FLAG(0, "no-totals", no_totals, "no exact counts and times for 'brisk summary'"),
	OPTION_REFUSED('S', "snapshot", "hardware traces are not recorded"),
	OPTION_REFUSED(0, "aux-sample", "hardware traces are not recorded"),
	FLAG(0, "kcore", copies_kernel, "write a folder that also has the kernel's code and symbols"),
	CALLBACK(0, "synth", undescribed, "WHAT",
		 "describe only this of what ran before: no, all (the default), task, mmap, cgroup",
		 set_described),
	OPTION_END,
};

const struct option record_session_options[] = {
	CALLBACK('m', "mmap-pages", buffer_bytes, "SIZE",
		 "each buffer's pages, or size such as 8M (default: fits the samples)", set_buffer_size),
	CALLBACK('k', "clockid", clock_id, "CLOCK", "the clock of the samples (default: monotonic)",
		 set_clock),
	OPTION_INTEGER('D', "delay", SETTINGS, options.delay_milliseconds, "MS",
		       "start the events this much later; -1: only through --control"),
	OPTION_STRING(0, "control", SETTINGS, options.control, "fifo:PATH[,ACK]",
		      "obey enable, disable, stop, ping and evlist; also fd:N[,ACK]"),
	FLAG(0, "overwrite", overwrite, "keep only the samples that the buffers hold when a file ends"),
	FLAG(0, "no-buffering", no_buffering, "write each sample at once"),
	OPTION_INTEGER('r', "realtime", SETTINGS, options.realtime_priority, "PRIORITY",
		       "read the buffers at this SCHED_FIFO priority"),
	CALLBACK(
		0, "threads", threads, "[N]",
		"empty the buffers on N threads, or one for each cpu, core, package or numa (default: as the load needs)",
		set_threads),
	FLAG('N', "no-buildid-cache", no_cache, "keep no copies of binaries"),
	FLAG('B', "no-buildid", no_build_ids, "neither identify binaries nor keep copies"),
	FLAG(0, "buildid-all", all_build_ids, "with -a, also keep the binaries of processes without samples"),
	OPTION_TUNING(0, "buildid-mmap", NULL),
	OPTION_ALREADY_SO(0, "timestamp-boundary", NULL),
	OPTION_TUNING(0, "affinity", "WHERE"),
	OPTION_TUNING(0, "aio", "[N]"),
	OPTION_TUNING(0, "mmap-flush", "SIZE"),
	OPTION_TUNING(0, "num-thread-synthesize", "N"),
	OPTION_TUNING(0, "proc-map-timeout", "MS"),
	OPTION_TUNING(0, "tail-synthesize", NULL),
	OPTION_REFUSED(0, "setup-filter",
		       "it serves BPF filters, and brisk loads no BPF; --filter takes the kernel's own"),
	OPTION_REFUSED(0, "debuginfod", "readers fetch debug files when DEBUGINFOD_URLS is set"),
	OPTION_REFUSED(0, "vmlinux", "give it to the command that reads the recording"),
	OPTION_END,
};

const struct option record_output_options[] = {
	FLAG(0, "jit-flags", adds_jit_flags,
	     "have node and java name their code, also behind npm, mvn or a script"),
	OPTION_STRING('o', "output", SETTINGS, options.output, "FILE",
		      "where to write; - is standard output (default: perf.data)"),
	CALLBACK('z', "compression-level", compression_level, "[LEVEL]",
		 "compress with zstd, from 1 (the default) to 22", set_compression, .negatable = true),
	CALLBACK(0, "max-size", most_bytes, "SIZE", "stop once this much is written, such as 500M", set_size),
	CALLBACK(0, "switch-output", switching, "[WHEN]",
		 "start a new file at SIGUSR2 ('signal'), a size (100M) or a time (30s)", set_switching),
	CALLBACK(0, "switch-max-files", switching.most_files, "N", "keep only the latest N of those files",
		 set_positive),
	FLAG(0, "timestamp-filename", timestamp_filename, "add the time to the file's name"),
	OPTION_FLAG('q', "quiet", SETTINGS, quiet, "print only errors"),
	OPTION_COUNTER('v', "verbose", SETTINGS, verbosity, "say how the events were opened"),
	OPTION_FLAG(0, "dry-run", SETTINGS, dry_run, "check the options, and do nothing"),
	OPTION_REFUSED(0, "switch-output-event", "send SIGUSR2 with --switch-output"),
	GUEST_FILE_OPTIONS(struct record_settings, options.guest),
	OPTION_END,
};

static struct error *configure_call_graph(struct call_graph *call_graph, const struct config *config)
{
	const char *mode =
		config_string(config, "call-graph.record-mode") ?: config_string(config, "record.call-graph");
	const char *size = config_string(config, "call-graph.dump-size");
	uint64_t bytes;

	if (mode)
		TRY(call_graph_parse(mode, call_graph));
	if (!size)
		return NULL;
	TRY(set_positive(&bytes, size));
	return stack_size_check(bytes, &call_graph->stack_size);
}

void record_settings_init(struct record_settings *settings, const struct config *config)
{
	const char *build_ids = config_string(config, "record.build-id") ?: "cache";

	settings->usual_call_graph.mode = CALL_GRAPH_FRAME_POINTERS;
	notes_add_error(config->notes, error_prefix(configure_call_graph(&settings->usual_call_graph, config),
						    "the call-graph settings in perfconfig"));
	settings->options.no_cache = text_equal(build_ids, "no-cache");
	settings->options.no_build_ids = text_equal(build_ids, "skip");
}

void record_settings_deinit(struct record_settings *settings)
{
	record_options_deinit(&settings->options);
}
