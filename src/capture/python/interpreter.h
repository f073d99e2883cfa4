/* Recognises CPython among the files that a process has mapped. */
#pragma once

#include "base/hash_table.h"
#include "capture/python/layout.h"
#include "replay/thread_view.h"
#include "symbols/symbol_table.h"

/* A program or library that holds the interpreter. It does not change once it is found. */
struct python_interpreter {
	struct binary *binary;
	struct symbol_table exports; /* by address */
	struct symbol_table evaluator; /* by offset: the code that runs bytecode */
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
