#include "cmd/support/build_features.h"

#include "base/linkage.h"
#include "base/subprocess.h"
#include "events/libpfm_functions.h"
#include "scripting/languages.h"
#include "symbols/archive/library.h"
#include "symbols/debuginfod.h"
#include "tui/curses.h"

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
void build_features_list(struct build_features *out)
{
	const struct build_feature features[] = {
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
		{ "aio", "record --aio is taken, and not needed", true },
		{ "zstd", "record -z", true },
		{ "libpfm4", "the names of the processor's events", has_library(LIBPFM_LIBRARY) },
		{ "dwarf-unwind", "DWARF stacks", true },
		{ "libtraceevent", "tracepoints", true },
		{ "libcapstone", "script -F disasm, here with objdump", true },
		{ "libLLVM", "not needed for source lines and disassembly", false },
		{ "bpf_skeletons", "perf's own BPF programs", false },
		{ "libbpf-strings", "strings in BPF programs", false },
		{ "auxtrace", "hardware traces", false },
		{ "libopencsd", "CoreSight traces", false },
		{ "babeltrace2-ctf-writer", "data convert --to-ctf", true },
		{ "numa_num_possible_cpus", "NUMA benchmarks", false },
		{ "libcrypto", "not needed for the build-ids of JIT code", false },
		{ "rust", "perf's test workloads in Rust", false },
		{ "libarchive", "brisk archive", has_library(ARCHIVE_LIBRARY) },
		{ "dlfilter", "script --dlfilter", !linkage_is_static() },
		{ "agent", "exact Python frames",
		  !linkage_is_static() && has_companion("libbrisk-agent.so") },
		{ "jvmti", "the agent for Java", has_companion("libbrisk-jvmti.so") },
	};

	for (size_t i = 0; i < COUNT_OF(features); i++)
		VECTOR_PUSH(out, features[i]);
}

void build_feature_describe(const struct build_feature *feature, struct buffer *out)
{
	buffer_printf(out, "%22s: [ %-3s ]  # %s\n", feature->name, feature->is_present ? "on" : "OFF",
		      feature->meaning);
}
