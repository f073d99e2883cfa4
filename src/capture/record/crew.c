#include "capture/record/crew.h"

#include "base/clock.h"
#include "base/parallel.h"

/* So many jobs may be out, so that a member that loses its CPU does not stop the others at once. */
enum { SLOT_COUNT = 256 };

/* The smallest rings hold 15 ms of copied stacks, so the crew must grow within that. */
#define LOAD_WINDOW (5 * NANOSECONDS_PER_MILLISECOND)
#define TIME_TO_SHRINK NANOSECONDS_PER_SECOND
/* A job that takes longer has met a binary for the first time, which says nothing of the load. */
#define LONGEST_USUAL_JOB (2 * NANOSECONDS_PER_MILLISECOND)

struct helper {
	struct crew *crew;
	unsigned member;
	pthread_t thread;
};

struct slot {
	void *job;
	bool is_done;
};

struct crew {
	crew_function *run;
	void *context;
	unsigned least, most;
	struct helper *helpers; /* by member; the first is unused */
	unsigned size;
	uint64_t taken_back;
	uint64_t window_start, last_needed;

	/* The lock guards the rest. Only the owner changes `given` and `wanted`. */
	pthread_mutex_t lock;
	pthread_cond_t has_job, has_result;
	struct slot slots[SLOT_COUNT];
	uint64_t given, begun;
	uint64_t busy_nanoseconds; /* of all members, in this window */
	unsigned wanted, working_helpers;
	bool is_closing;
};

/* Call it with the lock, which is let go meanwhile. */
static void run_next_job(struct crew *crew, unsigned member)
{
	struct slot *slot = &crew->slots[crew->begun++ % SLOT_COUNT];

	pthread_mutex_unlock(&crew->lock);
	uint64_t start = clock_nanoseconds(CLOCK_MONOTONIC);
	crew->run(crew->context, slot->job, member);
	uint64_t length = clock_nanoseconds(CLOCK_MONOTONIC) - start;
	pthread_mutex_lock(&crew->lock);

	crew->busy_nanoseconds += MINIMUM(length, LONGEST_USUAL_JOB);
	slot->is_done = true;
}

static bool needs_helper(const struct crew *crew)
{
	return crew->begun < crew->given && crew->working_helpers + 1 < crew->wanted;
}

static void *help(void *context)
{
	const struct helper *helper = context;
	struct crew *crew = helper->crew;

	HOLD_LOCK(&crew->lock);
	while (!crew->is_closing) {
		if (!needs_helper(crew)) {
			pthread_cond_wait(&crew->has_job, &crew->lock);
			continue;
		}
		crew->working_helpers++;
		run_next_job(crew, helper->member);
		crew->working_helpers--;
		pthread_cond_signal(&crew->has_result);
	}
	return NULL;
}

/* Where the system refuses a thread, the crew stays as it is for good. */
static void grow_to(struct crew *crew, unsigned wanted)
{
	while (crew->size < MINIMUM(wanted, crew->most)) {
		struct helper *helper = &crew->helpers[crew->size];

		*helper = (struct helper){ crew, crew->size };
		if (parallel_start(&helper->thread, help, helper))
			crew->size++;
		else
			crew->most = crew->size;
	}
	crew->wanted = MINIMUM(wanted, crew->most);
}

/* Keeps each member at most half busy. A crew that has no rest therefore doubles in each window. */
static void follow_load(struct crew *crew)
{
	uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC), window = now - crew->window_start;

	if (window < LOAD_WINDOW)
		return;

	unsigned needed = MAXIMUM((unsigned)(2 * crew->busy_nanoseconds / window) + 1, crew->least);
	crew->window_start = now;
	crew->busy_nanoseconds = 0;
	if (needed < crew->wanted && now - crew->last_needed < TIME_TO_SHRINK)
		return;
	crew->last_needed = now;
	grow_to(crew, MAXIMUM(needed, crew->wanted - 1));
}

struct crew *crew_create(crew_function *run, void *context, unsigned least, unsigned most)
{
	struct crew *crew = NEW(struct crew);

	*crew = (struct crew){ run,	  context,    least, most, NEW_ARRAY(struct helper, most),
			       .size = 1, .wanted = 1 };
	pthread_mutex_init(&crew->lock, NULL);
	pthread_cond_init(&crew->has_job, NULL);
	pthread_cond_init(&crew->has_result, NULL);
	return crew;
}

static void dismiss(struct crew *crew)
{
	HOLD_LOCK(&crew->lock);
	crew->is_closing = true;
	pthread_cond_broadcast(&crew->has_job);
}

void crew_destroy(struct crew *crew)
{
	if (!crew)
		return;
	dismiss(crew);
	for (unsigned member = 1; member < crew->size; member++)
		pthread_join(crew->helpers[member].thread, NULL);
	pthread_cond_destroy(&crew->has_job);
	pthread_cond_destroy(&crew->has_result);
	pthread_mutex_destroy(&crew->lock);
	free(crew->helpers);
	free(crew);
}

bool crew_is_full(const struct crew *crew)
{
	/* Alone, the owner does each job while its records are still in the cache. */
	return crew->given - crew->taken_back >= (crew->wanted > 1 ? SLOT_COUNT : 1);
}

void crew_give(struct crew *crew, void *job)
{
	HOLD_LOCK(&crew->lock);
	crew->slots[crew->given++ % SLOT_COUNT] = (struct slot){ job };
	follow_load(crew);
	if (needs_helper(crew))
		pthread_cond_signal(&crew->has_job);
}

void *crew_take_back(struct crew *crew, bool waits)
{
	struct slot *oldest = &crew->slots[crew->taken_back % SLOT_COUNT];

	if (crew->taken_back == crew->given)
		return NULL;

	HOLD_LOCK(&crew->lock);
	follow_load(crew);
	if (waits && needs_helper(crew))
		pthread_cond_signal(&crew->has_job);
	while (waits && !oldest->is_done)
		if (crew->begun < crew->given)
			run_next_job(crew, 0);
		else
			pthread_cond_wait(&crew->has_result, &crew->lock);
	if (!oldest->is_done)
		return NULL;
	crew->taken_back++;
	return oldest->job;
}

unsigned crew_size(const struct crew *crew)
{
	return crew->size;
}
