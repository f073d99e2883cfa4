/* One process that may run Python, from its fork or exec until its next exec or its end. */
#pragma once

#include "capture/agent/links.h"
#include "capture/python/interpreter.h"
#include "capture/python/sightings.h"
#include "capture/python/timer.h"

struct python_thread {
	int32_t tid;
	struct python_timer timer;
	struct agent_snapshot last_snapshot;
	struct buffer wait; /* the sample with which it began to wait, while that lacks exact frames */
	uint64_t wait_drain; /* the number of the drain that brought it */
};

/* A thread's frames as they were read from outside. */
struct python_reading {
	uint32_t count;
	struct python_frame frames[];
};

struct python_process {
	int32_t pid;
	struct python_codes codes;
	struct sightings sightings;
	struct hash_table threads; /* by tid */
	struct hash_table tids_by_timer; /* the values are numbers, and may be out of date */
	struct agent_link *link; /* or NULL */

	const struct python_interpreter *interpreter; /* or NULL */
	bool needs_look; /* its mappings may hold an interpreter by now */
	bool had_program; /* when it was last looked at */
	unsigned failed_looks;
	bool is_readable; /* `layout` is set */
	struct python_layout layout;
	struct python_walk *walk; /* for reading from outside; made on first use */
	VECTOR(struct python_reading *) readings; /* the latest */

	/* For the sampler. */
	uint64_t read_drain; /* the number of the last drain in which its sightings were brought up to date */
	uint64_t next_read_time; /* of CLOCK_MONOTONIC */
	uint64_t announced_time; /* of the latest record of a function */
	bool has_early_readings; /* they were taken before this drain looked at the rings */
	bool is_listed, has_vanished, has_ended;
};

struct python_process *python_process_create(struct python_functions *functions, int32_t pid);
void python_process_destroy(struct python_process *process);

/* Makes it if it is not known. */
struct python_thread *python_process_thread(struct python_process *process, int32_t tid);
void python_process_end_thread(struct python_process *process, int32_t tid);

/* Call the first when a thread's timer has started. The second may give NULL. */
void python_process_note_timer(struct python_process *process, const struct python_thread *thread);
struct python_thread *python_process_thread_of_timer(const struct python_process *process, int descriptor);

/* Looks for the interpreter among the thread's mappings. Says why, if there is one and it cannot be read. */
void python_process_look(struct python_process *process, struct python_interpreters *interpreters,
			 const struct thread_view *thread, uint64_t now, struct notes *notes);

/* Reads all its threads from outside, without stopping them, into `readings` and `sightings`. */
void python_process_read(struct python_process *process);
void python_process_forget_readings(struct python_process *process);
