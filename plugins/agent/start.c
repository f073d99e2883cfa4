#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent.h"
#include "base/clock.h"

struct agent_launch agent_launch;
static int (*read_clock)(clockid_t clock, struct timespec *out);

/* A library that the user preloads may fake the time, and take locks to do so. */
bool agent_find_clock(void)
{
	void *library = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);

	read_clock = library ? dlsym(library, "clock_gettime") : NULL;
	dlerror();
	return read_clock;
}

uint64_t agent_time(void)
{
	struct timespec now = { 0 };

	if (read_clock)
		read_clock(agent_launch.settings.clock, &now);
	else
		syscall(SYS_clock_gettime, agent_launch.settings.clock, &now);
	return (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* Go and others find the auxiliary vector behind the environment's end, so the gap becomes an entry of that. */
static void close_gap(char **environment)
{
	while (*environment)
		environment++;
	environment[1] = (char *)AT_IGNORE; /* NOLINT(performance-no-int-to-ptr) */
}

/* A filter that the program or its parent has added may punish our system calls with death. */
static bool is_sandboxed(void)
{
	return agent_count_seccomp_filters() > agent_launch.settings.seccomp_filters;
}

bool agent_may_work(enum agent_job job)
{
	return agent_launch.settings.version && agent_launch.settings.jobs & job && !is_sandboxed();
}

void agent_start_early(void)
{
	extern void *libc_stack_end __asm__("__libc_stack_end");

	stack_prepare(libc_stack_end);
	for (char **entry = environ; *entry && !agent_launch.settings.version; entry++)
		agent_launch_remove((char *[]){ entry[0], entry[1], NULL }, &agent_launch);
}

static void continue_in_child(void)
{
	int saved = errno;

	if (agent_may_work(AGENT_JOB_PYTHON))
		channel_open(AGENT_JOB_PYTHON);
	errno = saved;
}

static void start_jobs(int count, char **arguments)
{
	if (agent_may_work(AGENT_JOB_RUNTIMES))
		runtimes_start(count, arguments);
	if (agent_may_work(AGENT_JOB_PYTHON) && python_start() && agent_find_clock() &&
	    channel_open(AGENT_JOB_PYTHON))
		pthread_atfork(NULL, NULL, continue_in_child);
	else if (agent_may_work(AGENT_JOB_HEAP_PYTHON))
		python_find();
	if (heap_start)
		heap_start();
}

__attribute__((constructor)) static void start(int count, char **arguments)
{
	char **original = arguments + count + 1;
	int saved = errno;

	exec_prepare();
	stack_prepare(arguments);
	if (agent_launch_remove(original, &agent_launch))
		close_gap(original);
	/* An earlier library may have changed the environment, which copies it. */
	if (environ && environ != original)
		agent_launch_remove(environ, NULL);
	start_jobs(count, arguments);
	errno = saved;
}
