/* Stands in for the functions that start a program, to pass the agent on. All of this may run after vfork. */
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "agent.h"

typedef int exec_function(const char *, char *const *, char *const *);
typedef int exec_at_function(int, const char *, char *const *, char *const *, int);

static struct {
	bool are_found;
	exec_function *execve, *execvpe;
	exec_at_function *execveat;
	__typeof__(&fexecve) fexecve;
	__typeof__(&posix_spawn) spawn, spawn_on_path;
} next;

/* Before glibc 2.36, dlsym gives the oldest version of these, which hands any file to the shell. */
static void *find_spawn(const char *name)
{
	void *any = dlsym(RTLD_NEXT, name);
#if defined(__x86_64__) || defined(__i386__)
	void *current = dlvsym(RTLD_NEXT, name, "GLIBC_2.15");
	Dl_info any_place, current_place;

	if (dladdr(any, &any_place) && dladdr(current, &current_place) &&
	    any_place.dli_fbase == current_place.dli_fbase)
		return current;
#endif
	return any;
}

void exec_prepare(void)
{
	if (next.are_found)
		return;
	next.execve = dlsym(RTLD_NEXT, "execve");
	next.execvpe = dlsym(RTLD_NEXT, "execvpe");
	next.execveat = dlsym(RTLD_NEXT, "execveat");
	next.fexecve = dlsym(RTLD_NEXT, "fexecve");
	next.spawn = find_spawn("posix_spawn");
	next.spawn_on_path = find_spawn("posix_spawnp");
	next.are_found = true;
	dlerror();
}

enum way { BY_PATH, BY_DESCRIPTOR, BY_FOLDER };

struct execution {
	enum way way;
	struct agent_target target;
	char *const *arguments;
	int flags;
};

static int execute(void *context, char *const *environment)
{
	const struct execution *execution = context;
	struct agent_target target = execution->target;

	errno = ENOSYS;
	if (execution->way == BY_PATH)
		(target.is_on_path ? next.execvpe : next.execve)(target.name, execution->arguments,
								 environment);
	else if (execution->way == BY_DESCRIPTOR)
		next.fexecve(target.folder, execution->arguments, environment);
	else if (next.execveat)
		next.execveat(target.folder, target.name, execution->arguments, environment,
			      execution->flags);
	return errno;
}

static int replace_program(struct execution execution, char *const *environment)
{
	/* Another library's constructor may get here before ours. */
	exec_prepare();
	errno = agent_launch_start(&agent_launch, execution.target, environment, execute, &execution);
	return -1;
}

static int replace_by_name(const char *name, bool is_on_path, char *const *arguments,
			   char *const *environment)
{
	return replace_program((struct execution){ BY_PATH, { AT_FDCWD, name, is_on_path }, arguments },
			       environment);
}

static int replace_with_list(const char *name, bool is_on_path, bool has_environment, const char *first,
			     va_list rest)
{
	size_t count = 1;
	va_list counted;

	va_copy(counted, rest);
	for (const char *argument = first; argument; argument = va_arg(counted, char *))
		count++;
	va_end(counted);

	char **arguments = alloca(count * sizeof(*arguments));
	arguments[0] = (char *)first;
	for (size_t i = 1; i < count; i++)
		arguments[i] = va_arg(rest, char *);
	return replace_by_name(name, is_on_path, arguments,
			       has_environment ? va_arg(rest, char **) : environ);
}

struct spawning {
	bool is_on_path;
	pid_t *pid;
	const char *name;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
	char *const *arguments;
};

static int spawn(void *context, char *const *environment)
{
	const struct spawning *call = context;

	return (call->is_on_path ? next.spawn_on_path : next.spawn)(
		call->pid, call->name, call->actions, call->attributes, call->arguments, environment);
}

static int start_program(struct spawning call, char *const *environment)
{
	exec_prepare();
	return agent_launch_start(&agent_launch,
				  (struct agent_target){ AT_FDCWD, call.name, call.is_on_path }, environment,
				  spawn, &call);
}

/* The C library's headers have other names for the parameters. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter) */

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
	return replace_by_name(path, false, arguments, environment);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
	return replace_by_name(path, false, arguments, environ);
}

EXPORTED int execvpe(const char *name, char *const arguments[], char *const environment[])
{
	return replace_by_name(name, true, arguments, environment);
}

EXPORTED int execvp(const char *name, char *const arguments[])
{
	return replace_by_name(name, true, arguments, environ);
}

EXPORTED int fexecve(int file, char *const arguments[], char *const environment[])
{
	return replace_program((struct execution){ BY_DESCRIPTOR, { file, "" }, arguments }, environment);
}

#if __GLIBC_PREREQ(2, 34)
EXPORTED int execveat(int folder, const char *path, char *const arguments[], char *const environment[],
		      int flags)
{
	return replace_program((struct execution){ BY_FOLDER, { folder, path }, arguments, flags },
			       environment);
}
#endif

#define DEFINE_WITH_LIST(function, is_on_path, has_environment)                                 \
	EXPORTED int function(const char *name, const char *first, ...)                         \
	{                                                                                       \
		va_list rest;                                                                   \
		va_start(rest, first);                                                          \
		int result = replace_with_list(name, is_on_path, has_environment, first, rest); \
		va_end(rest);                                                                   \
		return result;                                                                  \
	}

DEFINE_WITH_LIST(execl, false, false)
DEFINE_WITH_LIST(execle, false, true)
DEFINE_WITH_LIST(execlp, true, false)

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes, char *const arguments[],
			 char *const environment[])
{
	return start_program((struct spawning){ false, pid, path, actions, attributes, arguments },
			     environment);
}

EXPORTED int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attributes, char *const arguments[],
			  char *const environment[])
{
	return start_program((struct spawning){ true, pid, name, actions, attributes, arguments },
			     environment);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter) */
