#include "base/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { READ_SIZE = 64 * 1024, COMPLAINT_SIZE = 400 };

static void connect_stream(posix_spawn_file_actions_t *actions, int source, int target)
{
	if (source == SUBPROCESS_DISCARD)
		posix_spawn_file_actions_addopen(actions, target, "/dev/null", O_RDWR, 0);
	else if (source != SUBPROCESS_INHERIT)
		posix_spawn_file_actions_adddup2(actions, source, target);
}

struct error *subprocess_start(const char *const *arguments, struct subprocess_streams streams, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all, none;

	sigfillset(&all);
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	connect_stream(&actions, streams.input, STDIN_FILENO);
	connect_stream(&actions, streams.output, STDOUT_FILENO);
	connect_stream(&actions, streams.errors, STDERR_FILENO);
	int code = posix_spawnp(pid, arguments[0], &actions, &attributes, (char *const *)arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code ? error_system(code, "cannot run %s", arguments[0]) : NULL;
}

int subprocess_wait(pid_t pid)
{
	int status = 0;

	while (waitpid(pid, &status, 0) < 0)
		if (errno != EINTR)
			return 1;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static void read_to_end(int descriptor, struct buffer *out)
{
	for (ssize_t got; (got = read(descriptor, buffer_reserve(out, READ_SIZE), READ_SIZE));) {
		if (got > 0)
			out->size += (size_t)got;
		else if (errno != EINTR)
			return;
	}
}

static struct error *failure(const char *program, int status, int errors)
{
	char complaint[COMPLAINT_SIZE + 1] = "";

	if (pread(errors, complaint, COMPLAINT_SIZE, 0) <= 0)
		return error_create("%s failed with status %d", program, status);
	return error_create("%s failed with status %d: %.*s", program, status, (int)strcspn(complaint, "\n"),
			    complaint);
}

struct error *subprocess_capture(const char *const *arguments, int input, struct buffer *out)
{
	AUTO_CLOSE int errors = -1;
	int ends[2];
	pid_t pid;

	TRY(file_open_temporary(&errors));
	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot run %s", arguments[0]);
	AUTO_CLOSE int output = ends[0];
	struct error *error =
		subprocess_start(arguments, (struct subprocess_streams){ input, ends[1], errors }, &pid);

	close(ends[1]);
	TRY(error);
	read_to_end(output, out);
	int status = subprocess_wait(pid);

	return status ? failure(arguments[0], status, errors) : NULL;
}

char *companion_path(const char *name)
{
	/* Installed first: a folder of programs may hold a scripts/ that is not ours. */
	static const char *const folders[] = { "../lib/brisk/", "" };
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);

	for (size_t i = 0; program && i < COUNT_OF(folders); i++) {
		AUTO_FREE char *relative = format_string("%.*s%s", (int)(path_base_name(program) - program),
							 program, folders[i]);
		AUTO_FREE char *folder = realpath(relative, NULL);
		char *path = folder ? format_string("%s/%s", folder, name) : NULL;

		if (path && !access(path, F_OK))
			return path;
		free(path);
	}
	return NULL;
}
