/*
 * Takes a snapshot of a Python thread whenever the recorder's timer signals it: its registers, its native stack
 * and its Python frames, all of one instant. The timer fires only in user mode, so no system call is interrupted.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent.h"

static struct python_layout layout;
static THREAD_LOCAL uint64_t own_thread_state;

static struct python_description *reserve_description(void *lane, size_t size)
{
	return lane_reserve(lane, size);
}

static void commit_description(void *lane, UNUSED struct python_description *description, size_t size)
{
	lane_commit(lane, AGENT_PYTHON_CODE, size);
}

/* The interpreter's own way to the thread state may allocate, from 3.15 on. */
void python_read_frames(struct lane *lane, struct span stack)
{
	struct python_describer describer = { reserve_description, commit_description, lane };
	struct python_walk *walk = &lane->walk;
	uint64_t self = (uintptr_t)pthread_self();

	walk->peeker.stack = stack;
	if (!layout.runtime ||
	    (own_thread_state && python_walk_thread(walk, &layout, own_thread_state, self, &describer)))
		return;
	for (struct python_threads threads = { 0 }; python_threads_next(&threads, walk, &layout);) {
		if (threads.thread_id == self &&
		    python_walk_thread(walk, &layout, threads.state, self, &describer)) {
			own_thread_state = threads.state;
			return;
		}
	}
	walk->count = 0;
}

#if defined(__x86_64__) || defined(__aarch64__)

/* As the system call takes it. The C library's sigaction refuses our signal. */
struct kernel_action {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

/* The C library's, if it had one before ours. One that it sets later replaces ours, and snapshots end. */
static struct kernel_action earlier_action;
static THREAD_LOCAL uint64_t resting_until;

/* Returns the stack pointer. */
static uintptr_t copy_registers(const mcontext_t *machine, uint64_t *out)
{
#ifdef __x86_64__
	static const uint8_t first[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI,
					 REG_RDI, REG_RBP, REG_RSP, REG_RIP, REG_EFL };
	enum { PERF_R8 = 16, NUMBERED = 8 };

	for (size_t i = 0; i < COUNT_OF(first); i++)
		out[i] = (uint64_t)machine->gregs[first[i]];
	for (size_t i = 0; i < NUMBERED; i++)
		out[PERF_R8 + i] = (uint64_t)machine->gregs[REG_R8 + i];
	return (uintptr_t)machine->gregs[REG_RSP];
#else
	enum { PERF_SP = 31, PERF_PC = 32 };

	memcpy(out, machine->regs, sizeof(machine->regs));
	out[PERF_SP] = machine->sp;
	out[PERF_PC] = machine->pc;
	return machine->sp;
#endif
}

static size_t snapshot_size(size_t frame_count, size_t stack_size)
{
	return sizeof(struct agent_snapshot) + frame_count * sizeof(struct python_frame) + stack_size;
}

static void send_snapshot(struct lane *lane, uint64_t time, int timer, const ucontext_t *context)
{
	struct agent_snapshot header = { time, 0, timer, (uint32_t)sched_getcpu() };
	uintptr_t pointer = copy_registers(&context->uc_mcontext, header.registers);
	struct span stack = stack_find(lane, pointer);

	python_read_frames(lane, stack);
	header.frame_count = lane->walk.count;
	struct agent_snapshot *snapshot =
		lane_reserve(lane, snapshot_size(header.frame_count, agent_launch.settings.stack_bytes));

	if (!snapshot)
		return;
	header.stack_size = stack_copy(
		lane, pointer, stack, agent_launch.settings.stack_bytes,
		mempcpy(snapshot + 1, lane->walk.frames, header.frame_count * sizeof(struct python_frame)));
	header.end_time = agent_time();
	*snapshot = header;
	lane_commit(lane, AGENT_SNAPSHOT, snapshot_size(header.frame_count, header.stack_size));
}

static void take_snapshot(int timer, const ucontext_t *context)
{
	enum { SLOW_NANOSECONDS = 100000 };
	uint64_t start = agent_time();
	struct lane *lane =
		start < resting_until || limits_withdraw_if_confined() ?
			NULL :
			channel_take(AGENT_JOB_PYTHON,
				     snapshot_size(PYTHON_MOST_FRAMES, agent_launch.settings.stack_bytes));

	if (!lane)
		return;
	send_snapshot(lane, start, timer, context);
	channel_give_back(lane);

	/* Signals that piled up meanwhile measure our own time, and could keep the program from ever running. */
	uint64_t end = agent_time();
	resting_until = end - start > SLOW_NANOSECONDS ? end + SLOW_NANOSECONDS / 2 : 0;
}

static void handle(int number, siginfo_t *info, void *context)
{
	int saved = errno;

	if (info->si_code == POLL_IN)
		take_snapshot(info->si_fd, context);
	else if (earlier_action.flags & SA_SIGINFO)
		earlier_action.handler(number, info, context);
	errno = saved;
}

static bool set_action(int number, const struct kernel_action *action, struct kernel_action *old)
{
	return !syscall(SYS_rt_sigaction, number, action, old, sizeof(action->mask));
}

/* A handler returns through a routine of the C library, which only an action that it has set gives away. */
static bool borrow_restorer(struct kernel_action *out)
{
	struct kernel_action untouched;
	struct sigaction same;

	return set_action(SIGURG, NULL, &untouched) && !sigaction(SIGURG, NULL, &same) &&
	       !sigaction(SIGURG, &same, NULL) && set_action(SIGURG, &untouched, out);
}

/*
 * It blocks no other signal, or the kernel would hand those of the process to another thread. It runs on the
 * signal stack where there is one, since the stacks of Go and of fibers have no room.
 */
static bool install_handler(void)
{
	enum { HAS_RESTORER = 0x04000000 };
	struct kernel_action action;

	if (!borrow_restorer(&action))
		return false;
	limits_prepare();
	action = (struct kernel_action){ handle,
					 (action.flags & HAS_RESTORER) | SA_SIGINFO | SA_RESTART | SA_ONSTACK,
					 action.restorer };
	return set_action(AGENT_SIGNAL, &action, &earlier_action);
}

/* Where it may not queue a signal, the kernel sends SIGIO, which ends the program. An ignored one it just drops. */
void python_stop_signals(void)
{
	struct kernel_action action;

	if (!set_action(AGENT_SIGNAL, NULL, &action) || action.handler != handle)
		return;
	action.handler = (void (*)(int, siginfo_t *, void *))(void (*)(void))SIG_IGN;
	set_action(AGENT_SIGNAL, &action, NULL);
}

#else

static bool install_handler(void)
{
	return false;
}

void python_stop_signals(void)
{
}

#endif

static uint64_t find_symbol(UNUSED void *context, const char *name)
{
	void *address = dlsym(RTLD_DEFAULT, name);

	/* The program must not find our error. */
	dlerror();
	return (uintptr_t)address;
}

bool python_find(void)
{
	static struct peeker own = { .is_own = true };
	struct python_layout found;

	own.pid = getpid();
	if (python_layout_find(&found, &own, find_symbol, NULL) != PYTHON_FOUND)
		return false;
	layout = found;
	return true;
}

bool python_start(void)
{
	return python_find() && install_handler();
}
