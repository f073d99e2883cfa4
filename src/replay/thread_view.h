#pragma once

#include "perfdata/side.h"
#include "replay/jit_space.h"

/* A thread as it was at one moment. Valid as long as the item that carries it. */
struct thread_view {
	int32_t pid, tid;
	/* Counts threads from 0 in order of appearance; a reused tid gets a new number. */
	uint32_t number;
	/* These live as long as the replay. They are pooled: equal names have equal pointers. */
	const char *comm; /* ":TID" if it was never named */
	const char *process_comm; /* of the process's main thread */
	struct binary *program; /* the process's executable, or NULL */
	struct address_space *user, *kernel;
	/* Code from jitdumps. It lies over `user`, where runtimes map and protect their memory at will. */
	struct jit_space jit;
	const struct address_space *guest_kernel; /* if its process runs a virtual machine */
	bool holds_guest_code; /* that machine's addresses are the process's own */
	uint64_t cgroup_namespace; /* its device in the upper half and its inode in the lower, or 0 */
	uint64_t id; /* no other view has it */
	uint64_t spaces_id; /* views with the same id have the same address spaces */
	uint64_t kernel_version; /* the same for the kernel's alone, which all processes share */
};

static inline const struct mapping *thread_view_find_user(const struct thread_view *thread, uint64_t address)
{
	const struct mapping *code =
		UNLIKELY(thread->jit.journal) ? jit_space_find(thread->jit, address) : NULL;

	return code ? code : address_space_find(thread->user, address);
}

/* For any mode but the host's user space and kernel. */
static inline const struct mapping *thread_view_find_guest(const struct thread_view *thread, uint64_t address,
							   uint8_t cpu_mode)
{
	if (thread->holds_guest_code && side_of_cpu_mode(cpu_mode) == SIDE_GUEST)
		return thread_view_find_user(thread, address);
	return cpu_mode == PERF_RECORD_MISC_GUEST_KERNEL ? address_space_find(thread->guest_kernel, address) :
							   NULL;
}
