/* Tasks that wake each other through pipes and sockets. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/target.h"
#include "cmd/bench/bench.h"
#include "cmd/bench/crew.h"

#define SETTINGS struct bench_settings

enum { READING_END, WRITING_END };

/* Reads or writes all of it. Returns errno, or 0. */
static int transfer(int descriptor, int end, char *bytes, size_t size)
{
	while (size) {
		ssize_t done =
			end == READING_END ? read(descriptor, bytes, size) : write(descriptor, bytes, size);

		if (done > 0) {
			bytes += done;
			size -= (size_t)done;
		} else if (done < 0 && errno == EAGAIN) {
			poll(&(struct pollfd){ descriptor, end == READING_END ? POLLIN : POLLOUT }, 1, -1);
		} else if (!done || errno != EINTR) {
			return done ? errno : EPIPE;
		}
	}
	return 0;
}

static struct error *open_channel(int ends[2], bool is_pipe, int flags)
{
	if (is_pipe ? pipe2(ends, flags) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return error_append(error_system(errno, "cannot open a %s", is_pipe ? "pipe" : "socket"),
				    "; ask for fewer, or raise `ulimit -n`");
	return NULL;
}

static struct error *time_crew(struct crew *crew, uint64_t *nanoseconds)
{
	uint64_t start = bench_now();

	crew_release(crew);
	struct error *error = crew_join(crew);

	*nanoseconds = bench_now() - start;
	return error;
}

/* Messaging: in each group, every sender writes to every receiver. */

enum { GROUP_SIZE = 20, MESSAGE_BYTES = 100, USUAL_MESSAGES = 100 };

struct mailbox {
	int ends[2];
	uint64_t loops;
};

struct group {
	struct mailbox mailboxes[GROUP_SIZE];
	size_t open_count;
};

static int receive_messages(void *argument)
{
	const struct mailbox *mailbox = argument;
	char message[MESSAGE_BYTES];
	int code = 0;

	for (uint64_t i = 0; i < mailbox->loops * GROUP_SIZE && !code; i++)
		code = transfer(mailbox->ends[READING_END], READING_END, message, sizeof(message));
	return code;
}

static int send_messages(void *argument)
{
	const struct mailbox *mailboxes = argument;
	char message[MESSAGE_BYTES] = { 0 };
	int code = 0;

	for (uint64_t i = 0; i < mailboxes->loops * GROUP_SIZE && !code; i++)
		code = transfer(mailboxes[i % GROUP_SIZE].ends[WRITING_END], WRITING_END, message,
				sizeof(message));
	return code;
}

static void close_group(struct group *group)
{
	for (; group->open_count; group->open_count--) {
		close(group->mailboxes[group->open_count - 1].ends[READING_END]);
		close(group->mailboxes[group->open_count - 1].ends[WRITING_END]);
	}
}

static struct error *start_group(const SETTINGS *settings, struct crew *crew, struct group *group)
{
	for (struct mailbox *mailbox = group->mailboxes; mailbox < group->mailboxes + GROUP_SIZE; mailbox++) {
		mailbox->loops = settings->loops ?: USUAL_MESSAGES;
		TRY(open_channel(mailbox->ends, settings->sched.uses_pipes, 0));
		group->open_count++;
		TRY(crew_add(crew, receive_messages, mailbox));
	}
	for (size_t i = 0; i < GROUP_SIZE; i++)
		TRY(crew_add(crew, send_messages, group->mailboxes));
	if (!settings->sched.uses_threads)
		close_group(group);
	return NULL;
}

static struct error *time_messaging(const void *context, uint64_t *nanoseconds)
{
	const SETTINGS *settings = context;
	uint64_t count = settings->sched.groups;
	AUTO_CREW crew;

	TRY(crew_init(&crew, count * 2 * GROUP_SIZE, settings->sched.uses_threads));
	AUTO_FREE struct group *groups = NEW_ARRAY(struct group, count);
	struct error *error = NULL;

	for (size_t i = 0; i < count && !error; i++)
		error = start_group(settings, &crew, &groups[i]);
	error = error ?: crew_gather(&crew) ?: time_crew(&crew, nanoseconds);
	for (size_t i = 0; i < count; i++)
		close_group(&groups[i]);
	return error;
}

static struct error *run_messaging(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	const char *tasks = settings->sched.uses_threads ? "threads" : "processes";
	AUTO_FREE char *description = format_string(
		"# %d sender and receiver %s per group\n# %" PRIu64 " groups == %" PRIu64 " %s run\n\n",
		GROUP_SIZE, tasks, settings->sched.groups, settings->sched.groups * 2 * GROUP_SIZE, tasks);
	struct rlimit limit;
	uint64_t nanoseconds;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	TRY(bench_time(settings, time_messaging, settings, &nanoseconds));
	return bench_print_time(settings, invocation, description, nanoseconds, 0);
}

/* Pipe: two tasks take turns. */

enum { USUAL_ROUND_TRIPS = 1000000, MOST_WRITE_BYTES = 1 << 30 };

struct player {
	int inbox[2];
	const struct player *other;
	bool begins;
	uint64_t loops;
	size_t size;
	char *message;
};

static int play(void *argument)
{
	const struct player *player = argument;
	int code = 0;

	for (uint64_t turn = player->begins; turn < 2 * player->loops + player->begins && !code; turn++)
		code = turn % 2 ? transfer(player->other->inbox[WRITING_END], WRITING_END, player->message,
					   player->size) :
				  transfer(player->inbox[READING_END], READING_END, player->message,
					   player->size);
	return code;
}

static void player_deinit(struct player *player)
{
	descriptor_close(&player->inbox[READING_END]);
	descriptor_close(&player->inbox[WRITING_END]);
	free(player->message);
}

static struct error *player_init(struct player *player, const struct player *other, const SETTINGS *settings)
{
	player->other = other;
	player->loops = settings->loops ?: USUAL_ROUND_TRIPS;
	player->size = settings->sched.write_size;
	player->message = allocate_zeroed(1, player->size);
	return open_channel(player->inbox, true, settings->sched.is_nonblocking ? O_NONBLOCK : 0);
}

static struct error *move_to_cgroup(pid_t tid, bool is_thread, const char *name)
{
	AUTO_CLOSE int folder = -1;

	TRY(cgroup_open(name, &folder));
	/* The first version of cgroups calls its threads tasks. */
	const char *list = !is_thread			       ? "cgroup.procs" :
			   faccessat(folder, "tasks", F_OK, 0) ? "cgroup.threads" :
								 "tasks";
	AUTO_CLOSE int file = openat(folder, list, O_WRONLY | O_CLOEXEC);

	if (file < 0 || dprintf(file, "%d\n", tid) < 0)
		return error_append(error_system(errno, "cannot write to %s of the cgroup %s", list, name),
				    "%s", is_thread ? "; for threads it must be of the type threaded" : "");
	return NULL;
}

static struct error *time_pipe(const void *context, uint64_t *nanoseconds)
{
	const SETTINGS *settings = context;
	CLEANUP(player_deinit) struct player first = { { -1, -1 }, .begins = true }, second = { { -1, -1 } };
	AUTO_STRING_LIST cgroups = { 0 };
	AUTO_CREW crew;

	TRY(crew_init(&crew, 2, settings->sched.uses_threads));
	string_list_split(&cgroups, settings->sched.cgroups ?: "", ",");
	if (settings->sched.cgroups && cgroups.count != 2)
		return error_usage("-G takes two cgroups, as in -G SENDER,RECEIVER");
	TRY(player_init(&first, &second, settings) ?: player_init(&second, &first, settings));
	TRY(crew_add(&crew, play, &first) ?: crew_add(&crew, play, &second) ?: crew_gather(&crew));
	for (size_t i = 0; i < cgroups.count; i++)
		TRY(move_to_cgroup(crew.members[i].tid, settings->sched.uses_threads, cgroups.items[i]));
	return time_crew(&crew, nanoseconds);
}

static struct error *run_pipe(void *context, struct invocation *invocation)
{
	SETTINGS *settings = context;
	uint64_t loops = settings->loops ?: USUAL_ROUND_TRIPS, nanoseconds;
	AUTO_FREE char *description =
		format_string("# Executed %" PRIu64 " pipe operations between two %s\n\n", loops,
			      settings->sched.uses_threads ? "threads" : "processes");

	if (settings->sched.write_size > MOST_WRITE_BYTES)
		return error_usage("--write-size may be at most %d", MOST_WRITE_BYTES);
	TRY(bench_time(settings, time_pipe, settings, &nanoseconds));
	return bench_print_time(settings, invocation, description, nanoseconds, loops);
}

static const struct option messaging_options[] = {
	OPTION_POSITIVE('g', "group", sched.groups, "groups of 20 senders and 20 receivers (default: 10)"),
	OPTION_POSITIVE('l', "nr_loops", loops, "messages from each sender to each receiver (default: 100)"),
	OPTION_FLAG('p', "pipe", SETTINGS, sched.uses_pipes, "use pipes, not sockets"),
	OPTION_FLAG('t', "thread", SETTINGS, sched.uses_threads, "use threads, not processes"),
	OPTION_END,
};

static const struct option pipe_options[] = {
	OPTION_POSITIVE('l', "loop", loops, "round trips (default: 1000000)"),
	OPTION_FLAG('T', "threaded", SETTINGS, sched.uses_threads, "use threads, not processes"),
	OPTION_FLAG('n', "nonblocking", SETTINGS, sched.is_nonblocking, "wait in poll, not in read"),
	OPTION_POSITIVE('s', "write-size", sched.write_size, "bytes in each message (default: 4)"),
	OPTION_STRING('G', "cgroups", SETTINGS, sched.cgroups, "SENDER,RECEIVER",
		      "put the two in these cgroups, which must exist"),
	OPTION_END,
};

const struct subcommand sched_benchmarks[] = {
	BENCHMARK("messaging", "many tasks send each other small messages", messaging_options, run_messaging),
	BENCHMARK("pipe", "two tasks take turns through a pair of pipes", pipe_options, run_pipe),
	{ NULL },
};
