/* Two threads that hand a byte to and fro, with enough work between for about 20,000 switches a second. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 10000 };

static int there[2], back[2];
static long steps;
static volatile long sink;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void work(void)
{
	for (long i = 0; i < steps; i++)
		sink++;
}

static void *answer(void *unused)
{
	for (char byte; read(there[0], &byte, 1) == 1 && (work(), write(back[1], &byte, 1) == 1);)
		;
	return unused;
}

/* Takes the steps of work between switches, and prints the switches and the seconds. */
int main(int count, char **words)
{
	pthread_t other;
	char byte = 0;

	if (count != 2 || pipe(there) || pipe(back) || pthread_create(&other, NULL, answer, NULL))
		return 1;
	steps = strtol(words[1], NULL, 10);
	double start = now();

	for (int round = 0; round < ROUNDS; round++) {
		work();
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			return 1;
	}
	printf("%d %f\n", 2 * ROUNDS, now() - start);
	return 0;
}
