/* Spends a little time under each kind of frame that an unwinder has to know: stacks [MILLISECONDS [SCENE]] */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif
/* After a call, so that it does not become a jump. */
#define RETURN_HERE() __asm__ volatile("" ::: "memory")

static long thread_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

KEPT void spin(long milliseconds)
{
	for (long end = thread_microseconds() + 1000 * milliseconds; thread_microseconds() < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static inline __attribute__((always_inline)) void inlined(long milliseconds)
{
	spin(milliseconds);
}

KEPT void plain(long milliseconds)
{
	inlined(milliseconds);
	RETURN_HERE();
}

KEPT void handler(__attribute__((unused)) int number, siginfo_t *info, __attribute__((unused)) void *context)
{
	spin(info->si_value.sival_int);
	RETURN_HERE();
}

int pthread_sigqueue(pthread_t thread, int number, union sigval value);

KEPT void signalled(long milliseconds)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO }, NULL);
	pthread_sigqueue(pthread_self(), SIGUSR1, (union sigval){ .sival_int = (int)milliseconds });
	RETURN_HERE();
}

/* GCC describes this frame with expressions. */
KEPT void realigned(long milliseconds)
{
	_Alignas(64) volatile char aligned[64];
	volatile char *sized = alloca(milliseconds % 64 + 1);

	aligned[0] = sized[0] = 0;
	spin(milliseconds + aligned[0]);
	RETURN_HERE();
}

KEPT void in_vdso(long milliseconds)
{
	struct timespec now;

	for (long end = thread_microseconds() + 1000 * milliseconds; thread_microseconds() < end;)
		for (int i = 0; i < 2000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Build with -fno-builtin, so that `labs` is called. */
KEPT void through_stub(long milliseconds)
{
	volatile long number = 1;

	for (long end = thread_microseconds() + 1000 * milliseconds; thread_microseconds() < end;)
		for (int i = 0; i < 20000; i++)
			number = labs(number);
}

KEPT void *thread_main(void *milliseconds)
{
	spin((long)milliseconds);
	return NULL;
}

KEPT void threaded(long milliseconds)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_main, (void *)milliseconds);
	pthread_join(thread, NULL);
}

KEPT void descend(long milliseconds, int depth)
{
	volatile char room[1000];

	room[0] = 0;
	if (depth > 1)
		descend(milliseconds, depth - 1);
	else
		spin(milliseconds);
	room[1] = room[0];
}

int main(int count, char **words)
{
	void (*const scenes[])(long) = { plain, signalled, realigned, in_vdso, through_stub, threaded };
	long milliseconds = count > 1 ? strtol(words[1], NULL, 10) : 20;

	if (count > 2 && strcmp(words[2], "deep") == 0)
		descend(milliseconds, 20);
	for (size_t i = 0; count <= 2 && i < sizeof(scenes) / sizeof(scenes[0]); i++)
		scenes[i](milliseconds);
	return 0;
}
