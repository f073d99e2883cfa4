/* What a recording says of one thread. */
#pragma once

#include "analysis/summary/sums.h"
#include "base/hash_table.h"

struct polled_times {
	uint64_t cpu, user, system;
};

/* One life of a tid. */
struct gathered_thread {
	size_t number;
	int32_t pid, tid;
	const char *comm;
	struct gathered_thread *main_thread; /* stands for the process */
	uint64_t start_time, end_time; /* 0 if outside the recording */
	uint64_t peak_memory; /* of a main thread, or 0 */
	uint64_t on_cpu_since; /* or 0 */
	uint64_t sampled_since_poll; /* of the first event, since a row last gave its time */
	struct sums sums;
	struct sums unassigned; /* of a main thread: counts of its process, but of no known thread */
	struct hash_table intervals; /* struct sums by index, if the summary is narrowed */
	struct gathered_thread
		*next_thread; /* from the main thread through the others, since the last exec */

	/* A thread that calls exec becomes the heir of the main thread: it goes on under that id. */
	bool has_heir, is_heir;
	struct polled_times at_exit, repeated;
	uint64_t time_before_heir;

	/* From thread_times_settle. */
	bool is_estimated;
	uint64_t user_time, unsplit_time;
};

/* A thread has called exec and taken the id of `main_thread`, which had to end for that. */
void gathered_thread_take_over(struct gathered_thread *main_thread, uint64_t time);

/* Call it when a main thread's times have grown: takes off what was counted under another id before. */
void gathered_thread_drop_repeated(struct gathered_thread *thread);
