#include "cmd/support/reader.h"

#include <sys/stat.h>
#include <unistd.h>

#include "analysis/findings.h"
#include "base/file.h"
#include "base/input_stream.h"
#include "base/parallel.h"
#include "cmd/support/guest_options.h"
#include "cmd/support/progress.h"
#include "symbols/kernel/guest.h"
#include "tracefmt/catalog.h"

enum { MOST_JOBS = 1024, LARGEST_NAME_LIST = 16 << 20 };

/* A sixth of the pipeline's work is serial, so further threads would mostly add memory. */
enum { USUAL_MOST_JOBS = 8 };

static struct error *parse_jobs(void *field, const char *value)
{
	uint64_t jobs;

	if (!text_to_unsigned(value, 10, &jobs) || !jobs || jobs > MOST_JOBS)
		return error_usage("'%s' is not a number of threads from 1 to %d", value, MOST_JOBS);
	*(int *)field = (int)jobs;
	return NULL;
}

static struct error *parse_most_frames(void *field, const char *value)
{
	uint64_t frames;

	if (!text_to_unsigned(value, 10, &frames))
		return error_usage("'%s' is not a number of frames", value);
	*(uint32_t *)field = (uint32_t)MINIMUM(frames, (uint64_t)UINT32_MAX);
	return NULL;
}

static struct error *parse_inline(void *field, const char *value)
{
	*(enum inline_mode *)field = value ? INLINE_NEVER : INLINE_ALWAYS;
	return NULL;
}

struct error *reader_parse_numbers(void *field, const char *value)
{
	return number_ranges_parse(field, value);
}

/* A C++ name can hold commas, so the value also counts as a whole. */
struct error *reader_parse_names(void *field, const char *value)
{
	AUTO_STRING_LIST names = { 0 };

	string_list_split(&names, value, ",");
	if (names.count > 1 && strpbrk(value, "<("))
		string_list_add(field, value);
	VECTOR_FOR_EACH (name, &names) {
		AUTO_BUFFER lines = { 0 };

		if (!text_starts_with(*name, "file://")) {
			string_list_add(field, *name);
			continue;
		}
		TRY(file_read_text(*name + strlen("file://"), LARGEST_NAME_LIST, &lines));
		string_list_split(field, buffer_string(&lines), "\n");
	}
	return ((struct string_list *)field)->count ? NULL : error_usage("the list is empty");
}

#define SETTINGS struct reader_settings
const struct option input_options[] = {
	OPTION_STRING('i', "input", SETTINGS, input, "FILE",
		      "read this recording, or - for standard input (default: perf.data)"),
	OPTION_FLAG('f', "force", SETTINGS, symbols.force,
		    "do not warn of JIT maps that belong to other users"),
	OPTION_CALLBACK(0, "jobs", SETTINGS, jobs, "N",
			"work on N threads (default: one for each usable CPU, and up to 8 for a recording)",
			parse_jobs),
	OPTION_END,
};

const struct option symbol_lookup_options[] = {
	OPTION_STRING(0, "symfs", SETTINGS, symbols.symfs, "DIR", "look for binaries under this folder"),
	OPTION_STRING('k', "vmlinux", SETTINGS, symbols.vmlinux, "FILE",
		      "take kernel symbols from this image"),
	OPTION_STRING(0, "kallsyms", SETTINGS, symbols.kallsyms, "FILE",
		      "take kernel symbols from this copy of /proc/kallsyms"),
	OPTION_FLAG(0, "demangle", SETTINGS, symbols.demangle,
		    "with --no-demangle, print C++ and Rust names as the linker has them"),
	OPTION_FLAG(0, "demangle-kernel", SETTINGS, symbols.demangle_kernel, "demangle kernel symbols too"),
	GUEST_FILE_OPTIONS(SETTINGS, symbols.guest),
	GUEST_CODE_OPTION(SETTINGS, symbols.guest),
	OPTION_END,
};

const struct option stack_walk_options[] = {
	OPTION_CALLBACK(0, "max-stack", SETTINGS, stacks.most_frames, "N",
			"keep the N innermost frames (default: all)", parse_most_frames),
	OPTION_CALLBACK(0, "inline", SETTINGS, stacks.inlines, NULL,
			"show inlined functions (the default on DWARF stacks; see --no-inline)", parse_inline,
			.negatable = true),
	OPTION_END,
};

const struct option filter_options[] = {
	OPTION_CALLBACK('c', "comms", SETTINGS, filter.comms, "NAMES",
			"only threads with these names; file://PATH reads a list", reader_parse_names),
	OPTION_CALLBACK('p', "process", SETTINGS, filter.processes, "NAMES_OR_PIDS",
			"only these processes, with all their threads", reader_parse_names),
	OPTION_CALLBACK(0, "pid", SETTINGS, filter.pids, "PIDS", "only these process ids",
			reader_parse_numbers),
	OPTION_CALLBACK(0, "tid", SETTINGS, filter.tids, "TIDS", "only these thread ids",
			reader_parse_numbers),
	OPTION_CALLBACK('C', "cpu", SETTINGS, filter.cpus, "CPUS", "only these CPUs, such as 0,2-5",
			reader_parse_numbers),
	OPTION_CALLBACK(0, "dsos", SETTINGS, filter.binaries, "NAMES", "only samples in these binaries",
			reader_parse_names),
	OPTION_CALLBACK('S', "symbols", SETTINGS, filter.symbols, "NAMES",
			"only samples in these functions, or at these addresses", reader_parse_names),
	OPTION_UNSIGNED(0, "addr-range", SETTINGS, filter.address_range, "N",
			"let an address in --symbols stand for N bytes"),
	OPTION_STRING(0, "time", SETTINGS, times, "RANGES",
		      "only these times: START,STOP in seconds, or shares such as 10%/2 and 0%-10%"),
	SIDE_OPTION(SETTINGS, filter.side, "only samples of the host, or of its virtual machines"),
	OPTION_END,
};

void reader_settings_init(struct reader_settings *settings)
{
	settings->symbols.demangle = true;
	settings->stacks.most_frames = UINT32_MAX;
}

void reader_settings_deinit(struct reader_settings *settings)
{
	filter_deinit(&settings->filter);
}

const char *reader_input_path(const struct reader_settings *settings)
{
	struct stat status;

	if (settings->input)
		return settings->input;
	return !fstat(STDIN_FILENO, &status) && S_ISFIFO(status.st_mode) ? "-" : "perf.data";
}

unsigned reader_jobs(const struct reader_settings *settings)
{
	return settings->jobs ? (unsigned)settings->jobs : parallel_default_jobs();
}

struct error *reader_open(struct reader *reader, struct reader_settings *settings,
			  struct invocation *invocation)
{
	struct recording *recording;

	TRY(recording_open(reader_input_path(settings), invocation->notes, &recording));
	return reader_adopt(reader, recording, settings, invocation);
}

static struct error *check_cpu_filter(const struct filter *filter, const struct recording *recording)
{
	VECTOR_FOR_EACH (event, &recording->events)
		if (event_has(*event, PERF_SAMPLE_CPU))
			return NULL;
	return filter->cpus.count ?
		       error_create(
			       "%s does not say on which CPU each sample was taken; record with --sample-cpu, or leave out -C",
			       recording->name) :
		       NULL;
}

static struct error *check_symbol_options(const struct symbol_options *options)
{
	const char *const files[] = { options->vmlinux, options->kallsyms };
	struct stat status;

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO_CLOSE int descriptor = -1;

		if (files[i])
			TRY(error_prefix(file_open_regular(files[i], &descriptor),
					 i ? "--kallsyms" : "--vmlinux"));
	}
	if (options->symfs && *options->symfs && (stat(options->symfs, &status) || !S_ISDIR(status.st_mode)))
		return error_create("--symfs: %s is not a folder", options->symfs);
	return guest_files_check(&options->guest);
}

struct error *reader_adopt(struct reader *reader, struct recording *recording,
			   struct reader_settings *settings, struct invocation *invocation)
{
	*reader = (struct reader){
		.recording = recording,
		.invocation = invocation,
		.options = {
			.jobs = settings->jobs ? (unsigned)settings->jobs : MINIMUM(reader_jobs(settings), (unsigned)USUAL_MOST_JOBS),
			.symbols = settings->symbols,
			.stacks = settings->stacks,
			.filter = &settings->filter,
		},
	};
	reader->options.symbols.cache_folder = invocation->cache_folder;
	recording_name_tracepoints(recording);
	TRY(check_symbol_options(&settings->symbols));
	TRY(check_cpu_filter(&settings->filter, recording));
	if (settings->filter.address_range && !settings->filter.symbols.count)
		return error_usage("--addr-range widens the addresses in --symbols; give some");
	settings->filter.times.count = 0;
	return settings->times ? filter_add_times(&settings->filter, settings->times, recording) : NULL;
}

struct error *reader_run(struct reader *reader, const struct consumer *consumer)
{
	struct replay_options options = reader->options;
	struct progress progress;

	/* Text that is already flowing to the terminal shows the progress by itself. */
	if (progress_init(&progress) && !reader->hide_progress && !reader->invocation->output.is_terminal &&
	    !options.progress) {
		options.progress = progress_update;
		options.progress_context = &progress;
	}
	reader->replay = replay_create(reader->recording, &options, reader->invocation->notes);
	struct error *error = replay_run(reader->replay, consumer);

	progress_clear(&progress);
	if (!reader->hide_findings && (!error || error->kind != ERROR_STOP)) {
		AUTO_FINDINGS findings = { 0 };

		findings_collect(&findings, reader->recording, reader->replay);
		findings_add_notes(&findings, reader->invocation->notes);
	}
	return error;
}

void reader_deinit(struct reader *reader)
{
	replay_destroy(reader->replay);
	recording_destroy(reader->recording);
	*reader = (struct reader){ 0 };
}
