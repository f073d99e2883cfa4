/*
 * A job reads an input on a thread of its own, and hands over one table, a batch at a time. It waits while a
 * batch is not taken, so memory stays bounded.
 */
#pragma once

#include "columns.h"
#include "session/reader.h"

struct job {
	struct string_list words; /* the settings point into these */
	const char *table, *event;
	struct reader_settings settings;
	struct ledger_options counting;
	struct notes notes;
	struct reader reader;
	struct columns columns;

	/* Private. */
	bool is_one_batch; /* for a reader that keeps the whole table anyway */
	pthread_t thread;
	bool has_thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct ArrowArray batch; /* unless it is released */
	bool has_ended;
	_Atomic bool is_cancelled;
	struct error *error;
};

/* Call it after each row. ERROR_STOP means that nobody wants more. */
MUST_USE struct error *job_end_row(struct job *job);

/* To be chained to any consumer, so that a cancelled job ends soon. */
struct consumer job_canceller(struct job *job);

/* In tables.c: opens the input, and defines and fills the columns. */
MUST_USE struct error *job_fill_table(struct job *job);

/* The library's entries. `words` are names and values in turn, and end with NULL. */
#define EXPORTED __attribute__((visibility("default")))
EXPORTED void brisk_start(const char *const *words, bool is_one_batch, struct ArrowArrayStream *out);
/* Waits for that long at most, and returns whether the stream can go on without waiting. */
EXPORTED bool brisk_wait(struct ArrowArrayStream *stream, int milliseconds);
/* The next note on the data's quality, or NULL. */
EXPORTED const char *brisk_take_note(struct ArrowArrayStream *stream);
/* For a capsule: moves the stream to the heap, and ends one that nobody has taken from there. */
EXPORTED struct ArrowArrayStream *brisk_move(struct ArrowArrayStream *stream);
EXPORTED void brisk_destroy_capsule(void *capsule);
