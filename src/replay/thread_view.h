#pragma once

#include "replay/address_space.h"

/* A thread as it was at one moment. Valid as long as the item that carries it. */
struct thread_view {
	int32_t pid, tid;
	/* Counts threads from 0 in order of appearance; a reused tid gets a new number. */
	uint32_t number;
	/* These live as long as the replay. They are pooled: equal names have equal pointers. */
	const char *comm; /* ":TID" if it was never named */
	const char *process_comm; /* of the process's main thread */
	struct address_space *user, *kernel;
	/* Code from jitdumps. It lies over `user`, where runtimes map and protect their memory at will. */
	struct address_space *jit;
	uint64_t spaces_id; /* views with the same id have the same address spaces */
};

static inline const struct mapping *thread_view_find_user(const struct thread_view *thread, uint64_t address)
{
	const struct mapping *code = UNLIKELY(thread->jit) ? address_space_find(thread->jit, address) : NULL;

	return code ? code : address_space_find(thread->user, address);
}
