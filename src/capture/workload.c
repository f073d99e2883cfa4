#include "capture/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/agent/launch.h"

enum { NOT_STARTED_STATUS = 127 };
enum order { ORDER_EXEC, ORDER_DESCEND };

static bool receive_number(int channel, int *number)
{
	ssize_t length;

	do
		length = read(channel, number, sizeof(*number));
	while (length < 0 && errno == EINTR);
	return length == sizeof(*number);
}

static bool send_number(int channel, int number)
{
	return send(channel, &number, sizeof(number), MSG_NOSIGNAL) == sizeof(number);
}

/* Like fork, but the new process is our parent's child, and only it returns. */
static void descend(int channel)
{
#ifdef __s390__
	long pid = syscall(SYS_clone, 0, CLONE_PARENT | SIGCHLD, 0, 0, 0);
#else
	long pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
#endif

	if (pid == 0)
		return;
	send_number(channel, pid < 0 ? -errno : (int)pid);
	_exit(0);
}

static void leave_terminal(void)
{
	int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int stream = STDIN_FILENO; nowhere >= 0 && stream <= STDERR_FILENO; stream++)
		if (isatty(stream))
			dup2(nowhere, stream);
}

static int execute(void *arguments, char *const *environment)
{
	execvpe(*(char **)arguments, arguments, environment);
	return errno;
}

__attribute__((noreturn)) static void run_child(int channel, const struct workload_options *options)
{
	sigset_t none;
	int order;

	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (options->output_to_errors)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (options->avoids_terminal)
		leave_terminal();
	while (receive_number(channel, &order)) {
		if (order == ORDER_DESCEND) {
			descend(channel);
			continue;
		}
		send_number(channel,
			    agent_launch_start(options->agent,
					       (struct agent_target){ AT_FDCWD, options->arguments[0], true },
					       environ, execute, (void *)options->arguments));
		break;
	}
	_exit(NOT_STARTED_STATUS);
}

struct error *workload_prepare(struct workload *workload, const struct workload_options *options)
{
	int ends[2];

	*workload = (struct workload){ .channel = -1, .name = options->arguments[0] };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_system(errno, "cannot start %s", workload->name);
	/* Were it ignored, the kernel would discard the child's status. */
	signal(SIGCHLD, SIG_DFL);

	pid_t pid = fork();
	int code = errno;
	close(ends[pid ? 1 : 0]);
	if (pid == 0)
		run_child(ends[1], options);
	if (pid < 0) {
		close(ends[0]);
		return error_system(code, "cannot start %s", workload->name);
	}
	workload->pid = pid;
	workload->channel = ends[0];
	return NULL;
}

struct error *workload_descend(struct workload *workload)
{
	int pid;

	if (!send_number(workload->channel, ORDER_DESCEND) || !receive_number(workload->channel, &pid))
		pid = -ESRCH;
	if (pid < 0)
		return error_system(-pid, "cannot start %s", workload->name);
	workload_wait(workload, true);
	workload->pid = pid;
	return NULL;
}

struct error *workload_release(struct workload *workload)
{
	int code = ESRCH;
	bool has_failed =
		!send_number(workload->channel, ORDER_EXEC) || receive_number(workload->channel, &code);

	descriptor_close(&workload->channel);
	if (!has_failed)
		return NULL;
	workload_wait(workload, true);
	return error_system(code, "cannot run %s", workload->name);
}

bool workload_has_ended(const struct workload *workload)
{
	siginfo_t child = { 0 };

	return !workload->pid || waitid(P_PID, (id_t)workload->pid, &child, WEXITED | WNOHANG | WNOWAIT) ||
	       child.si_pid;
}

bool workload_wait(struct workload *workload, bool block)
{
	while (workload->pid) {
		pid_t ended =
			wait4(workload->pid, &workload->wait_status, block ? 0 : WNOHANG, &workload->usage);

		if (ended == 0)
			return false;
		if (ended > 0 || errno != EINTR)
			workload->pid = 0;
	}
	return true;
}

int workload_exit_status(const struct workload *workload)
{
	int status = workload->wait_status;

	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void workload_deinit(struct workload *workload)
{
	if (!workload->pid || workload->channel < 0)
		return;
	kill(workload->pid, SIGKILL);
	descriptor_close(&workload->channel);
	workload_wait(workload, true);
}
