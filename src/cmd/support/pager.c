#include "cmd/support/pager.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/subprocess.h"

static const char *choose_pager(const struct config *config)
{
	const char *chosen[] = { getenv("PERF_PAGER"), config_string(config, "core.pager"), getenv("PAGER") };
	static const char *const usual[] = { "/usr/bin/pager", "/usr/bin/less" };

	for (size_t i = 0; i < COUNT_OF(chosen); i++)
		if (chosen[i])
			return chosen[i];
	for (size_t i = 0; i < COUNT_OF(usual); i++)
		if (!access(usual[i], X_OK))
			return usual[i];
	return "";
}

int pager_start(const struct config *config)
{
	const char *pager = choose_pager(config);
	int ends[2];
	pid_t pid = 0;

	if (!*pager || text_equal(pager, "cat") || pipe2(ends, O_CLOEXEC))
		return 0;
	/* Leave at once if it fits a screen, and do not fold long lines. */
	setenv("LESS", "FRSX", 0);
	/* The setting is the user's own shell command, as in git and perf. */
	const char *const arguments[] = { "sh", "-c", pager, NULL };
	struct subprocess_streams streams = { ends[0], SUBPROCESS_INHERIT, SUBPROCESS_INHERIT };

	if (error_discard(subprocess_start(arguments, streams, &pid)))
		pid = 0;
	else
		dup2(ends[1], STDOUT_FILENO);
	close(ends[0]);
	close(ends[1]);
	return pid;
}

void pager_finish(int pid)
{
	if (!pid)
		return;
	fflush(stdout);
	close(STDOUT_FILENO);
	/* Ctrl-C is now the pager's business. */
	signal(SIGINT, SIG_IGN);
	subprocess_wait(pid);
}
