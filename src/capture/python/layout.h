/* Where a 64-bit CPython keeps its threads, frames and code. Also part of the agent. */
#pragma once

#include "capture/python/peek.h"

enum { PYTHON_OLDEST = 9, PYTHON_NEWEST = 15 }; /* after the "3." */

static inline bool python_is_known_version(unsigned minor)
{
	return minor >= PYTHON_OLDEST && minor <= PYTHON_NEWEST;
}

/* Offsets in bytes, named after CPython's fields. Those that a version lacks are 0. */
struct python_layout {
	unsigned minor; /* 11 for 3.11 */
	uint64_t runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */

	uint32_t interpreters_head, interpreter_next, threads_head;
	uint32_t thread_next, thread_id, current_frame; /* the last is in the C frame in 3.11 and 3.12 */
	uint32_t cframe, cframe_previous; /* in 3.10 to 3.12 */
	uint32_t frame_previous, frame_code, frame_instruction, frame_owner, frame_tlbc_index;
	uint32_t code_file, code_name, code_lines, code_first_line, code_bytecode, code_tlbc;
	uint32_t object_type, object_size, bytes_data;
	uint32_t text_state, text_length, text_ascii_data;

	/* Derived. The sizes reach just beyond the last field that is read. */
	uint32_t text_other_data, text_kind_shift;
	uint32_t thread_size, frame_size, code_size;
};

/* Gives the address of one of the interpreter's exported symbols, or 0. */
typedef uint64_t python_symbol_finder(void *context, const char *name);

enum python_finding {
	PYTHON_FOUND,
	PYTHON_ABSENT,
	PYTHON_UNREADABLE, /* errno says why */
	PYTHON_UNKNOWN_VERSION, /* `minor` is set, or 0 for one before 3.9 */
};

enum python_finding python_layout_find(struct python_layout *out, const struct peeker *peeker,
				       python_symbol_finder *find, void *context);
