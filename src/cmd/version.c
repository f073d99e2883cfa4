#include "base/linkage.h"
#include "base/subprocess.h"
#include "cmd/support/command.h"
#include "events/libpfm_functions.h"
#include "scripting/languages.h"
#include "symbols/archive/library.h"
#include "symbols/debuginfod.h"
#include "tui/curses.h"

/* The release whose options and output we follow. */
#define PERF_RELEASE "6.1.0"

struct version_settings {
	bool lists_features;
};

static const struct option options[] = {
	OPTION_FLAG(0, "build-options", struct version_settings, lists_features,
		    "also say which optional features this brisk has"),
	OPTION_END,
};

static const struct option_group groups[] = { { .options = options }, { 0 } };

static bool has_library(const char *name)
{
	struct shared_library *library = NULL;
	bool is_present = !error_discard(shared_library_open(name, LIBRARY_OF_SYSTEM, &library));

	shared_library_close(library);
	return is_present;
}

static bool has_companion(const char *name)
{
	AUTO_FREE char *path = companion_path(name);

	return path;
}

/* Tools choose their options by these lines, so a name stands for what perf can do with it. */
static void add_features(struct buffer *out)
{
	const struct {
		const char *name, *meaning;
		bool is_present;
	} features[] = {
		{ "dwarf", "source lines, inlined functions and probes", true },
		{ "dwarf_getlocations", "variables in probes", true },
		{ "syscall_table", "names of system calls", true },
		{ "libbfd", "PE binaries", false },
		{ "debuginfod", "fetching debug files", has_library(DEBUGINFOD_LIBRARY) },
		{ "libelf", "ELF symbols", true },
		{ "libnuma", "NUMA benchmarks", false },
		{ "libperl", "Perl scripts", language_is_available(&languages[LANGUAGE_PERL]) },
		{ "libpython", "Python scripts", language_is_available(&languages[LANGUAGE_PYTHON]) },
		{ "libslang", "the terminal browser, here with ncurses", has_library(CURSES_LIBRARY) },
		{ "libunwind", "not needed for DWARF stacks", false },
		{ "libdw-dwarf-unwind", "DWARF stacks", true },
		{ "zlib", "modules compressed with gzip", true },
		{ "lzma", "modules and symbols compressed with xz", true },
		{ "get_cpuid", "hardware traces", false },
		{ "bpf", "loading BPF programs", false },
		{ "aio", "record --aio", false },
		{ "zstd", "record -z", true },
		{ "libpfm4", "the names of the processor's events", has_library(LIBPFM_LIBRARY) },
		{ "libarchive", "brisk archive", has_library(ARCHIVE_LIBRARY) },
		{ "dlfilter", "script --dlfilter", !linkage_is_static() },
		{ "agent", "exact Python frames",
		  !linkage_is_static() && has_companion("libbrisk-agent.so") },
		{ "jvmti", "the agent for Java", has_companion("libbrisk-jvmti.so") },
	};

	for (size_t i = 0; i < COUNT_OF(features); i++)
		buffer_printf(out, "%22s: [ %-3s ]  # %s\n", features[i].name,
			      features[i].is_present ? "on" : "OFF", features[i].meaning);
}

static struct error *run(void *context, struct invocation *invocation)
{
	const struct version_settings *settings = context;
	AUTO_BUFFER text = { 0 };

	/* One word that begins with three numbers, like the versions of distributions' perfs. */
	buffer_add_string(&text, stands_in_for_perf() ? "perf version " PERF_RELEASE "-brisk-" BRISK_VERSION
							"\n" :
							"brisk version " BRISK_VERSION "\n");
	if (settings->lists_features)
		add_features(&text);
	return sink_flush(invocation_output(invocation), &text);
}

static const struct command version = {
	.name = "version",
	.summary = "print the version",
	.groups = groups,
	.settings_size = sizeof(struct version_settings),
	.run = run,
};
REGISTER_COMMAND(version);
