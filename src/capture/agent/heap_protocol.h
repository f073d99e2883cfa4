/* What the heap's agent tells the recorder. A part of protocol.h. */
#pragma once

#include <stdatomic.h>

#include "base/memory.h"

#define HEAP_AGENT_FILE_NAME "libbrisk-agent-heap.so"

enum { HEAP_STACK_BYTES = 65528, HEAP_MOST_WRAPPERS = 16 };

/*
 * Memory is announced after it is got, and given up before it is released. So of two messages about one address,
 * the first is whole before the second takes its time.
 */
enum heap_action {
	/* A struct agent_snapshot follows these three. */
	HEAP_ALLOCATE, /* a block that the sampling chose */
	HEAP_MAP, /* every anonymous mapping */
	HEAP_END_MOVE, /* a mapping, if this thread's HEAP_BEGIN_MOVE met one */
	HEAP_FREE,
	HEAP_UNMAP, /* any range */
	HEAP_BEGIN_MOVE, /* the same, by mremap */
	HEAP_ACTIONS,
};

static inline bool heap_action_has_stack(enum heap_action action)
{
	return action <= HEAP_END_MOVE;
}

struct heap_message {
	uint64_t time, address, size;
	uint32_t action;
	int32_t tid;
};

struct code_range {
	uint64_t start, size;
};

static inline bool code_range_holds(struct code_range range, uint64_t address)
{
	return address - range.start < range.size;
}

enum heap_blindness {
	HEAP_OWN_MALLOC = 1, /* the program's file defines it, which no library can stand in for */
	HEAP_GO = 2,
	HEAP_CONFINED = 4, /* the agent has withdrawn */
};

/* In the channel, so that it outlasts the process and needs no room in a lane. */
struct heap_status {
	_Atomic uint64_t lost_allocations, lost_frees;
	_Atomic uint32_t blindness; /* of enum heap_blindness */
	_Atomic int32_t pid; /* as the process sees it */
	/* The agent's code and operator new. Their frames are left out, so that a stack ends in who asked. */
	struct code_range wrappers[HEAP_MOST_WRAPPERS];
};
