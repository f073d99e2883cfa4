/* What /proc tells the owner of a blocked thread. Its stack stands still, so it can be copied from outside. */
#pragma once

#include "base/buffer.h"
#include "perfdata/off_cpu.h"

struct blocked_thread {
	uint64_t stack_pointer, address;
	uint64_t argument; /* the system call's first */
	enum wait_kind kind; /* as far as the call and its descriptor tell */
	int32_t owners[3]; /* what the lock's fields say, if it is one; the likeliest first */
};

/* Returns errno, or 0. EAGAIN means that it runs or is ready to. */
int outside_look(pid_t pid, pid_t tid, struct blocked_thread *out);

/* Replaces `out` with up to that many bytes. */
void outside_copy_stack(pid_t tid, uint64_t stack_pointer, size_t size, struct buffer *out);
