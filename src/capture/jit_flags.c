#include "capture/jit_flags.h"

#include <sys/statvfs.h>

#include "base/subprocess.h"

bool jit_files_are_asked_for(char *const *command)
{
	for (char *const *word = command + 1; *word; word++)
		if (text_starts_with(*word, "--perf-") || text_equal(*word, "-XX:+DumpPerfMapAtExit"))
			return true;
	return strstr(getenv("NODE_OPTIONS") ?: "", "--perf-");
}

static void add_node_flags(char *const *command, UNUSED const char *folder, struct string_list *flags)
{
	/* The dump goes into the current folder, where it loses its name at once. */
	string_list_add(flags, "--perf-prof");
	if (!jit_files_are_asked_for(command))
		string_list_add(flags, "--perf-prof-delete-file");
	/* A signal ends node without the last 2 MB of its dump, but the map is written line by line. */
	string_list_add(flags, "--perf-basic-prof");
	string_list_add(flags, "--interpreted-frames-native-stack");
	/* Either would also leave a log; "+" makes that a nameless temporary file. */
	string_list_split(flags, "--no-logfile-per-isolate --logfile=+", " ");
}

static void add_java_flags(UNUSED char *const *command, const char *folder, struct string_list *flags)
{
	AUTO_FREE char *agent = companion_path("libbrisk-jvmti.so");
	struct statvfs system;

	string_list_split(flags, "-XX:+IgnoreUnrecognizedVMOptions -XX:+PreserveFramePointer", " ");
	/* The agent has to map its dump as executable. */
	if (agent && !statvfs(folder, &system) && !(system.f_flag & ST_NOEXEC) &&
	    !setenv("JITDUMPDIR", folder, true))
		VECTOR_PUSH(flags, format_string("-agentpath:%s", agent));
	else
		string_list_split(flags, "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit", " ");
}

void jit_flags_for(char *const *command, const char *folder, struct string_list *flags)
{
	static const struct {
		const char *name;
		void (*add_flags)(char *const *command, const char *folder, struct string_list *flags);
	} runtimes[] = { { "node", add_node_flags },
			 { "nodejs", add_node_flags },
			 { "java", add_java_flags } };

	for (size_t i = 0; i < COUNT_OF(runtimes); i++)
		if (text_equal(path_base_name(command[0]), runtimes[i].name))
			runtimes[i].add_flags(command, folder, flags);
}
