/* What the agent and the recorder agree on. plugins/agent/agent.h describes the whole. */
#pragma once

#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "capture/agent/heap_protocol.h"

#define AGENT_FILE_NAME "libbrisk-agent.so"
#define AGENT_VARIABLE "BRISK_AGENT"

/* Both ends come from one build. Raise this with any change here, so that a stray copy stays idle. */
enum { AGENT_VERSION = 3 };

enum agent_job {
	AGENT_JOB_PYTHON = 1,
	AGENT_JOB_RUNTIMES = 2,
	AGENT_JOB_JVM_AGENT = 4, /* with that: a JVM can take the agent that lies beside this one */
	AGENT_JOB_HEAP = 8, /* has a socket and a channel of its own, so that it cannot crowd out Python's */
	AGENT_JOB_HEAP_PYTHON = 16, /* with that: allocations get Python frames */
};

/* The value of AGENT_VARIABLE is these bytes, in hexadecimal. */
struct agent_settings {
	uint32_t version;
	uint32_t jobs; /* of enum agent_job */
	uint64_t socket_number, heap_socket_number; /* see agent_socket_address */
	uint64_t heap_interval; /* the mean number of bytes from one sample to the next */
	uint64_t secret; /* anybody can find the socket, but not read the environment */
	uint64_t loader_device, loader_inode; /* of the dynamic linker that the agent was built for */
	uint32_t recorder_uid;
	uint32_t seccomp_filters; /* how many the recorder runs under */
	int32_t clock; /* of all times */
	uint32_t stack_bytes; /* the most to copy */
	char jit_folder[192]; /* see capture/record/runtimes.h */
};

/* The one message on the socket. It carries the descriptor of a struct agent_channel. */
struct agent_hello {
	uint64_t secret;
	uint64_t time;
};

enum { AGENT_LANES = 16, AGENT_LANE_BYTES = 1 << 20 };

/* A ring with one writer at a time. Both positions count bytes and never wrap. */
struct agent_lane {
	_Alignas(64) _Atomic uint64_t head; /* moved by the agent, once a message is whole */
	atomic_uint is_taken; /* some processors can exchange nothing smaller */
	_Alignas(64) _Atomic uint64_t tail; /* moved by the recorder */
};

struct agent_channel {
	struct agent_lane lanes[AGENT_LANES];
	struct heap_status heap;
	_Alignas(4096) uint8_t bytes[AGENT_LANES][AGENT_LANE_BYTES];
};

enum agent_message_type {
	AGENT_PADDING, /* fills the end of a lane: no message wraps round */
	AGENT_PYTHON_CODE, /* a struct python_description; it precedes its first use in the same lane */
	AGENT_SNAPSHOT,
	AGENT_HEAP, /* a struct heap_message */
};

struct agent_message {
	uint32_t type;
	uint32_t size; /* with this header; a multiple of 8 */
	uint64_t body[];
};

/*
 * The C library keeps this signal for itself, to cancel threads. So a program can neither handle, block nor
 * wait for it, and the library's own handler passes over those that it did not send.
 */
enum { AGENT_SIGNAL = 32 };

enum { AGENT_REGISTERS = 33 };

/* A thread at one instant. Its struct python_frame follow, and then the bytes from its stack pointer up. */
struct agent_snapshot {
	uint64_t time, end_time; /* of taking it */
	int32_t timer; /* the recorder's descriptor that sent the signal */
	uint32_t cpu;
	uint32_t frame_count, stack_size;
	uint64_t registers[AGENT_REGISTERS]; /* by PERF_REG_ number */
};

/* An abstract address needs no file, and can be reached from any root folder. Returns its length. */
static inline socklen_t agent_socket_address(uint64_t number, struct sockaddr_un *out)
{
	enum { PREFIX = sizeof("brisk-agent-"), DIGITS = 16 };

	*out = (struct sockaddr_un){ AF_UNIX, "\0brisk-agent-" };
	for (unsigned i = 0; i < DIGITS; i++)
		out->sun_path[PREFIX + i] = "0123456789abcdef"[number >> 4 * i & 15];
	return offsetof(struct sockaddr_un, sun_path) + PREFIX + DIGITS;
}
