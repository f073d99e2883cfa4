/*
 * The flags that make a runtime name its compiled code as it changes, and keep its stacks walkable. The recorder
 * adds them to its command, and the agent to a runtime that is started later. Both are built from this file.
 */
#pragma once

#include <limits.h>

#include "base/memory.h"

#define JVM_AGENT_FILE_NAME "libbrisk-jvmti.so"

enum runtime { RUNTIME_NONE, RUNTIME_NODE, RUNTIME_JAVA, RUNTIME_JAVA_TOOL };

enum { JIT_MOST_FLAGS = 6 };

/* Do not move it. */
struct jit_flags {
	const char *words[JIT_MOST_FLAGS];
	size_t count;
	bool causes_map; /* the runtime will write a map that its own flags did not ask for */
	char agent_flag[2 * PATH_MAX]; /* private */
};

/* By the name of a program, without its folder. */
enum runtime runtime_of_name(const char *name);

/*
 * Gives the flags that `command` lacks, or none if they would keep it from working. `jvm_agent` is a path, or
 * NULL if there is none or it cannot write to `folder`.
 */
void jit_flags_find(enum runtime runtime, char *const *command, const char *jvm_agent, const char *folder,
		    struct jit_flags *out);

/* Fills `out` with the command and its flags. It needs room for JIT_MOST_FLAGS more words than `command` has. */
void jit_flags_insert(const struct jit_flags *flags, char *const *command, char **out);
