#include "capture/jit_flags.h"

#include "base/text.h"

/* --perf-basic-prof would also leave a log in the current folder; "+" makes it a nameless temporary file. */
static const char *const node_flags[] = {
	"--perf-basic-prof",
	"--interpreted-frames-native-stack",
	"--no-logfile-per-isolate",
	"--logfile=+",
	NULL,
};

/* Before version 16 the JVM cannot write a map, and must still start. */
static const char *const java_flags[] = {
	"-XX:+IgnoreUnrecognizedVMOptions",
	"-XX:+PreserveFramePointer",
	"-XX:+UnlockDiagnosticVMOptions",
	"-XX:+DumpPerfMapAtExit",
	NULL,
};

const char *const *jit_flags_for(const char *program)
{
	static const struct {
		const char *name;
		const char *const *flags;
	} runtimes[] = { { "node", node_flags }, { "nodejs", node_flags }, { "java", java_flags } };

	for (size_t i = 0; i < COUNT_OF(runtimes); i++)
		if (text_equal(path_base_name(program), runtimes[i].name))
			return runtimes[i].flags;
	return NULL;
}
