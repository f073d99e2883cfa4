/* Recognises CPython among the files that a process has mapped. */
#pragma once

#include <stdatomic.h>

#include "base/hash_table.h"
#include "capture/python/layout.h"
#include "replay/thread_view.h"
#include "symbols/symbol_table.h"

#define INSTRUCTION_FUNCTION_PREFIX "_TAIL_CALL_"

/* The registers, and so many words of a native frame. */
enum { EVALUATOR_PLACES = 256 };

struct place_votes {
	_Atomic uint32_t most, counts[EVALUATOR_PLACES];
};

/* How often each place has held a Python frame, any address in its bytecode, and one after the first. */
struct evaluator_habits {
	struct place_votes frame, code, instruction;
};

/* A program or library that holds the interpreter. Only its habits change once it is found. */
struct python_interpreter {
	struct binary *binary;
	struct symbol_table exports; /* by address */
	struct symbol_table evaluator; /* by offset: the code that runs bytecode */
	bool is_stripped;
	struct evaluator_habits *habits;
};

/* What is known of each binary. A zeroed set is empty. */
struct python_interpreters {
	struct hash_table by_binary;
};

void python_interpreters_deinit(struct python_interpreters *interpreters);

/* Whether a library of this name is worth a look. A process's own program always is. */
bool python_is_likely_in(const char *path);

/* Returns the process's interpreter, or NULL. `bias` is what loading has added to its addresses. */
const struct python_interpreter *python_interpreter_find(struct python_interpreters *interpreters,
							 const struct thread_view *thread, uint64_t *bias);

enum python_finding python_interpreter_read_layout(const struct python_interpreter *interpreter,
						   uint64_t bias, const struct peeker *peeker,
						   struct python_layout *out);
