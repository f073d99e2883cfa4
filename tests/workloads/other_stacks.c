/* Works on a stack that is not the thread's own, or far down on that: other_stacks fiber|signal|DEPTH */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define KEPT __attribute__((noinline))

static volatile long sink;
static char stack[1 << 17];

KEPT static void spin(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
		for (int i = 0; i < 300000; i++)
			sink++;
}

KEPT static void in_fiber(void)
{
	spin();
	sink++;
}

KEPT static void in_handler(int number)
{
	spin();
	sink += number;
}

KEPT static void descend(int depth)
{
	volatile char room[500];

	room[0] = 0;
	if (depth)
		descend(depth - 1);
	else
		spin();
	sink += room[0];
}

int main(int count, char **words)
{
	static ucontext_t home, fiber;
	const stack_t other = { .ss_sp = stack, .ss_size = sizeof(stack) / 2 };

	if (count > 1 && strcmp(words[1], "fiber") == 0) {
		getcontext(&fiber);
		fiber.uc_stack = other;
		fiber.uc_link = &home;
		makecontext(&fiber, in_fiber, 0);
		swapcontext(&home, &fiber);
	} else if (count > 1 && strcmp(words[1], "signal") == 0) {
		sigaltstack(&other, NULL);
		sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = in_handler, .sa_flags = SA_ONSTACK },
			  NULL);
		raise(SIGUSR1);
	} else {
		descend(count > 1 ? (int)strtol(words[1], NULL, 10) : 0);
	}
	return 0;
}
