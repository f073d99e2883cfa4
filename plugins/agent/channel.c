#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent.h"

/* The kernel zeroes this in the child of a fork. */
struct process_state {
	struct agent_channel *channel; /* NULL unless it is open */
	atomic_uint threads;
	struct lane lanes[AGENT_LANES];
};

static struct process_state *states[AGENT_JOB_HEAP + 1]; /* by job */
/* Threads keep to lanes of their own while they can. This is one more than the lane's number, or 0. */
static THREAD_LOCAL unsigned usual_lane;

/* Going beyond the first would raise a signal, and the second may be needed by the program. */
static bool limits_allow_channel(void)
{
	enum { ROOMY_ADDRESS_SPACE = 1 << 30 };
	struct rlimit file, space;

	return !getrlimit(RLIMIT_FSIZE, &file) && file.rlim_cur >= sizeof(struct agent_channel) &&
	       !getrlimit(RLIMIT_AS, &space) && space.rlim_cur >= ROOMY_ADDRESS_SPACE;
}

static void *map(size_t size, int flags, int descriptor, int advice_for_fork)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, descriptor, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_DONTDUMP);
	madvise(memory, size, MADV_NOHUGEPAGE);
	if (!madvise(memory, size, advice_for_fork))
		return memory;
	munmap(memory, size);
	return NULL;
}

/* Once the recorder has gone, another user could take its socket's name. */
static bool reach_recorder(int connection, uint64_t socket_number)
{
	struct sockaddr_un address;
	socklen_t length = agent_socket_address(socket_number, &address);
	struct ucred peer;

	return !connect(connection, (struct sockaddr *)&address, length) &&
	       !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) &&
	       peer.uid == agent_launch.settings.recorder_uid;
}

static bool say_hello(int connection, int memory)
{
	struct agent_hello hello = { agent_launch.settings.secret, agent_time() };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(memory))] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ &hello, sizeof(hello) },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *attached = (struct cmsghdr *)control;

	attached->cmsg_len = CMSG_LEN(sizeof(memory));
	attached->cmsg_level = SOL_SOCKET;
	attached->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(attached), &memory, sizeof(memory));
	return sendmsg(connection, &message, MSG_NOSIGNAL) == sizeof(hello);
}

static void use(struct process_state *state, struct agent_channel *channel)
{
	pid_t pid = getpid();

	for (size_t i = 0; i < AGENT_LANES; i++) {
		state->lanes[i].shared = &channel->lanes[i];
		state->lanes[i].bytes = channel->bytes[i];
		state->lanes[i].walk.peeker.pid = pid;
		state->lanes[i].walk.peeker.is_own = true;
	}
	state->channel = channel;
}

static void share_memory(struct process_state *state, int connection)
{
	int memory = memfd_create("brisk-agent", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct agent_channel *channel = NULL;

	if (memory < 0)
		return;
	if (!ftruncate(memory, sizeof(*channel)) && !fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK))
		channel = map(sizeof(*channel), MAP_SHARED, memory, MADV_DONTFORK);
	if (channel) {
		/* The first signal can come as soon as the recorder has heard. */
		use(state, channel);
		channel->heap.pid = getpid();
		state->channel = say_hello(connection, memory) ? channel : NULL;
	}
	if (channel && !state->channel)
		munmap(channel, sizeof(*channel));
	close(memory);
}

bool channel_open(enum agent_job job)
{
	const struct agent_settings *settings = &agent_launch.settings;

	if (!limits_allow_channel())
		return false;
	states[job] =
		states[job] ?: map(sizeof(*states[job]), MAP_PRIVATE | MAP_ANONYMOUS, -1, MADV_WIPEONFORK);
	int connection = states[job] ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;

	if (connection < 0)
		return false;
	if (reach_recorder(connection,
			   job == AGENT_JOB_HEAP ? settings->heap_socket_number : settings->socket_number))
		share_memory(states[job], connection);
	close(connection);
	return channel_of(job);
}

struct agent_channel *channel_of(enum agent_job job)
{
	return states[job] ? states[job]->channel : NULL;
}

static size_t message_size(size_t body_size)
{
	return sizeof(struct agent_message) + ALIGN_UP(body_size, sizeof(uint64_t));
}

static struct agent_message *next_message(const struct lane *lane)
{
	uint64_t head = atomic_load_explicit(&lane->shared->head, memory_order_relaxed);

	return (struct agent_message *)(lane->bytes + head % AGENT_LANE_BYTES);
}

void lane_commit(struct lane *lane, enum agent_message_type type, size_t size)
{
	uint64_t head = atomic_load_explicit(&lane->shared->head, memory_order_relaxed);

	*next_message(lane) = (struct agent_message){ type, (uint32_t)message_size(size) };
	atomic_store_explicit(&lane->shared->head, head + message_size(size), memory_order_release);
}

void *lane_reserve(struct lane *lane, size_t size)
{
	uint64_t head = atomic_load_explicit(&lane->shared->head, memory_order_relaxed);
	uint64_t used = head - atomic_load_explicit(&lane->shared->tail, memory_order_acquire);
	size_t to_end = AGENT_LANE_BYTES - head % AGENT_LANE_BYTES;
	size_t padding = to_end < message_size(size) ? to_end : 0;

	if (used + padding + message_size(size) > AGENT_LANE_BYTES)
		return NULL;
	if (padding)
		lane_commit(lane, AGENT_PADDING, padding - sizeof(struct agent_message));
	return next_message(lane)->body;
}

struct lane *channel_take(enum agent_job job, size_t size)
{
	struct process_state *state = states[job];

	if (!channel_of(job))
		return NULL;
	usual_lane = usual_lane ?: 1 + state->threads++ % AGENT_LANES;
	for (unsigned i = 0; i < AGENT_LANES; i++) {
		struct lane *lane = &state->lanes[(usual_lane - 1 + i) % AGENT_LANES];

		if (atomic_exchange_explicit(&lane->shared->is_taken, true, memory_order_acquire))
			continue;
		if (lane_reserve(lane, size))
			return lane;
		channel_give_back(lane);
	}
	return NULL;
}

void channel_give_back(struct lane *lane)
{
	atomic_store_explicit(&lane->shared->is_taken, false, memory_order_release);
}
