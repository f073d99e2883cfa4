/*
 * Spins in a function named by -DNAME, then sleeps in `rest`: named_spin SPIN_MS [SLEEP_MS [ROUNDS]]
 * Prints a line once it runs.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifndef NAME
#define NAME spin
#endif

static long used_milliseconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

__attribute__((noipa)) static void NAME(long milliseconds)
{
	for (long end = used_milliseconds() + milliseconds; used_milliseconds() < end;)
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

__attribute__((noipa)) static int rest(long milliseconds)
{
	return 1 + nanosleep(&(struct timespec){ milliseconds / 1000, milliseconds % 1000 * 1000000 }, NULL);
}

int main(int count, char **arguments)
{
	puts("running");
	fflush(stdout);
	for (long rounds = count > 3 ? atol(arguments[3]) : 1; rounds > 0; rounds--) {
		NAME(atol(arguments[1]));
		if (count > 2)
			rest(atol(arguments[2]));
	}
	return 0;
}
