/* A fixed amount of work under a stack of some depth. Writes its wall and CPU seconds: fixed_work FILE */
#include <stdio.h>
#include <time.h>

enum { DEPTH = 12, STEPS = 1500000000 };

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

__attribute__((noipa)) static unsigned long descend(int depth, unsigned long state)
{
	if (depth)
		return descend(depth - 1, state) ^ (unsigned long)depth;
	for (long step = 0; step < STEPS; step++)
		state = state * 6364136223846793005UL + 1;
	return state;
}

int main(int count, char **arguments)
{
	FILE *report = count == 2 ? fopen(arguments[1], "w") : NULL;
	double start = seconds(CLOCK_MONOTONIC);

	if (!report)
		return 2;
	descend(DEPTH, 1);
	fprintf(report, "%f %f\n", seconds(CLOCK_MONOTONIC) - start, seconds(CLOCK_PROCESS_CPUTIME_ID));
	return fclose(report) ? 1 : 0;
}
