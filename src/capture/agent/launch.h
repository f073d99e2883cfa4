/*
 * How the agent gets into a program: by two entries at the end of its environment, and only if the program can
 * take it. The recorder does this for its command, and the agent for whatever its program runs in turn.
 *
 * Both are built from this file. All of it may run after vfork: it allocates nothing and takes no lock.
 */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "capture/agent/protocol.h"

struct agent_launch {
	struct agent_settings settings; /* a version of 0 means no agent */
	char path[PATH_MAX]; /* absolute, and without blanks or colons */
};

/* A program, as execveat or execvp names it. */
struct agent_target {
	int folder; /* or AT_FDCWD; the file itself if the name is empty */
	const char *name;
	bool is_on_path;
};

/* Starts the program with that environment. Returns 0 or an errno. */
typedef int agent_starter(void *context, char *const *environment);

/* Calls `start`, with the agent added to the environment if that cannot harm the program. `launch` may be NULL. */
int agent_launch_start(const struct agent_launch *launch, struct agent_target target,
		       char *const *environment, agent_starter *start, void *context);

/* Takes the two entries out of an environment, and returns whether it had them. `out` may be NULL. */
bool agent_launch_remove(char **environment, struct agent_launch *out);

/* Finds the dynamic linker of a program that could take some agent. */
bool agent_launch_find_loader(struct agent_target target, struct stat *out);

/* How many seccomp filters this thread runs under. */
uint32_t agent_count_seccomp_filters(void);
