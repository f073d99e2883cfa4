/*
 * Stands in for `perf test -w NAME [SECONDS [THREADS]]`. perf's shell tests profile that and look for its
 * functions by name, and Debian's perf is stripped.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>

#define SEEN __attribute__((noinline, noclone))
#define HIDDEN static inline __attribute__((always_inline))

enum { MOST_THREADS = 16 };

static volatile sig_atomic_t is_over;
static volatile unsigned long turns;

static void end_run(int number)
{
	is_over = number;
}

SEEN void noploop(void)
{
	while (!is_over)
		continue;
}

SEEN void test_loop(void)
{
	while (!is_over)
		continue;
}

SEEN void *thfunc(void *unused)
{
	test_loop();
	return unused;
}

SEEN void thloop(long count)
{
	pthread_t threads[MOST_THREADS];
	long started = 0;

	while (started < count - 1 && started < MOST_THREADS &&
	       !pthread_create(&threads[started], NULL, thfunc, NULL))
		started++;
	test_loop();
	while (started)
		pthread_join(threads[--started], NULL);
}

SEEN void brstack(void)
{
	/* It is brief, because a script starts a process for each of its samples. */
	while (turns < 2000000)
		turns += turns % 3 + 1;
}

#line 20 "inlineloop.c"
HIDDEN void leaf(void)
{
	while (!is_over)
		turns++;
}

#line 30 "inlineloop.c"
SEEN void parent(void)
{
	leaf();
}

int main(int count, char **words)
{
	if (count < 4 || strcmp(words[2], "-w") != 0)
		return puts(" noploop\n test_loop\n brstack") < 0; /* asked which symbols it has */
	const char *name = words[3];
	long microseconds = (long)(1e6 * (count > 4 ? strtod(words[4], NULL) : 1));
	struct itimerval timer = { .it_value = { microseconds / 1000000, microseconds % 1000000 } };

	signal(SIGALRM, end_run);
	signal(SIGINT, end_run);
	setitimer(ITIMER_REAL, &timer, NULL);
	if (!strcmp(name, "thloop")) {
		thloop(count > 5 ? strtol(words[5], NULL, 10) : 2);
	} else if (!strcmp(name, "inlineloop")) {
		parent();
	} else if (!strcmp(name, "brstack")) {
		brstack();
	} else {
		prctl(PR_SET_NAME, "perf-noploop");
		noploop();
	}
	return 0;
}
