#include "cmd/support/reader.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/input_stream.h"
#include "cmd/support/guest_options.h"

enum { MOST_JOBS = 1024, LARGEST_NAME_LIST = 16 << 20 };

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
		    "also use JIT maps and source files that may not be the run's"),
	OPTION_CALLBACK(0, "jobs", SETTINGS, jobs, "N",
			"work on N threads (default: one for each usable CPU)", parse_jobs),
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
	OPTION_FLAG(0, "ignore-vmlinux", SETTINGS, symbols.ignores_vmlinux,
		    "use no kernel image, even if there is one"),
	OPTION_TUNING(0, "addr2line", "PATH"),
	OPTION_TUNING(0, "addr2line-style", "LIBRARY"),
	OPTION_TUNING(0, "unwind-style", "LIBRARY"),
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
	OPTION_FLAG(0, "stitch-lbr", SETTINGS, stitches_branches,
		    "guess the outer end of a deep LBR stack from the thread's last sample"),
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

const struct option gate_options[] = {
	GATE_OPTIONS(SETTINGS, gate),
	OPTION_END,
};

/* Text that is already flowing to the terminal shows the progress by itself. */
static void show_progress(void *context, uint64_t done, uint64_t total)
{
	struct invocation *invocation = context;

	if (!invocation->output.is_terminal)
		progress_update(&invocation->progress, done, total);
}

static void end_progress(void *invocation)
{
	progress_clear(&((struct invocation *)invocation)->progress);
}

static struct reader_host host_of(struct invocation *invocation)
{
	return (struct reader_host){ invocation->notes,
				     invocation->cache_folder,
				     progress_init(&invocation->progress) ? show_progress : NULL,
				     end_progress,
				     invocation,
				     progress_show_downloads };
}

struct error *reader_open(struct reader *reader, struct reader_settings *settings,
			  struct invocation *invocation)
{
	struct recording *recording;

	TRY(recording_open(reader_input_path(settings), invocation->notes, &recording));
	return reader_adopt(reader, recording, settings, invocation);
}

struct error *reader_adopt(struct reader *reader, struct recording *recording,
			   struct reader_settings *settings, struct invocation *invocation)
{
	struct reader_host host = host_of(invocation);

	return reader_take_recording(reader, recording, settings, &host);
}

struct error *reader_open_profile(struct reader *reader, struct reader_settings *settings,
				  const struct ledger_options *naming, struct invocation *invocation)
{
	static const struct option *const tables[] = { symbol_lookup_options, stack_walk_options,
						       gate_options };
	struct reader_host host = host_of(invocation);

	TRY(reader_open_any(reader, settings, &host, naming));
	for (size_t i = 0; !reader->recording && i < COUNT_OF(tables); i++)
		TRY(invocation_refuse_options(
			invocation, tables[i],
			reader->kind == INPUT_SUMMARY ?
				"needs a recording, and %s is a summary; give it to `reduce`" :
				"needs a recording, and %s is not one; give it to `script` when you save the text",
			reader->name));
	return NULL;
}

const char *profile_input_path(const struct reader_settings *settings)
{
	struct stat status;
	bool is_redirected = !fstat(STDIN_FILENO, &status) && S_ISREG(status.st_mode) && status.st_size &&
			     !lseek(STDIN_FILENO, 0, SEEK_CUR);

	return !settings->input && is_redirected ? "-" : reader_input_path(settings);
}

struct error *reader_load_profile(struct reader *reader, struct reader_settings *settings,
				  const struct ledger_options *options, struct invocation *invocation,
				  struct profile **out)
{
	settings->input = profile_input_path(settings);
	TRY(reader_open_profile(reader, settings, options, invocation));
	TRY(reader_refuse_counts(reader));
	reader_prepare(reader, options);
	struct error *error = reader_profile(reader, NULL, out);

	if (error && !(*out)->rows.count)
		profile_destroy(TAKE(*out));
	return error;
}
