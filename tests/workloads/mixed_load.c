/*
 * Threads, children, page faults and sleeps: mixed_load THREADS CHILDREN MILLISECONDS_EACH
 * Prints the user and system nanoseconds that getrusage gives for all of it.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGES = 64, PAGE = 4096, MOST_THREADS = 2000 };

static long long cpu_nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void fault(int pages)
{
	char *memory =
		mmap(NULL, (size_t)pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < pages; i++)
		memory[(size_t)i * PAGE] = 1;
	munmap(memory, (size_t)pages * PAGE);
}

/* The number of faults does not depend on the machine's speed. */
static void *work(void *milliseconds)
{
	long long end = cpu_nanoseconds() + *(int *)milliseconds * 1000000LL;

	fault(1);
	for (int i = 0; i < *(int *)milliseconds; i++)
		fault(PAGES);
	if (*(int *)milliseconds)
		usleep(50000);
	while (cpu_nanoseconds() < end)
		for (volatile int i = 0; i < 100000; i++)
			;
	return NULL;
}

static long long nanoseconds(struct timeval a, struct timeval b)
{
	return (a.tv_sec + b.tv_sec) * 1000000000LL + (a.tv_usec + b.tv_usec) * 1000LL;
}

int main(int argc, char **argv)
{
	if (argc != 4 || atoi(argv[1]) > MOST_THREADS)
		return 2;

	int thread_count = atoi(argv[1]), milliseconds = atoi(argv[3]);
	pthread_t threads[MOST_THREADS];
	struct rusage own, children;

	for (int i = 0; i < atoi(argv[2]); i++) {
		if (fork() == 0) {
			work(&milliseconds);
			_exit(0);
		}
		if (i % 8 == 7)
			while (wait(NULL) > 0)
				;
	}
	for (int i = 0; i < thread_count; i++)
		if (pthread_create(&threads[i], NULL, work, &milliseconds))
			return 1;
	for (int i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	while (wait(NULL) > 0)
		;
	getrusage(RUSAGE_SELF, &own);
	getrusage(RUSAGE_CHILDREN, &children);
	printf("%lld %lld\n", nanoseconds(own.ru_utime, children.ru_utime),
	       nanoseconds(own.ru_stime, children.ru_stime));
	return 0;
}
