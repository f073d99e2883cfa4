/* The recorder's end of the agents' channels. plugins/agent/agent.h describes the whole. For one thread at a time. */
#pragma once

#include "base/vector.h"
#include "capture/agent/launch.h"

/* To the agent in one process, from its fork or exec until its next exec or its end. */
struct agent_link {
	int32_t pid; /* as the kernel gave it, in our namespace */
	uint64_t start_time;
	struct agent_channel *channel;
	uint64_t tails[AGENT_LANES]; /* ours: the program could overwrite those in the channel */
};

struct agent_listener {
	struct agent_launch launch;
	int socket; /* or -1 */
	VECTOR(int) callers; /* connected, but not yet heard */
};

#define AGENT_LISTENER_CLOSED ((struct agent_listener){ .socket = -1 })

/* Finds the agent's file, for jobs that need no channel. The launch must be zeroed. */
MUST_USE struct error *agent_launch_init(struct agent_launch *launch);

/*
 * Finds the agent's file and starts to listen. `wanted` gives the jobs, the clock and the size of stacks.
 * On failure `launch` loads no agent.
 */
MUST_USE struct error *agent_listener_open(struct agent_listener *listener, struct agent_settings wanted);
void agent_listener_close(struct agent_listener *listener);

/* Makes the launch of the heap's listener serve that of Python too, since a program gets only one agent. */
void agent_listener_include(struct agent_listener *listener, const struct agent_settings *other);

/* Returns the link of an agent that has started, or NULL. Never waits: poll `socket`, and ask again soon while there are `callers`. */
struct agent_link *agent_listener_accept(struct agent_listener *listener);

/* `body` is in memory that the program can still change: copy what you check before you check it. */
typedef void agent_receiver(void *context, uint32_t type, const void *body, size_t size);

/* Gives the new messages, which are in order only within their lane. They outlast the process, however it ends. */
void agent_link_receive(struct agent_link *link, agent_receiver *receive, void *context);

/* Lets the agent write over the messages that were given. */
void agent_link_give_back(struct agent_link *link);

/* Takes NULL. */
void agent_link_destroy(struct agent_link *link);
