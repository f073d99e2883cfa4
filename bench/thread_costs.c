/* Prints the microseconds of CPU time that a switch between two threads takes, and a thread's start and end. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { TURNS = 20000, STARTS = 1000 };

struct pipes {
	int there[2], back[2];
};

static double microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void *answer(void *context)
{
	const struct pipes *pipes = context;

	for (char byte; read(pipes->there[0], &byte, 1) == 1;)
		if (write(pipes->back[1], &byte, 1) != 1)
			exit(1);
	return NULL;
}

static void *leave(void *nothing)
{
	return nothing;
}

int main(void)
{
	struct pipes pipes;
	pthread_t partner, thread;
	char byte = 0;

	if (pipe(pipes.there) || pipe(pipes.back) || pthread_create(&partner, NULL, answer, &pipes))
		return 1;

	double begin = microseconds();
	for (int i = 0; i < TURNS; i++)
		if (write(pipes.there[1], &byte, 1) != 1 || read(pipes.back[0], &byte, 1) != 1)
			return 1;

	double middle = microseconds();
	for (int i = 0; i < STARTS; i++)
		if (pthread_create(&thread, NULL, leave, NULL) || pthread_join(thread, NULL))
			return 1;
	printf("%.3f %.1f\n", (middle - begin) / TURNS / 2, (microseconds() - middle) / STARTS);
	close(pipes.there[1]);
	return pthread_join(partner, NULL);
}
