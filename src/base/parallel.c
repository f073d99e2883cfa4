#include "base/parallel.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

struct helper {
	pthread_t thread;
	void (*run)(void *context, unsigned number);
	void *context;
	unsigned number;
};

struct loop {
	atomic_size_t next;
	size_t count;
	void (*run)(void *context, size_t index);
	void *context;
};

unsigned parallel_default_jobs(void)
{
	cpu_set_t allowed[8]; /* 8,192 CPUs */

	if (!sched_getaffinity(0, sizeof(allowed), allowed))
		return (unsigned)CPU_COUNT_S(sizeof(allowed), allowed);
	long online = sysconf(_SC_NPROCESSORS_ONLN);

	return online > 0 ? (unsigned)online : 1;
}

static void *run_helper(void *argument)
{
	const struct helper *helper = argument;

	helper->run(helper->context, helper->number);
	return NULL;
}

/* New threads inherit this, so signals reach the caller: a Perl script's handlers crash elsewhere. */
static sigset_t block_outside_signals(void)
{
	static const int own[] = {
		SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS, SIGPIPE, SIGXFSZ
	};
	sigset_t blocked, former;

	sigfillset(&blocked);
	for (size_t i = 0; i < COUNT_OF(own); i++)
		sigdelset(&blocked, own[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, &former);
	return former;
}

bool parallel_start(pthread_t *thread, void *(*run)(void *context), void *context)
{
	sigset_t former = block_outside_signals();
	bool has_started = !pthread_create(thread, NULL, run, context);

	pthread_sigmask(SIG_SETMASK, &former, NULL);
	return has_started;
}

void parallel_run(unsigned jobs, void (*run)(void *context, unsigned number), void *context)
{
	AUTO_FREE struct helper *helpers = NEW_ARRAY(struct helper, jobs);
	unsigned started = 1;

	for (; started < jobs; started++) {
		helpers[started] = (struct helper){ .run = run, .context = context, .number = started };
		if (!parallel_start(&helpers[started].thread, run_helper, &helpers[started]))
			break;
	}
	run(context, 0);
	for (unsigned i = 1; i < started; i++)
		pthread_join(helpers[i].thread, NULL);
}

static void run_loop(void *context, UNUSED unsigned number)
{
	struct loop *loop = context;

	for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;)
		loop->run(loop->context, index);
}

void parallel_for(unsigned jobs, size_t count, void (*run)(void *context, size_t index), void *context)
{
	struct loop loop = { .count = count, .run = run, .context = context };

	parallel_run((unsigned)MINIMUM((size_t)jobs, count), run_loop, &loop);
}

struct sorting {
	unsigned jobs;
	char *halves[3]; /* where each begins, and where the second ends */
	size_t size;
	int (*compare)(const void *, const void *, void *);
	void *context;
};

static void sort_half(void *context, size_t half)
{
	const struct sorting *sorting = context;

	parallel_sort((sorting->jobs + (unsigned)half) / 2, sorting->halves[half],
		      (size_t)(sorting->halves[half + 1] - sorting->halves[half]) / sorting->size,
		      sorting->size, sorting->compare, sorting->context);
}

void parallel_sort(unsigned jobs, void *items, size_t count, size_t size,
		   int (*compare)(const void *, const void *, void *), void *context)
{
	enum { WORTH_A_THREAD = 4096 };
	char *out = items, *right = out + count / 2 * size, *end = out + count * size;

	if (jobs < 2 || count < WORTH_A_THREAD) {
		qsort_r(items, count, size, compare, context);
		return;
	}
	parallel_for(2, 2, sort_half, &(struct sorting){ jobs, { out, right, end }, size, compare, context });
	AUTO_FREE char *first_half = copy_bytes(items, count / 2 * size);

	for (char *left = first_half; out < right; out += size) {
		char **from = right < end && compare(right, left, context) < 0 ? &right : &left;

		memcpy(out, *from, size);
		*from += size;
	}
}
