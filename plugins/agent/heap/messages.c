/* Hands allocations, with their stacks, and frees to the recorder. */
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "heap.h"

/* The recorder has left the lanes full for too long, and nobody waits for it until it has made room. */
static atomic_bool is_recorder_stuck;

static size_t size_with_stack(size_t frame_count, size_t stack_size)
{
	return sizeof(struct heap_message) + sizeof(struct agent_snapshot) +
	       frame_count * sizeof(struct python_frame) + stack_size;
}

/* Since an allocation asks for far more room than it uses, frees still fit long after allocations have ceased to. */
static struct lane *take_lane(bool has_stack)
{
	enum { NAP_NANOSECONDS = 200000 };
	size_t size = has_stack ? size_with_stack(PYTHON_MOST_FRAMES, HEAP_STACK_BYTES) +
					  PYTHON_MOST_DESCRIPTION_BYTES :
				  sizeof(struct heap_message);
	struct lane *lane;

	for (uint64_t start = 0; !(lane = channel_take(AGENT_JOB_HEAP, size)) && !is_recorder_stuck;) {
		start = start ?: agent_time();
		if (agent_time() - start > NANOSECONDS_PER_SECOND || !agent_launch.settings.version)
			is_recorder_stuck = true;
		else /* The C library's function would let the thread be cancelled here. */
			syscall(SYS_nanosleep, &(struct timespec){ 0, NAP_NANOSECONDS }, NULL);
	}
	if (lane && has_stack && is_recorder_stuck)
		is_recorder_stuck = false;
	return lane;
}

/* Stores what unwinding needs, by PERF_REG_ number, and returns the stack pointer. */
static ALWAYS_INLINE uintptr_t read_registers(struct agent_snapshot *out)
{
#ifdef __x86_64__
	enum { STACK_POINTER = 7 };

	__asm__ volatile(
		"movq %%rbx, 8*1(%0); movq %%rbp, 8*6(%0); movq %%rsp, 8*7(%0);"
		"movq %%r12, 8*20(%0); movq %%r13, 8*21(%0); movq %%r14, 8*22(%0); movq %%r15, 8*23(%0);"
		"leaq 0(%%rip), %%rax; movq %%rax, 8*8(%0)"
		:
		: "r"(out->registers)
		: "rax", "memory");
#else
	enum { STACK_POINTER = 31 };

	__asm__ volatile("stp x19, x20, [%0, 8*19]; stp x21, x22, [%0, 8*21]; stp x23, x24, [%0, 8*23];"
			 "stp x25, x26, [%0, 8*25]; stp x27, x28, [%0, 8*27]; stp x29, x30, [%0, 8*29];"
			 "mov x9, sp; adr x10, .; stp x9, x10, [%0, 8*31]"
			 :
			 : "r"(out->registers)
			 : "x9", "x10", "memory");
#endif
	return out->registers[STACK_POINTER];
}

static bool send_with_stack(struct lane *lane, const struct heap_message *message)
{
	struct agent_snapshot snapshot = { 0 };
	uintptr_t pointer = read_registers(&snapshot);

	/* The process's own number reaches no memory once its main thread has ended. */
	lane->walk.peeker.pid = message->tid;
	struct span stack = stack_find(lane, pointer);

	python_read_frames(lane, stack);
	snapshot.frame_count = lane->walk.count;
	struct heap_message *out =
		lane_reserve(lane, size_with_stack(snapshot.frame_count, HEAP_STACK_BYTES));

	if (!out)
		return false;
	struct agent_snapshot *header = mempcpy(out, message, sizeof(*message));
	void *copy =
		mempcpy(header + 1, lane->walk.frames, snapshot.frame_count * sizeof(struct python_frame));

	snapshot.stack_size = stack_copy(lane, pointer, stack, HEAP_STACK_BYTES, copy);
	*header = snapshot;
	lane_commit(lane, AGENT_HEAP, size_with_stack(snapshot.frame_count, snapshot.stack_size));
	return true;
}

static bool send_alone(struct lane *lane, const struct heap_message *message)
{
	memcpy(lane_reserve(lane, sizeof(*message)), message, sizeof(*message));
	lane_commit(lane, AGENT_HEAP, sizeof(*message));
	return true;
}

bool heap_send(enum heap_action action, uintptr_t address, size_t size)
{
	struct agent_channel *channel = channel_of(AGENT_JOB_HEAP);
	bool has_stack = heap_action_has_stack(action), is_sent = false;

	if (!channel)
		return false;
	/* A program that has confined itself may die of our system calls. A free needs none. */
	if (has_stack && !agent_launch.settings.version) {
		channel->heap.blindness |= HEAP_CONFINED;
		return false;
	}
	if (agent_launch.settings.version && !heap_thread.tid)
		heap_thread.tid = (int32_t)syscall(SYS_gettid);
	struct lane *lane = take_lane(has_stack);

	if (lane) {
		struct heap_message message = { agent_time(), address, size, action, heap_thread.tid };

		is_sent = (has_stack ? send_with_stack : send_alone)(lane, &message);
		channel_give_back(lane);
	}
	if (!is_sent)
		++*(has_stack ? &channel->heap.lost_allocations : &channel->heap.lost_frees);
	return is_sent;
}
