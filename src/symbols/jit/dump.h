/*
 * The index of a jitdump, or of what was added to one since it was last read. Code, lines and unwind
 * tables stay in the file until they are asked for. Once it is read, any thread may use it.
 *
 * As a binary, its offsets are those of the code in the file. So code keeps its offsets when it moves,
 * and two functions that had the same address have different ones.
 */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/bytes.h"
#include "base/notes.h"
#include "base/string_pool.h"

/* The body of a record that belongs to the next load. */
struct jit_attachment {
	uint64_t offset;
	uint32_t size;
};

struct jit_code {
	uint64_t offset, size;
	uint64_t address; /* at which it was loaded */
	const char *name;
	struct jit_attachment debug_info, unwinding;
	int8_t function_slot; /* of an interpreter: where its frames say what they run, in words from the frame pointer */
	bool is_interpreted; /* such a function: it has an address, but no machine code */
};

/* A load or a move. */
struct jit_event {
	uint64_t time, address;
	uint64_t old_address; /* of a move */
	uint64_t index; /* the runtime's number for the code */
	uint32_t code; /* of a load: its place in `codes`; otherwise JIT_EVENT_IS_MOVE */
	uint32_t sequence; /* in the file */
};

#define JIT_EVENT_IS_MOVE UINT32_MAX

struct jit_dump {
	char *path;
	uint32_t machine, pid;
	bool swap, has_counter_times, has_moves;
	bool is_cut_short; /* it ends within a record */
	uint64_t next_offset; /* where reading may go on once the file has grown */
	VECTOR(struct jit_code) codes; /* by offset */
	VECTOR(struct jit_event) events; /* by time */

	/* Private. */
	uint64_t device, inode;
	bool has_exact_line_addresses;
	struct arena names;
	pthread_mutex_t lock; /* for these two */
	struct hash_table attachments; /* the bytes of those that have been read, by offset */
	struct string_pool scripts; /* paths that were taken from names */
};

/* Whether a mapped file's name is "jit-PID.dump". */
bool jit_dump_has_name(const char *path);

/*
 * Reads from the start, or from an earlier result's `next_offset`. A last record that is incomplete is
 * left for later, since the runtime may still be writing. Damage ends the index, with a note.
 */
MUST_USE struct error *jit_dump_read(const char *path, uint64_t offset, struct notes *notes,
				     struct jit_dump **out);
void jit_dump_destroy(struct jit_dump *dump);

/* The code that covers an offset, or NULL. */
struct jit_code *jit_dump_find(const struct jit_dump *dump, uint64_t offset);

MUST_USE struct error *jit_dump_read_bytes(const struct jit_dump *dump, uint64_t offset, size_t size,
					   void *out);

/* Empty if there is none or it cannot be read. It lives as long as the dump. */
struct span jit_dump_attachment(struct jit_dump *dump, const struct jit_attachment *attachment);

struct jit_unwind_tables {
	struct span frames, header; /* .eh_frame and .eh_frame_hdr */
	bool are_mapped; /* they were in the process's memory too */
};

/* The runtime placed them after the code, at the next multiple of 8. */
struct jit_unwind_tables jit_dump_unwind_tables(struct jit_dump *dump, struct jit_code *code);
