/*
 * The records of a jitdump, in the writer's byte order. The JVMTI agent includes this too.
 *
 * Three additions are ours. perf passes over whatever follows the entries of a debug record, and there
 * the agent says what was inlined:
 *
 *     "BRISKINL", u32 version, u32 function count, u32 range count
 *     each function: its name and its file, each ending in a NUL
 *     each range: u32 offset in the code, u32 depth, and that many of (u32 function, u32 line)
 *
 * A range reaches to the next one. Its functions go from the innermost to the compiled method.
 *
 * The other two are debug records without entries: see struct jit_interpreter_record. One precedes the load of
 * an interpreter, and says in which word of its frames the address of the interpreted function is:
 *
 *     "BRISKINT", u32 version, i32 distance in words from the frame pointer
 *
 * The other stands alone, and names such addresses from its time on:
 *
 *     "BRISKFUN", u32 version, u32 count, and that many of (u64 address, name and NUL)
 */
#pragma once

#include <stdint.h>

#define JIT_INLINES_MAGIC "BRISKINL"
#define JIT_INTERPRETER_MAGIC "BRISKINT"
#define JIT_FUNCTIONS_MAGIC "BRISKFUN"

enum {
	JIT_DUMP_MAGIC = 0x4a695444,
	JIT_DUMP_VERSION = 1,
	JIT_FLAG_COUNTER_TIMES = 1, /* times are the processor's counter, and not CLOCK_MONOTONIC */
	JIT_INLINES_VERSION = 1,
	JIT_INTERPRETER_VERSION = 1,
	JIT_MOST_FUNCTIONS_BYTES = 64 << 10, /* of one record */
};

enum jit_record_type { JIT_LOAD, JIT_MOVE, JIT_DEBUG_INFO, JIT_CLOSE, JIT_UNWINDING };

struct jit_file_header {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time, flags;
};

struct jit_record_header {
	uint32_t type, size;
	uint64_t time;
};

/* A name and the code follow. */
struct jit_load_record {
	struct jit_record_header header;
	uint32_t pid, tid;
	uint64_t virtual_address, address, size, index;
};

/* Entries follow, each with a file name after it. */
struct jit_debug_record {
	struct jit_record_header header;
	uint64_t address, count;
};

struct jit_debug_entry {
	uint64_t address;
	uint32_t line, discriminator;
};

struct jit_interpreter_record {
	struct jit_debug_record debug;
	char magic[8];
	uint32_t version;
	int32_t value;
};
