/* --jit-flags: has Node and the JVM name their code, in the command and in whatever that starts. */
#pragma once

#include "capture/agent/launch.h"
#include "capture/jit_flags.h"
#include "capture/record/options.h"
#include "capture/workload.h"

/* A zeroed one does nothing. */
struct runtimes {
	/* For the JVMs' dumps. A file there that is named like a map says that the map is ours to remove. */
	char *folder;
	struct jit_flags flags;
	char **command;
	struct agent_launch launch;
};

/* Changes the workload's arguments and agent. They live as long as `runtimes`. */
MUST_USE struct error *runtimes_prepare(struct runtimes *runtimes, const struct record_options *options,
					struct notes *notes, struct workload_options *workload);

/* Whether only our flags made a runtime write the map of that name. */
bool runtimes_caused_map(const struct runtimes *runtimes, const char *name);

/* Removes the folder. Runtimes that start later run as they are. It may be called again. */
void runtimes_deinit(struct runtimes *runtimes);
