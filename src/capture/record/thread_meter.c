#include "capture/record/thread_meter.h"

#include <unistd.h>

#include "capture/proc.h"

/* By then, whatever other CPUs had to say of the thread and its children has come. */
enum { POLLS_TO_FORGET = 3 };

void thread_meter_deinit(struct thread_meter *meter)
{
	hash_table_deinit_freeing(&meter->threads);
}

struct metered_thread *thread_meter_get(struct thread_meter *meter, pid_t pid, pid_t tid)
{
	struct metered_thread *thread = hash_table_get(&meter->threads, (uint32_t)tid);

	if (!thread) {
		thread = NEW(struct metered_thread);
		*thread = (struct metered_thread){ .pid = pid, .tid = tid };
		hash_table_put(&meter->threads, (uint32_t)tid, thread);
	}
	return thread;
}

static uint64_t raise_to(uint64_t *reported, uint64_t value)
{
	uint64_t increase = value > *reported ? value - *reported : 0;

	*reported += increase;
	return increase;
}

static void report(struct thread_meter *meter, struct metered_thread *thread, uint64_t cpu, uint64_t user,
		   uint64_t system)
{
	struct totals_row row = {
		.kind = TOTALS_THREAD_TIME,
		.time = meter->now,
		.thread_time = { (uint64_t)thread->pid, (uint64_t)thread->tid, raise_to(&thread->cpu, cpu),
				 raise_to(&thread->user, user), raise_to(&thread->system, system) },
	};

	if (meter->is_paused || !(row.thread_time.cpu | row.thread_time.user | row.thread_time.system))
		return;
	meter->user += row.thread_time.user;
	meter->system += row.thread_time.system;
	totals_row_put(meter->rows, &row);
}

static void report_memory(struct thread_meter *meter, struct metered_thread *thread)
{
	uint64_t peak;

	if (meter->reports_memory && !meter->is_paused && proc_status_number(thread->tid, "VmHWM", &peak) &&
	    raise_to(&thread->peak_kibibytes, peak))
		totals_row_put(meter->rows,
			       &(struct totals_row){ TOTALS_PEAK_MEMORY, meter->now,
						     .peak_memory = { (uint64_t)thread->pid, peak * 1024 } });
}

static void poll_thread(struct thread_meter *meter, struct metered_thread *thread)
{
	struct task_status status;
	char text[128];
	uint64_t cpu = 0;

	/* In nanoseconds, but not in every kernel. */
	if (proc_read(text, sizeof(text), "/proc/%d/task/%d/schedstat", thread->pid, thread->tid))
		cpu = strtoull(text, NULL, 10);
	if (!cpu || cpu != thread->cpu || !thread->peak_kibibytes)
		report_memory(meter, thread);
	if ((!cpu || cpu != thread->cpu) && proc_task_status(thread->pid, thread->tid, &status))
		report(meter, thread, cpu ?: status.user_nanoseconds + status.system_nanoseconds,
		       status.user_nanoseconds, status.system_nanoseconds);
}

struct metered_thread *thread_meter_adopt(struct thread_meter *meter, pid_t pid, pid_t tid)
{
	struct metered_thread *thread = thread_meter_get(meter, pid, tid);
	bool was_paused = meter->is_paused;

	meter->is_paused = true;
	poll_thread(meter, thread);
	meter->is_paused = was_paused;
	thread->cpu_before = thread->cpu;
	return thread;
}

void thread_meter_fork(struct thread_meter *meter, const struct task_record *task)
{
	struct metered_thread *parent = hash_table_get(&meter->threads, (uint32_t)task->parent_tid);
	struct metered_thread *thread = thread_meter_get(meter, task->pid, task->tid);

	if (thread->end_time && thread->end_time < task->time)
		*thread = (struct metered_thread){ .pid = task->pid, .tid = task->tid };
	thread->start_time = task->time;
	if (parent)
		parent->has_children = true;
}

void thread_meter_exit(struct thread_meter *meter, const struct task_record *task)
{
	struct metered_thread *thread = thread_meter_get(meter, task->pid, task->tid);

	if (task->time < thread->start_time)
		return;
	thread->end_time = task->time;
	thread->last_parent = task->parent_pid;
	/* A process stays in /proc until it is waited for, which is the last chance to learn its split. */
	if (task->pid == task->tid)
		poll_thread(meter, thread);
}

void thread_meter_add_counted(struct thread_meter *meter, struct metered_thread *thread, uint64_t nanoseconds)
{
	thread->cpu_counted += nanoseconds;
	report(meter, thread, thread->cpu_before + thread->cpu_counted, 0, 0);
}

static bool is_lingering_process(const struct metered_thread *thread)
{
	struct task_status status;

	return thread->pid == thread->tid && proc_task_status(thread->pid, thread->tid, &status);
}

void thread_meter_poll(struct thread_meter *meter)
{
	VECTOR(pid_t) forgotten = { 0 };

	HASH_TABLE_FOR_EACH (slot, &meter->threads) {
		struct metered_thread *thread = slot->value;

		if (!thread->end_time) {
			poll_thread(meter, thread);
			continue;
		}
		if (thread->polls_since_end++ == 0 && thread->pid == thread->tid &&
		    thread->last_parent != getpid() &&
		    !hash_table_get(&meter->threads, (uint32_t)thread->last_parent))
			meter->saw_orphan = true;
		if (thread->polls_since_end < POLLS_TO_FORGET || thread->is_gone)
			continue;
		thread->is_gone = !is_lingering_process(thread);
		/* Another thread that called exec goes on under the id of the first. */
		if (!thread->is_gone)
			poll_thread(meter, thread);
		else if (!thread->is_attached)
			VECTOR_PUSH(&forgotten, thread->tid);
	}
	VECTOR_FOR_EACH (tid, &forgotten) {
		AUTO_FREE struct metered_thread *thread = hash_table_remove(&meter->threads, (uint32_t)*tid);

		meter->forgotten_process =
			meter->forgotten_process && meter->forgotten_process != thread->pid ? -1 :
											      thread->pid;
	}
	VECTOR_DEINIT(&forgotten);
}
