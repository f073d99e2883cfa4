#include "probe/temporary.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "probe/registry.h"
#include "tracefmt/tracefs.h"

enum {
	MOST_PROBES = 16384,
	MOST_GROUP_STEM = 32,
	RETRY_MICROSECONDS = 20000,
	MOST_RETRIES = 30000, /* ten minutes */
};

/* What the janitor is told for each probe: the command that removes it. An empty one dismisses it. */
struct removal {
	char command[136];
};

struct temporary_probes {
	char *root;
	int janitor; /* a socket, whose closing tells it to start */
	unsigned pid_namespace;
	struct string_list tracepoints;
};

static void close_all_but_first_two(void)
{
#ifdef SYS_close_range
	if (!syscall(SYS_close_range, 2, ~0U, 0))
		return;
#endif
	for (long descriptor = sysconf(_SC_OPEN_MAX); descriptor-- > 2;)
		close((int)descriptor);
}

/* It was forked from a process that may have threads, so it makes system calls only. */
static __attribute__((noreturn)) void run_janitor(int orders, int registry, struct removal *removals)
{
	size_t count = 0;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, "probe-janitor");
	/* The registry was opened first and so has the lower number: this order overwrites neither. */
	dup2(registry, 0);
	dup2(orders, 1);
	close_all_but_first_two();
	while (count < MOST_PROBES && read(1, &removals[count], sizeof(*removals)) > 0)
		count = *removals[count].command ? count + 1 : 0;
	/* The kernel closes a dead process's events a moment after its socket. */
	for (unsigned retries = 0; count && retries < MOST_RETRIES;) {
		const char *command = removals[count - 1].command;

		if (write(0, command, strlen(command)) < 0 && errno == EBUSY) {
			usleep(RETRY_MICROSECONDS);
			retries++;
		} else {
			count--;
		}
	}
	_exit(0);
}

/* The janitor is nobody's child and has its own session, so no signal to our group reaches it. */
static struct error *start_janitor(struct temporary_probes *probes)
{
	AUTO_FREE struct removal *removals = NEW_ARRAY(struct removal, MOST_PROBES);
	AUTO_CLOSE int registry = -1;
	int ends[2], status = 0;

	TRY(probe_registry_open(probes->root, false, &registry));
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_system(errno, "cannot make a socket");
	pid_t child = fork();

	if (!child) {
		setsid();
		child = fork();
		if (!child)
			run_janitor(ends[1], registry, removals);
		_exit(child < 0);
	}
	close(ends[1]);
	probes->janitor = ends[0];
	while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	return child < 0 || status ? error_system(EAGAIN, "cannot start the process that removes probes") :
				     NULL;
}

/* A group is named STEM__brisk_NAMESPACE_PID, so that its owner can be looked for. */
static bool is_abandoned(const struct temporary_probes *probes, const char *tracepoint)
{
	AUTO_FREE char *mark = format_string(TRACEFS_TEMPORARY_MARK "%x_", probes->pid_namespace);
	const char *found = strstr(tracepoint, mark);
	char *end;
	long pid = found ? strtol(found + strlen(mark), &end, 10) : 0;

	return pid > 0 && *end == ':' && kill((pid_t)pid, 0) && errno == ESRCH;
}

static struct error *start(struct temporary_probes *probes)
{
	AUTO_INSTALLED_PROBES installed = { 0 };
	struct stat status;

	probes->pid_namespace = stat("/proc/self/ns/pid", &status) ? 0 : (unsigned)status.st_ino;
	TRY(tracefs_find(&probes->root));
	TRY(start_janitor(probes));
	TRY(installed_probes_read(&installed, probes->root));
	VECTOR_FOR_EACH (probe, &installed)
		if (!probe->is_kernel && is_abandoned(probes, probe->tracepoint))
			error_discard(probe_registry_remove(probes->root, false, probe->tracepoint));
	return NULL;
}

static struct error *create(struct temporary_probes **out)
{
	struct temporary_probes *probes = NEW(struct temporary_probes);

	probes->janitor = -1;
	struct error *error = start(probes);

	if (error)
		temporary_probes_destroy(probes);
	else
		*out = probes;
	return error;
}

static struct error *add(struct temporary_probes *probes, struct probe_event event, uint64_t *id)
{
	struct probe_target *target = event.placements.items[0].target;
	struct removal removal = { 0 };

	if (probes->tracepoints.count == MOST_PROBES - 1)
		return error_create("there are more than %d probes", MOST_PROBES - 1);
	event.group = probe_target_format(target, "%.*s" TRACEFS_TEMPORARY_MARK "%x_%d", MOST_GROUP_STEM,
					  event.group, probes->pid_namespace, getpid());
	probe_plan_make_unique(&(struct probe_plan){ .events.items = &event }, &event, probes->root);
	snprintf(removal.command, sizeof(removal.command), "-:%s/%s", event.group, event.name);
	/* The janitor hears of it first, so that there is no moment at which it could be left behind. */
	if (send(probes->janitor, &removal, sizeof(removal), MSG_NOSIGNAL) < 0)
		return error_system(errno, "the process that removes probes has ended");
	VECTOR_PUSH(&probes->tracepoints, format_string("%s:%s", event.group, event.name));
	TRY(probe_registry_add(probes->root, &event));
	return tracefs_read_id(probes->root, VECTOR_LAST(&probes->tracepoints), id);
}

struct error *temporary_probes_add(struct temporary_probes **probes, const struct probe_event *event,
				   uint64_t *id)
{
	if (!*probes)
		TRY(create(probes));
	return add(*probes, *event, id);
}

void temporary_probes_destroy(struct temporary_probes *probes)
{
	if (!probes)
		return;
	bool is_done = true;

	VECTOR_FOR_EACH (tracepoint, &probes->tracepoints) {
		struct error *error = probe_registry_remove(probes->root, false, *tracepoint);

		is_done &= !error || error->system_code == ENOENT;
		error_discard(error);
	}
	/* Otherwise it could remove a later probe of this process that has the same name. */
	if (is_done)
		send(probes->janitor, &(struct removal){ 0 }, sizeof(struct removal), MSG_NOSIGNAL);
	descriptor_close(&probes->janitor);
	string_list_deinit(&probes->tracepoints);
	free(probes->root);
	free(probes);
}
