/*
 * Stands in for system and popen. The C library's own start the shell with `environ` and by an inner call, which
 * leaves no way to add the agent without showing it to the program's other threads. These do as glibc's do.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <paths.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"

#if defined(__x86_64__) || defined(__aarch64__)

struct piped_child {
	struct piped_child *next;
	FILE *stream;
	int descriptor;
	pid_t pid;
};

static struct {
	_Atomic(void *) system, popen, pclose, fclose;
} next;

static void *find_next(_Atomic(void *) *known, const char *name)
{
	if (!*known)
		*known = dlsym(RTLD_NEXT, name);
	return *known;
}

#define NEXT(name) ((__typeof__(&(name)))find_next(&next.name, #name))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct piped_child *children;
static atomic_uint child_count;
/* The calls of system that are under way, and what the first of them found. */
static unsigned waiting_count;
static struct sigaction old_interrupt, old_quit;

static void reset_lock(void)
{
	pthread_mutex_init(&lock, NULL);
}

/* So that fclose never has to ask the dynamic linker, or to wait for a thread that a fork has left behind. */
__attribute__((constructor)) static void prepare(void)
{
	(void)NEXT(fclose);
	pthread_atfork(NULL, NULL, reset_lock);
}

/* Another preloaded library may stand in for it too, and must get its call. */
static bool is_in_c_library(const void *function)
{
	Dl_info place, library;

	return dladdr(function, &place) && dladdr(gnu_get_libc_version(), &library) &&
	       place.dli_fbase == library.dli_fbase;
}

static int start_shell(pid_t *pid, const char *command, const posix_spawn_file_actions_t *actions,
		       const posix_spawnattr_t *attributes)
{
	const char *words[] = { "sh", "-c", "--", command, NULL };

	if (strverscmp(gnu_get_libc_version(), "2.38") < 0) {
		words[2] = command;
		words[3] = NULL;
	}
	/* That is the one in exec.c, which may open files and so set errno. */
	int saved = errno,
	    code = posix_spawn(pid, _PATH_BSHELL, actions, attributes, (char *const *)words, environ);

	errno = saved;
	return code;
}

static int wait_for(pid_t pid)
{
	int status;

	return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid ? status : -1;
}

static int wait_without_cancellation(pid_t pid)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	int status = wait_for(pid);

	pthread_setcancelstate(state, NULL);
	return status;
}

/* `heeded` gets those of the two that the program did not ignore already. */
static void ignore_keys(sigset_t *heeded)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };

	pthread_mutex_lock(&lock);
	if (!waiting_count++) {
		sigaction(SIGINT, &ignore, &old_interrupt);
		sigaction(SIGQUIT, &ignore, &old_quit);
	}
	sigemptyset(heeded);
	if (old_interrupt.sa_handler != SIG_IGN)
		sigaddset(heeded, SIGINT);
	if (old_quit.sa_handler != SIG_IGN)
		sigaddset(heeded, SIGQUIT);
	pthread_mutex_unlock(&lock);
}

static void restore_keys(void)
{
	pthread_mutex_lock(&lock);
	if (!--waiting_count) {
		sigaction(SIGINT, &old_interrupt, NULL);
		sigaction(SIGQUIT, &old_quit, NULL);
	}
	pthread_mutex_unlock(&lock);
}

static void end_cancelled_shell(void *pid)
{
	kill(*(pid_t *)pid, SIGKILL);
	wait_without_cancellation(*(pid_t *)pid);
	restore_keys();
}

static int wait_for_shell(pid_t pid)
{
	volatile int status;

	pthread_cleanup_push(end_cancelled_shell, &pid);
	status = wait_for(pid);
	pthread_cleanup_pop(false);
	return status;
}

/* The C library's headers have other names for the parameters. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED int system(const char *command)
{
	posix_spawnattr_t attributes;
	sigset_t heeded, child_ends, mask;
	pid_t pid;

	if (!command || !is_in_c_library(NEXT(system)))
		return NEXT(system)(command);
	ignore_keys(&heeded);
	sigemptyset(&child_ends);
	sigaddset(&child_ends, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_ends, &mask);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &mask);
	posix_spawnattr_setsigdefault(&attributes, &heeded);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	int code = start_shell(&pid, command, NULL, &attributes);

	posix_spawnattr_destroy(&attributes);
	int status = code ? W_EXITCODE(127, 0) : wait_for_shell(pid);

	restore_keys();
	sigprocmask(SIG_SETMASK, &mask, NULL);
	errno = code ?: errno;
	return status;
}

/* The shell gets `end` as its descriptor `standard`, and none of the earlier pipes. Returns 0 or an errno. */
static int start_piped(struct piped_child *child, const char *command, int end, int standard,
		       bool is_inherited)
{
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	int code = posix_spawn_file_actions_adddup2(&actions, end, standard);

	pthread_mutex_lock(&lock);
	for (const struct piped_child *other = children; other && !code; other = other->next)
		if (other->descriptor != standard)
			code = posix_spawn_file_actions_addclose(&actions, other->descriptor);
	code = code ?: start_shell(&child->pid, command, &actions, NULL);
	if (!code) {
		if (is_inherited)
			fcntl(child->descriptor, F_SETFD, 0);
		child->next = children;
		children = child;
		child_count++;
	}
	pthread_mutex_unlock(&lock);
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

static FILE *open_piped(const char *command, bool reads, bool is_inherited)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	struct piped_child *child = malloc(sizeof(*child));
	FILE *stream = child ? fdopen(ends[!reads], reads ? "r" : "w") : NULL;

	if (stream)
		*child = (struct piped_child){ NULL, stream, ends[!reads] };
	int code = stream ? start_piped(child, command, ends[reads], reads ? STDOUT_FILENO : STDIN_FILENO,
					is_inherited) :
			    ENOMEM;

	close(ends[reads]);
	if (!code)
		return stream;
	if (stream)
		NEXT(fclose)(stream);
	else
		close(ends[!reads]);
	free(child);
	errno = code;
	return NULL;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
	bool reads = strchr(mode, 'r'), writes = strchr(mode, 'w');
	int state;

	/* It also refuses a wrong mode. */
	if (reads == writes || mode[strspn(mode, "rwe")] || !is_in_c_library(NEXT(popen)))
		return NEXT(popen)(command, mode);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	FILE *stream = open_piped(command, reads, !strchr(mode, 'e'));

	pthread_setcancelstate(state, NULL);
	return stream;
}

/* Returns the shell's pid, or 0 if the stream is not one of ours. */
static pid_t forget_stream(const FILE *stream)
{
	struct piped_child **link = &children;
	pid_t pid = 0;

	if (!child_count)
		return 0;
	pthread_mutex_lock(&lock);
	while (*link && (*link)->stream != stream)
		link = &(*link)->next;
	struct piped_child *child = *link;

	if (child) {
		/* Another thread may start a shell before it is closed. */
		fcntl(child->descriptor, F_SETFD, FD_CLOEXEC);
		pid = child->pid;
		*link = child->next;
		child_count--;
	}
	pthread_mutex_unlock(&lock);
	free(child);
	return pid;
}

static int close_piped(FILE *stream, pid_t pid)
{
	int result = NEXT(fclose)(stream);

	return wait_without_cancellation(pid) ?: result;
}

EXPORTED int pclose(FILE *stream)
{
	pid_t pid = forget_stream(stream);

	return pid ? close_piped(stream, pid) : NEXT(pclose)(stream);
}

/* In glibc the two are the same, and programs rely on it. */
EXPORTED int fclose(FILE *stream)
{
	pid_t pid = forget_stream(stream);

	return pid ? close_piped(stream, pid) : NEXT(fclose)(stream);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#endif
