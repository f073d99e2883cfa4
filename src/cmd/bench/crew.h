/* Threads or processes that start together. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "base/vector.h"

enum { MOST_MEMBERS = 1 << 20 };

/* Returns errno, or 0. */
typedef int crew_job(void *argument);

struct member {
	crew_job *job;
	void *argument;
	pid_t tid; /* after crew_gather */
	_Atomic bool has_begun;

	/* Private. */
	struct gate *gate;
	pthread_t thread;
	int code;
};

struct crew {
	struct member *members; /* all processes see them */
	size_t count;

	/* Private. */
	struct gate *gate;
	size_t capacity;
	bool has_threads;
};

/* Deinitialise it also on error. */
MUST_USE struct error *crew_init(struct crew *crew, uint64_t capacity, bool has_threads);

/* Ends the members if they were never released. Otherwise crew_join must come first. */
void crew_deinit(struct crew *crew);
#define AUTO_CREW CLEANUP(crew_deinit) struct crew

MUST_USE struct error *crew_add(struct crew *crew, crew_job *job, void *argument);

/* Waits until all are ready, and the second lets them begin. */
MUST_USE struct error *crew_gather(struct crew *crew);
void crew_release(struct crew *crew);

/* Spreads gathered threads over the CPUs that we may use, one after the other. */
void crew_pin(const struct crew *crew);

/* Waits until every thread has begun its job and sleeps in it. */
void crew_wait_until_asleep(const struct crew *crew);

/* Waits for all. If a process fails, the others are ended, since they would wait for it. */
MUST_USE struct error *crew_join(struct crew *crew);

/* How many CPUs we may use. */
size_t crew_cpu_count(void);
