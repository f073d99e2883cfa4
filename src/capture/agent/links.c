#include "capture/agent/links.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/file.h"
#include "base/linkage.h"
#include "base/subprocess.h"

enum { MOST_CALLERS = 256 };

static struct error *find_agent(struct agent_launch *launch)
{
	const char *name = launch->settings.jobs & AGENT_JOB_HEAP ? HEAP_AGENT_FILE_NAME : AGENT_FILE_NAME;
	AUTO_FREE char *path = companion_path(name);
	struct stat loader;

	/* It may have been carried to a machine whose C library is too old for the agent. */
	if (linkage_is_static())
		return error_create("the static brisk loads no agent");
	if (!path || !realpath(path, launch->path))
		return error_create("%s is not installed with this brisk", name);
	if (strpbrk(launch->path, " :$"))
		return error_create("LD_PRELOAD cannot name %s; install brisk under a path without blanks, "
				    "colons or dollar signs",
				    launch->path);
	/* The agent was built with us, and the shell stands in where we are sanitized. */
	if (!agent_launch_find_loader((struct agent_target){ AT_FDCWD, "/proc/self/exe" }, &loader) &&
	    !agent_launch_find_loader((struct agent_target){ AT_FDCWD, "/bin/sh" }, &loader))
		return error_create("no dynamic linker was found to load %s", name);
	launch->settings.loader_device = loader.st_dev;
	launch->settings.loader_inode = loader.st_ino;
	return NULL;
}

struct error *agent_launch_init(struct agent_launch *launch)
{
	TRY(find_agent(launch));
	launch->settings.seccomp_filters = agent_count_seccomp_filters();
	launch->settings.version = AGENT_VERSION;
	return NULL;
}

struct error *agent_listener_open(struct agent_listener *listener, struct agent_settings wanted)
{
	struct agent_settings *settings = &listener->launch.settings;
	struct sockaddr_un address;
	uint64_t random[2];

	*listener = AGENT_LISTENER_CLOSED;
	*settings = wanted;
	TRY(find_agent(&listener->launch));
	if (getentropy(random, sizeof(random)))
		return error_system(errno, "cannot name the agent's socket");
	socklen_t length = agent_socket_address(random[0], &address);

	listener->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener->socket < 0 || bind(listener->socket, (struct sockaddr *)&address, length) ||
	    listen(listener->socket, SOMAXCONN)) {
		int code = errno;

		descriptor_close(&listener->socket);
		return error_system(code, "cannot listen for the agent");
	}
	settings->socket_number = settings->heap_socket_number = random[0];
	settings->secret = random[1];
	settings->recorder_uid = geteuid();
	settings->seccomp_filters = agent_count_seccomp_filters();
	settings->version = AGENT_VERSION;
	return NULL;
}

void agent_listener_include(struct agent_listener *listener, const struct agent_settings *other)
{
	struct agent_settings *settings = &listener->launch.settings;

	settings->jobs |= other->jobs;
	settings->socket_number = other->socket_number;
	settings->secret = other->secret;
	settings->stack_bytes = other->stack_bytes;
}

void agent_listener_close(struct agent_listener *listener)
{
	VECTOR_FOR_EACH (caller, &listener->callers)
		close(*caller);
	VECTOR_DEINIT(&listener->callers);
	descriptor_close(&listener->socket);
}

/* Were the memory to shrink, reading it would end us. */
static struct agent_channel *map_channel(int memory)
{
	int seals = fcntl(memory, F_GET_SEALS);
	struct stat status;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(memory, &status) ||
	    status.st_size != sizeof(struct agent_channel))
		return NULL;
	void *channel =
		mmap(NULL, sizeof(struct agent_channel), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);

	return channel == MAP_FAILED ? NULL : channel;
}

/* Returns false if the caller has yet to speak. `out` stays NULL if it is no agent of ours. */
static bool hear(const struct agent_listener *listener, int caller, struct agent_link **out)
{
	_Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof(int))];
	struct agent_hello hello;
	struct msghdr message = { .msg_iov = &(struct iovec){ &hello, sizeof(hello) },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	ssize_t length = recvmsg(caller, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	struct cmsghdr *attached = length < 0 ? NULL : CMSG_FIRSTHDR(&message);
	AUTO_CLOSE int memory = -1;
	struct ucred peer;

	if (length < 0)
		return errno != EAGAIN;
	if (attached && attached->cmsg_type == SCM_RIGHTS && attached->cmsg_len == sizeof(control))
		memcpy(&memory, CMSG_DATA(attached), sizeof(memory));
	if (length != sizeof(hello) || hello.secret != listener->launch.settings.secret ||
	    getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }))
		return true;

	struct agent_link link = { peer.pid, hello.time, map_channel(memory) };
	if (link.channel)
		*out = copy_bytes(&link, sizeof(link));
	return true;
}

static void hang_up(struct agent_listener *listener, size_t index)
{
	int *caller = &listener->callers.items[index];

	close(*caller);
	memmove(caller, caller + 1, (--listener->callers.count - index) * sizeof(*caller));
}

struct agent_link *agent_listener_accept(struct agent_listener *listener)
{
	struct agent_link *link = NULL;

	for (size_t i = 0, accepted = 0; !link && accepted < MOST_CALLERS;) {
		if (i == listener->callers.count) {
			int caller = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);

			if (caller < 0)
				break;
			VECTOR_PUSH(&listener->callers, caller);
			accepted++;
		}
		if (hear(listener, listener->callers.items[i], &link))
			hang_up(listener, i);
		else
			i++;
	}
	while (listener->callers.count > MOST_CALLERS)
		hang_up(listener, 0);
	return link;
}

static void receive_lane(struct agent_link *link, size_t lane, agent_receiver *receive, void *context)
{
	uint64_t head = atomic_load_explicit(&link->channel->lanes[lane].head, memory_order_acquire);
	uint64_t tail = link->tails[lane];

	if (head == tail)
		return;
	while (tail != head && head - tail <= AGENT_LANE_BYTES) {
		size_t start = tail % AGENT_LANE_BYTES;
		const struct agent_message *message = (const void *)(link->channel->bytes[lane] + start);
		size_t size = __atomic_load_n(&message->size, __ATOMIC_RELAXED);

		if (!size || size % sizeof(uint64_t) || size > MINIMUM(head - tail, AGENT_LANE_BYTES - start))
			break;
		if (message->type != AGENT_PADDING)
			receive(context, message->type, message->body, size - sizeof(*message));
		tail += size;
	}
	/* What a stray write of the program has damaged is passed over. */
	link->tails[lane] = head - head % sizeof(uint64_t);
}

void agent_link_receive(struct agent_link *link, agent_receiver *receive, void *context)
{
	for (size_t lane = 0; lane < AGENT_LANES; lane++)
		receive_lane(link, lane, receive, context);
}

void agent_link_give_back(struct agent_link *link)
{
	for (size_t lane = 0; lane < AGENT_LANES; lane++)
		atomic_store_explicit(&link->channel->lanes[lane].tail, link->tails[lane],
				      memory_order_release);
}

void agent_link_destroy(struct agent_link *link)
{
	if (link)
		munmap(link->channel, sizeof(*link->channel));
	free(link);
}
