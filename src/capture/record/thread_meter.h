/* Each thread's CPU time, as rows of totals: from /proc while it lives, and from the kernel as it ends. */
#pragma once

#include "base/hash_table.h"
#include "perfdata/side_band.h"
#include "perfdata/totals.h"

struct metered_thread {
	pid_t pid, tid;
	uint64_t cpu, user, system; /* as far as they have been reported */
	uint64_t cpu_before, cpu_counted; /* before the watch began, and by the watch since */
	uint64_t start_time, end_time; /* or 0 */
	uint64_t peak_kibibytes; /* of its process, as far as it has been reported */
	pid_t last_parent;
	unsigned polls_since_end;
	bool is_attached; /* it has descriptors of its own, and so sends no counts as it ends */
	bool has_children;
	bool is_gone; /* from /proc */
};

struct thread_meter {
	struct hash_table threads; /* by tid */
	struct buffer *rows;
	uint64_t now;
	bool is_paused, reports_memory;
	uint64_t user, system; /* the sums of what was reported */
	pid_t forgotten_process; /* that of all the threads that were forgotten; 0 for none, -1 for several */
	bool saw_orphan; /* a process ended whose times reach no ancestor's getrusage */
};

void thread_meter_deinit(struct thread_meter *meter);

/* Finds the thread, or starts to meter it from zero. */
struct metered_thread *thread_meter_get(struct thread_meter *meter, pid_t pid, pid_t tid);

/* Starts to meter a running thread from where it stands. */
struct metered_thread *thread_meter_adopt(struct thread_meter *meter, pid_t pid, pid_t tid);

/* The CPUs' records may come in any order. */
void thread_meter_fork(struct thread_meter *meter, const struct task_record *task);
void thread_meter_exit(struct thread_meter *meter, const struct task_record *task);

/* Adds what the watch counted for the thread on one CPU. */
void thread_meter_add_counted(struct thread_meter *meter, struct metered_thread *thread,
			      uint64_t nanoseconds);

/* Reports what each thread has used since the last time, and forgets those that ended a while ago. */
void thread_meter_poll(struct thread_meter *meter);
