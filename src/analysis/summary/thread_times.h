/*
 * Makes the threads' polled times agree with the whole run, and splits them into user and system time.
 * Polls miss the last moments of a thread, and all of a short one; the samples stand in there.
 */
#pragma once

#include "analysis/summary/gatherer.h"

/* Of all threads together, with the time that belongs to none of them. */
struct run_split {
	uint64_t user;
	uint64_t unsplit; /* time of which nothing tells whether it was user or system time */
	bool adds_up; /* the threads have the time of the whole run, within 1% */
};

/* Corrects `sums.cpu` of each thread, and sets its `is_estimated`, `user_time` and `unsplit_time`. */
struct run_split thread_times_settle(struct gatherer *gatherer);

/* Polls come in hundredths of a second, so they count as whole if they lack no more than 5%. */
static inline bool is_split_by_polls(const struct sums *sums)
{
	return sums->user + sums->system >= sums->cpu - sums->cpu / 20;
}
