/* Running one function on several threads. */
#pragma once

#include <pthread.h>

#include "base/memory.h"

/* The number of CPUs that this process may run on. */
unsigned parallel_default_jobs(void);

/*
 * Calls `run` with each number below `jobs` at once, number 0 on the calling thread, and waits.
 * Where the system refuses more threads the higher numbers never run, so `run` must draw its
 * work from a common supply.
 */
void parallel_run(unsigned jobs, void (*run)(void *context, unsigned number), void *context);

/* Calls `run` once for each index below `count`, on up to `jobs` threads. */
void parallel_for(unsigned jobs, size_t count, void (*run)(void *context, size_t index), void *context);

/* qsort_r on up to `jobs` threads. No two items may compare as equal. */
void parallel_sort(unsigned jobs, void *items, size_t count, size_t size,
		   int (*compare)(const void *, const void *, void *), void *context);

/* Starts a thread that takes no signals from outside. Returns false if the system refuses. */
MUST_USE bool parallel_start(pthread_t *thread, void *(*run)(void *context), void *context);

static inline void unlock_variable(pthread_mutex_t **lock)
{
	pthread_mutex_unlock(*lock);
}

/* Holds the mutex until the end of the scope. */
#define HOLD_LOCK(mutex) \
	CLEANUP(unlock_variable) UNUSED pthread_mutex_t *held_lock = (pthread_mutex_lock(mutex), mutex)
