#include "capture/jit_flags.h"

#include <stdio.h>

#include "base/text.h"

/* The JDK's tools hand a flag to their JVM if it has this prefix. */
#define TOOL_PREFIX "-J"

enum runtime runtime_of_name(const char *name)
{
	static const char *const tools[] = { "javac", "javadoc", "javap", "jar", "jdeps", "jlink", "jshell" };

	for (size_t i = 0; i < COUNT_OF(tools); i++)
		if (text_equal(name, tools[i]))
			return RUNTIME_JAVA_TOOL;
	if (text_equal(name, "java"))
		return RUNTIME_JAVA;
	return text_equal(name, "node") || text_equal(name, "nodejs") ? RUNTIME_NODE : RUNTIME_NONE;
}

/* Whether one of the command's options, or of those that its runtime takes from the environment, has the text. */
static bool mentions(enum runtime runtime, char *const *command, const char *text)
{
	for (char *const *word = command + 1; *word; word++)
		if (**word == '-' && strstr(*word, text))
			return true;
	if (runtime == RUNTIME_NODE)
		return strstr(getenv("NODE_OPTIONS") ?: "", text);
	return strstr(getenv("JAVA_TOOL_OPTIONS") ?: "", text) ||
	       strstr(getenv("JDK_JAVA_OPTIONS") ?: "", text);
}

static void add(struct jit_flags *flags, const char *word)
{
	flags->words[flags->count++] = word;
}

static void find_for_node(char *const *command, struct jit_flags *out)
{
	/* V8 refuses our flags without its JIT, and a snapshot that was made with other flags. */
	if (mentions(RUNTIME_NODE, command, "--jitless") ||
	    mentions(RUNTIME_NODE, command, "--snapshot-blob") ||
	    mentions(RUNTIME_NODE, command, "--build-snapshot"))
		return;
	/* A child of node gets its parent's flags, and so ours. */
	out->causes_map = !mentions(RUNTIME_NODE, command, "--perf-") ||
			  mentions(RUNTIME_NODE, command, "--perf-prof-delete-file");
	/* The dump goes into the current folder, where it loses its name at once. */
	add(out, "--perf-prof");
	if (out->causes_map)
		add(out, "--perf-prof-delete-file");
	/* A signal ends node without the last 2 MB of its dump, but the map is written line by line. */
	add(out, "--perf-basic-prof");
	add(out, "--interpreted-frames-native-stack");
	for (char *const *word = command + 1; *word; word++)
		if (text_equal(*word, "--prof"))
			return;
	/* Either would also leave a log; "+" makes that a nameless temporary file. */
	add(out, "--no-logfile-per-isolate");
	add(out, "--logfile=+");
}

static void find_for_java(enum runtime runtime, char *const *command, const char *agent, const char *folder,
			  struct jit_flags *out)
{
	size_t skipped = runtime == RUNTIME_JAVA ? strlen(TOOL_PREFIX) : 0;
	/* A JVM that is to write an archive of classes refuses agents. */
	bool writes_archive = mentions(runtime, command, "-Xshare:dump") ||
			      mentions(runtime, command, "ArchiveClassesAtExit") ||
			      mentions(runtime, command, "AutoCreateSharedArchive") ||
			      mentions(runtime, command, "-XX:AOTMode") ||
			      mentions(runtime, command, "-XX:AOTCacheOutput");

	if (writes_archive)
		return;
	if (!mentions(runtime, command, "PreserveFramePointer"))
		add(out, &(TOOL_PREFIX "-XX:+PreserveFramePointer")[skipped]);
	if (mentions(runtime, command, JVM_AGENT_FILE_NAME))
		return;
	if (agent &&
	    (size_t)snprintf(out->agent_flag, sizeof(out->agent_flag), TOOL_PREFIX "-agentpath:%s=folder=%s",
			     agent, folder) < sizeof(out->agent_flag)) {
		add(out, out->agent_flag + skipped);
	} else if (!mentions(runtime, command, "DumpPerfMapAtExit")) {
		out->causes_map = true;
		add(out, &(TOOL_PREFIX "-XX:+IgnoreUnrecognizedVMOptions")[skipped]);
		add(out, &(TOOL_PREFIX "-XX:+UnlockDiagnosticVMOptions")[skipped]);
		add(out, &(TOOL_PREFIX "-XX:+DumpPerfMapAtExit")[skipped]);
	}
}

void jit_flags_find(enum runtime runtime, char *const *command, const char *jvm_agent, const char *folder,
		    struct jit_flags *out)
{
	out->count = 0;
	out->causes_map = false;
	if (runtime == RUNTIME_NODE)
		find_for_node(command, out);
	else if (runtime != RUNTIME_NONE)
		find_for_java(runtime, command, jvm_agent, folder, out);
}

void jit_flags_insert(const struct jit_flags *flags, char *const *command, char **out)
{
	*out++ = *command++;
	for (size_t i = 0; i < flags->count; i++)
		*out++ = (char *)flags->words[i];
	while ((*out++ = *command++))
		;
}
