/*
 * The agent: the one library that brisk loads into a profiled program, for what cannot be seen from outside.
 * It needs only the C library, prints nothing, and keeps no descriptor or thread. Whatever fails, the program
 * runs on as it would have.
 *
 * Loading (start.c, exec.c, shell.c, capture/agent/launch.c)
 *   The recorder adds two entries to its command's environment: the settings, and an LD_PRELOAD. The agent
 *   takes both out again before the program starts, so neither the program nor anything that it hands its
 *   environment to sees them. It stands in for system, popen and the exec and posix_spawn functions, and adds them
 *   again for each program that can take the agent. A static, privileged, sanitized or foreign one gets none, and
 *   so does one that is started in another way, as by a bare system call.
 *   It withdraws when the program is about to confine itself (limits.c).
 *
 * Jobs (python.c, runtimes.c, heap/)
 *   The settings say which jobs are wanted. In a process where none has work, the agent does nothing more.
 *   To add a job: a bit in enum agent_job, its types of message, and its start in start.c. A job
 *   that samples calls stack_find, python_read_frames and stack_copy, as python.c does. At the recorder's end,
 *   capture/python/sampler.c owns the listener, and merges the messages into the records by their time.
 *
 * The channel (channel.c, capture/agent/links.c)
 *   A process with work makes a piece of shared memory, sends its descriptor through the recorder's socket,
 *   and closes both. It never waits for the recorder. The memory is divided into lanes, each a ring of
 *   messages. A thread takes a free lane, writes, and gives it back. So nothing blocks, a handler that interrupts
 *   a writer just takes another lane, and a writer that is killed leaves no half message. The recorder looks at
 *   the lanes every few milliseconds, and can still read them when the process has gone.
 *
 * Fork
 *   The kernel gives a child neither the channel nor the memory that points to it. After fork(), the child opens
 *   its own. After a bare clone it has none, and channel_take fails.
 *
 * Code that a signal handler reaches must be async-signal-safe, keep errno, and use little stack.
 */
#pragma once

#include "capture/agent/launch.h"
#include "capture/python/walk.h"

#define EXPORTED __attribute__((visibility("default")))
/* Any other model may allocate on first use. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Set before the program starts. Its version is 0 if the agent is idle, or has withdrawn. */
extern struct agent_launch agent_launch;

/* By the recording's clock. It takes a system call until the second has succeeded. */
uint64_t agent_time(void);
bool agent_find_clock(void);

/* What belongs to whoever has taken a lane. */
struct lane {
	struct agent_lane *shared;
	uint8_t *bytes;
	struct python_walk walk;
};

/* Whether the job is wanted, and the process may make the system calls for it. */
bool agent_may_work(enum agent_job job);

/* Reads the settings before our constructor has run. It changes nothing, and does not call the dynamic linker. */
void agent_start_early(void);

/* For a process with one thread. Returns whether the recorder was told. */
bool channel_open(enum agent_job job);

/* Or NULL if it is not open. */
struct agent_channel *channel_of(enum agent_job job);

/* Returns a lane in which a message with a body of that size fits, or NULL. */
struct lane *channel_take(enum agent_job job, size_t size);
void channel_give_back(struct lane *lane);

/* Returns the body of the next message, or NULL if it does not fit. */
void *lane_reserve(struct lane *lane, size_t size);

/* Sends what was reserved last, or its first `size` bytes. */
void lane_commit(struct lane *lane, enum agent_message_type type, size_t size);

/* Finds the functions that exec.c stands in for. That cannot be done after vfork. */
void exec_prepare(void);

/* `top` is an address in the main thread's stack above all its frames. */
void stack_prepare(const void *top);

/* The calling thread's stack from that pointer to its top, if all of it is known to be readable. Otherwise empty. */
struct span stack_find(struct lane *lane, uintptr_t pointer);

/* Copies up to `size` bytes of the stack, and returns the size. `known` is what stack_find gave. */
uint32_t stack_copy(struct lane *lane, uintptr_t pointer, struct span known, size_t size, void *out);

/* Returns whether the program is a Python that we know. */
bool python_find(void);

/* The same, and prepares for the recorder's signals. */
bool python_start(void);

/* Only the heap's copy of the agent has it. */
__attribute__((weak, visibility("hidden"))) void heap_start(void);

/*
 * A program can get past the stand-ins of limits.c, as with ctypes or a bare system call. The second tells that
 * from the calling thread's state, which the first has noted. It uses only prctl, which few filters forbid.
 */
void limits_prepare(void);
bool limits_withdraw_if_confined(void);

/* For good: the program is about to limit its queue of signals, or its system calls. */
void python_stop_signals(void);

/* Puts the calling thread's Python frames in the lane's `walk`, and sends the descriptions that they need. */
void python_read_frames(struct lane *lane, struct span stack);

/* If the program is Node or a JVM's launcher, has it name its code. The latter starts over for that. */
void runtimes_start(int count, char *const *arguments);
