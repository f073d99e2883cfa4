/* Spins for 90 ms of CPU time under `heavy` and 30 ms under `light`, then exits with its argument. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void spin(long milliseconds)
{
	struct timespec used;

	do {
		for (volatile int i = 0; i < 100000; i++)
			continue;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds);
}

static void *light(void *argument)
{
	spin(30);
	return argument;
}

static void heavy(void)
{
	spin(90);
}

int main(int count, char **arguments)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, light, NULL))
		return 1;
	heavy();
	pthread_join(thread, NULL);
	puts("done");
	return count > 1 ? (int)strtol(arguments[1], NULL, 10) : 0;
}
