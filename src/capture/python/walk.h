/*
 * Reads the Python frames of a thread, from a signal handler in that thread or from another process. The
 * interpreter may be caught halfway through any change, so every pointer is read through a peeker and checked.
 * Allocates nothing. Also part of the agent.
 */
#pragma once

#include "capture/python/layout.h"

enum { PYTHON_MOST_FRAMES = 1024 };

struct python_frame {
	uint64_t address;
	uint64_t code; /* the key of its description; no two code objects share one, even at one address */
	uint64_t bytecode; /* the address of its first instruction */
	/*
	 * Of an entry: an address within the native frame that evaluates it. 3.9 has none. In 3.11 and 3.12 the word
	 * there is the address of the innermost Python frame in that native one.
	 */
	uint64_t anchor;
	int32_t offset; /* of the current instruction, in bytes; negative before the first */
	uint32_t is_entry; /* native code called it; the frames that it called share its native frame */
};

enum { PYTHON_MOST_TEXT_BYTES = 4096, PYTHON_MOST_TABLE_BYTES = 128 * 1024 };

/* The name, the file's name and the table of lines follow, as the interpreter has them. */
struct python_description {
	uint64_t code;
	int32_t first_line;
	uint32_t bytecode_size;
	uint32_t name_size, file_size, table_size;
	uint8_t name_width, file_width; /* bytes in a character */
	uint16_t minor; /* of the version */
	uint8_t bytes[];
};

enum {
	PYTHON_MOST_DESCRIPTION_BYTES = sizeof(struct python_description) +
					PYTHON_MOST_TEXT_BYTES * (size_t)2 + PYTHON_MOST_TABLE_BYTES
};

/* Where the descriptions go. Each is given before the first frames that use it, and perhaps again. */
struct python_describer {
	struct python_description *(*reserve)(void *context, size_t size); /* may give NULL */
	void (*commit)(void *context, struct python_description *description, size_t size);
	void *context;
};

/* Private. */
struct python_code_fields {
	uint64_t address, name, file, lines, tlbc;
	uint64_t fingerprint; /* 0 if the frame is not to be shown */
	int32_t first_line;
	uint32_t bytecode_size;
};

/* Private. */
struct python_known_code {
	uint64_t fingerprint, key;
	uint8_t reads;
	bool has_changed;
};

enum { PYTHON_KNOWN_CODES = 4096 };

/* Starts zeroed but for the peeker's process. It is large, and remembers what makes the next walk quick. */
struct python_walk {
	uint32_t count;
	struct python_frame frames[PYTHON_MOST_FRAMES]; /* the innermost first */
	struct peeker peeker;

	/* Private. */
	uint32_t number, trail_count;
	uint64_t trail[PEEK_MOST_PIECES]; /* the frames and C frames of the last walk */
	uint64_t instructions[PYTHON_MOST_FRAMES];
	uint32_t tlbc_indexes[PYTHON_MOST_FRAMES];
	struct python_code_fields codes[PYTHON_MOST_FRAMES];
	struct python_known_code known[PYTHON_KNOWN_CODES];
};

/* A place in the list of all thread states. A zeroed one is before the first. */
struct python_threads {
	uint64_t state; /* the address of a PyThreadState */
	uint64_t thread_id; /* its pthread_t */
	uint64_t interpreter, next;
	uint32_t steps;
};

/* Moves on to the next thread state. Returns false after the last. */
bool python_threads_next(struct python_threads *threads, struct python_walk *walk,
			 const struct python_layout *layout);

/*
 * Fills `frames` from a thread state, unless that no longer belongs to `thread_id`. Leaves none if they make no
 * sense. Returns whether there are any.
 */
bool python_walk_thread(struct python_walk *walk, const struct python_layout *layout, uint64_t state,
			uint64_t thread_id, const struct python_describer *describer);
