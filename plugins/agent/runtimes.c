/* Gives Node and the JVM the flags that the recorder gives them when they are its command. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"
#include "capture/jit_flags.h"

/* Tells the recorder that it may remove our map. Fails once the recording has ended. */
static bool mark_map(void)
{
	char path[sizeof(agent_launch.settings.jit_folder) + 32];

	snprintf(path, sizeof(path), "%s/perf-%d.map", agent_launch.settings.jit_folder, getpid());
	int file = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	return file >= 0 && !close(file);
}

static bool find_flags(enum runtime runtime, char *const *arguments, const char *jvm_agent,
		       struct jit_flags *out)
{
	const char *folder = agent_launch.settings.jit_folder;

	if (access(folder, W_OK))
		return false;
	jit_flags_find(runtime, arguments, jvm_agent, folder, out);
	return out->count && (!out->causes_map || mark_map());
}

/* Programs hand node's own arguments on to workers, which refuse those of V8. So we tell V8 directly. */
static void start_node(char *const *arguments)
{
	void (*set_flags)(const char *) = dlsym(RTLD_DEFAULT, "_ZN2v82V818SetFlagsFromStringEPKc");
	struct jit_flags flags;

	if (set_flags && find_flags(RUNTIME_NODE, arguments, NULL, &flags))
		for (size_t i = 0; i < flags.count; i++)
			set_flags(flags.words[i]);
}

/* The JVM announces any flag that it takes from the environment, so the launcher starts over with more arguments. */
static void restart_java(enum runtime runtime, const char *program, int count, char *const *arguments)
{
	const char *slash = strrchr(agent_launch.path, '/');
	char path[PATH_MAX + sizeof(JVM_AGENT_FILE_NAME)];
	struct jit_flags flags;

	if (!slash || !dlsym(RTLD_DEFAULT, "JLI_Launch"))
		return;
	snprintf(path, sizeof(path), "%.*s/" JVM_AGENT_FILE_NAME, (int)(slash - agent_launch.path),
		 agent_launch.path);
	bool has_agent = agent_launch.settings.jobs & AGENT_JOB_JVM_AGENT && !access(path, R_OK);

	if (!find_flags(runtime, arguments, has_agent ? path : NULL, &flags))
		return;
	char **longer = calloc((size_t)count + JIT_MOST_FLAGS + 1, sizeof(*longer));

	if (!longer)
		return;
	jit_flags_insert(&flags, arguments, longer);
	execve(program, longer, environ);
	free(longer);
}

void runtimes_start(int count, char *const *arguments)
{
	char program[PATH_MAX];
	ssize_t length = readlink("/proc/self/exe", program, sizeof(program) - 1);

	if (length <= 0 || count < 1)
		return;
	program[length] = '\0';
	const char *slash = strrchr(program, '/');
	enum runtime runtime = slash ? runtime_of_name(slash + 1) : RUNTIME_NONE;

	if (runtime == RUNTIME_NONE)
		return;
	agent_launch.settings.jit_folder[sizeof(agent_launch.settings.jit_folder) - 1] = '\0';
	if (runtime == RUNTIME_NODE)
		start_node(arguments);
	else
		restart_java(runtime, program, count, arguments);
	dlerror();
}
