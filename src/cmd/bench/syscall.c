/* One system call, again and again. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/bench/bench.h"

enum { USUAL_CALLS = 10000000, USUAL_PROCESSES = 10000 };

#define EMPTY_PROGRAM "/bin/true"

struct calls {
	const char *name;
	int (*call)(void); /* returns errno, or 0 */
	uint64_t count;
};

static int call_getppid(void)
{
	getppid();
	return 0;
}

static int call_getpgid(void)
{
	return getpgid(0) < 0 ? errno : 0;
}

/* The child's status is its errno. */
static int finish_child(pid_t child)
{
	int status;

	if (child < 0 || waitpid(child, &status, 0) < 0)
		return errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : ECANCELED;
}

static int call_fork(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	return finish_child(child);
}

static int call_execve(void)
{
	char path[] = EMPTY_PROGRAM;
	pid_t child = fork();

	if (!child) {
		execve(path, (char *[]){ path, NULL }, (char *[]){ NULL });
		_exit(errno);
	}
	return finish_child(child);
}

static struct error *time_calls(const void *context, uint64_t *nanoseconds)
{
	const struct calls *calls = context;
	uint64_t start = bench_now();

	for (uint64_t i = 0; i < calls->count; i++) {
		int code = calls->call();

		if (code)
			return error_system(code, "%s(%s) failed", calls->name,
					    calls->call == call_execve ? EMPTY_PROGRAM : "");
	}
	*nanoseconds = bench_now() - start;
	return NULL;
}

static struct error *run_calls(struct bench_settings *settings, struct invocation *invocation,
			       struct calls calls)
{
	uint64_t nanoseconds;

	calls.count = settings->loops ?: calls.count;
	AUTO_FREE char *description =
		format_string("# Executed %" PRIu64 " %s() calls\n", calls.count, calls.name);

	signal(SIGCHLD, SIG_DFL);
	TRY(bench_time(settings, time_calls, &calls, &nanoseconds));
	return bench_print_time(settings, invocation, description, nanoseconds, calls.count);
}

static struct error *run_basic(void *settings, struct invocation *invocation)
{
	return run_calls(settings, invocation, (struct calls){ "getppid", call_getppid, USUAL_CALLS });
}

static struct error *run_getpgid(void *settings, struct invocation *invocation)
{
	return run_calls(settings, invocation, (struct calls){ "getpgid", call_getpgid, USUAL_CALLS });
}

static struct error *run_fork(void *settings, struct invocation *invocation)
{
	return run_calls(settings, invocation, (struct calls){ "fork", call_fork, USUAL_PROCESSES });
}

static struct error *run_execve(void *settings, struct invocation *invocation)
{
	return run_calls(settings, invocation, (struct calls){ "execve", call_execve, USUAL_PROCESSES });
}

static const struct option call_options[] = {
	OPTION_POSITIVE('l', "loop", loops, "calls (default: 10000000)"),
	OPTION_END,
};

static const struct option process_options[] = {
	OPTION_POSITIVE('l', "loop", loops, "processes (default: 10000)"),
	OPTION_END,
};

const struct subcommand syscall_benchmarks[] = {
	BENCHMARK("basic", "getppid, which does next to nothing", call_options, run_basic),
	BENCHMARK("getpgid", "getpgid", call_options, run_getpgid),
	BENCHMARK("fork", "start a process that ends at once", process_options, run_fork),
	BENCHMARK("execve", "start a process that runs " EMPTY_PROGRAM, process_options, run_execve),
	{ NULL },
};
