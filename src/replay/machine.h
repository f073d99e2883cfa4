/* The recorded machine as it stands at the record being sequenced: threads and what they map. */
#pragma once

#include "base/string_pool.h"
#include "perfdata/recording.h"
#include "replay/graveyard.h"
#include "replay/guests.h"
#include "replay/jit_timeline.h"
#include "replay/thread_view.h"
#include "symbols/binary_store.h"

struct process {
	unsigned references; /* from its threads */
	struct address_space *space;
	struct jit_space jit;
	const char *comm; /* of its main thread */
	struct binary *program; /* the first file that it mapped after its exec, or NULL */
	uint64_t birth; /* see enum process_birth */
	bool has_anonymous_code;
	bool has_parents_code; /* some of that came with its fork, and nobody has looked for its own map */
	uint64_t version; /* drawn anew when any of those changes */
	uint64_t spaces_id, kernel_version; /* the id holds for this version of the kernel's space */
};

struct thread {
	int32_t pid, tid;
	uint32_t number;
	bool is_named;
	const char *comm;
	uint64_t cgroup_namespace;
	struct process *process;
	struct thread_view *view; /* or NULL */
	uint64_t view_version; /* of the process */
};

struct exited_thread {
	int32_t tid;
	uint32_t number;
	uint64_t time;
};

enum { REMEMBERED_EXITS = 4096, RECENT_THREADS = 1024 };

struct machine {
	struct binary_store *binaries;
	struct graveyard *graveyard;
	struct string_pool names;
	struct hash_table threads; /* by tid */
	/* By the tid's low bits. Threads take turns at random, so each collision in the table is a missed branch. */
	struct thread *recent_threads[RECENT_THREADS];
	uint32_t thread_count;
	uint64_t next_id; /* for mappings, versions and pairs of spaces */

	struct address_space *kernel;
	uint64_t kernel_version;
	struct guests guests;

	/* Samples can follow a thread's EXIT, so it is forgotten only after many more. */
	struct exited_thread exits[REMEMBERED_EXITS];
	size_t exit_count, emptied_count; /* the second: of those whose memory was let go */
};

void machine_init(struct machine *machine, struct binary_store *binaries, struct graveyard *graveyard);
void machine_deinit(struct machine *machine);

/* Makes the thread, and its process, if they are not known. */
struct thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid);

const struct thread_view *machine_renew_view(struct machine *machine, struct thread *thread);

/* Valid while the graveyard's current batch is. */
static inline const struct thread_view *machine_view(struct machine *machine, int32_t pid, int32_t tid)
{
	struct thread **recent = &machine->recent_threads[(uint32_t)tid % RECENT_THREADS], *thread = *recent;

	if (UNLIKELY(!thread || thread->tid != tid))
		thread = *recent = hash_table_get(&machine->threads, (uint32_t)tid);
	if (LIKELY(thread && thread->view && thread->view_version == thread->process->version &&
		   thread->view->kernel == machine->kernel && thread->pid == pid))
		return thread->view;
	return machine_renew_view(machine, machine_thread(machine, pid, tid));
}

void machine_rename(struct machine *machine, const struct comm_record *record);
void machine_fork(struct machine *machine, const struct task_record *record, bool copies_space);
void machine_enter_cgroup_namespace(struct machine *machine, int32_t pid, int32_t tid, uint64_t id);
void machine_exit(struct machine *machine, const struct task_record *record);

void machine_map(struct machine *machine, struct process *process, struct mapping mapping);
void machine_map_kernel(struct machine *machine, struct mapping mapping);
void machine_unmap_kernel(struct machine *machine, uint64_t start, uint64_t end);

void machine_change_jit(struct machine *machine, const struct jit_change *change);

/* Applies what the JITs did up to that time. */
static inline void machine_advance_jit(struct machine *machine, struct jit_timeline *timeline, uint64_t time)
{
	struct jit_change change;

	while (UNLIKELY(time >= timeline->next_time) && jit_timeline_take(timeline, time, &change))
		machine_change_jit(machine, &change);
}
