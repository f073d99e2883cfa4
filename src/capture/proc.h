/* What /proc says about running tasks. A task may end at any moment, so absence is no error. */
#pragma once

#include <sys/time.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/vector.h"

struct pid_list {
	pid_t *items;
	size_t count, capacity;
};

/* Each appends, in rising order. */
void proc_list_processes(struct pid_list *out);
void proc_list_threads(pid_t pid, struct pid_list *out);

/* Reads a small file into `text` with a NUL, in one system call. */
PRINTF_LIKE(3) bool proc_read(char *text, size_t size, const char *path_format, ...);

struct task_status {
	char comm[16];
	char state; /* 'R', 'S', 'Z' and so on */
	pid_t parent_pid;
	uint64_t user_nanoseconds, system_nanoseconds; /* in steps of a clock tick */
};

bool proc_task_status(pid_t pid, pid_t tid, struct task_status *out);

/* The first number of a line of /proc/TID/status, such as "Tgid" or "Uid". */
bool proc_status_number(pid_t tid, const char *key, uint64_t *out);

/* A number in /proc/sys/kernel, or `otherwise`. */
int64_t proc_kernel_setting(const char *name, int64_t otherwise);

/* A time of struct rusage. */
uint64_t proc_usage_nanoseconds(struct timeval time);
