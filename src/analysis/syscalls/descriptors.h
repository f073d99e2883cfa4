/* What a process's descriptors refer to, followed through its system calls. */
#pragma once

#include "analysis/syscalls/call.h"

/* Higher descriptors stay unnamed, which bounds the cost of a fork. */
enum { MOST_NAMED_DESCRIPTORS = 4096 };

struct descriptor {
	struct descriptor_name *name; /* or NULL */
	bool closes_on_exec;
};

/* A zeroed table is empty. */
struct descriptor_table {
	struct descriptor *items;
	size_t count, capacity;
	bool is_polled; /* by io_uring's thread, which closes descriptors without a call; so it stays empty */
};

/* Adds the descriptors that a running process has now. */
void descriptor_table_read_process(struct descriptor_table *table, int32_t pid);
/* `table` must be empty. */
void descriptor_table_copy(struct descriptor_table *table, const struct descriptor_table *original);
void descriptor_table_apply_exec(struct descriptor_table *table);
/* A thread of the process has got that name. */
void descriptor_table_apply_thread(struct descriptor_table *table, const char *comm);
/* It stays usable, and has no names. */
void descriptor_table_deinit(struct descriptor_table *table);

/* Whether the call must be seen for the names to stay right. */
bool syscall_changes_descriptors(const struct syscall *syscall);

/* Names the call's descriptors, and forgets those that it closes. */
void descriptor_table_apply_entry(struct descriptor_table *table, struct call *call);
/* For a call that has a duration. */
void descriptor_table_apply_return(struct descriptor_table *table, const struct call *call);

/* Takes NULL. */
static inline void descriptor_name_release(struct descriptor_name *name)
{
	if (name && !--name->references)
		free(name);
}
