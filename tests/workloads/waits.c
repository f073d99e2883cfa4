/* Threads that wait in known ways. The first argument names the scene. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline))

enum { ROUNDS = 4, HOLD_MILLISECONDS = 50 };

pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, idle_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t turn;
static volatile long sink;

static double seconds_of(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void burn(int milliseconds)
{
	for (double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + milliseconds / 1e3;
	     seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (int i = 0; i < 100000; i++)
			sink++;
}

STEP static void rebuild_table(void)
{
	pthread_mutex_lock(&table_lock);
	pthread_barrier_wait(&turn);
	burn(HOLD_MILLISECONDS);
	pthread_mutex_unlock(&table_lock);
	sink++;
}

STEP static void load_index(void)
{
	pthread_rwlock_wrlock(&index_lock);
	pthread_barrier_wait(&turn);
	usleep(1000 * HOLD_MILLISECONDS);
	pthread_rwlock_unlock(&index_lock);
	sink++;
}

STEP static void *query(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		pthread_barrier_wait(&turn);
		pthread_mutex_lock(&table_lock);
		pthread_mutex_unlock(&table_lock);
		pthread_barrier_wait(&turn);
		pthread_rwlock_rdlock(&index_lock);
		pthread_rwlock_unlock(&index_lock);
	}
	return unused;
}

STEP static void *idle(void *unused)
{
	pthread_mutex_lock(&idle_lock);
	pthread_cond_wait(&work_arrived, &idle_lock);
	return unused;
}

STEP static void *receive(void *descriptor)
{
	char byte;

	sink += read(*(int *)descriptor, &byte, 1);
	return NULL;
}

static void contend(void)
{
	static int piped[2], paired[2];
	pthread_t worker, other;

	if (pipe(piped) || socketpair(AF_UNIX, SOCK_STREAM, 0, paired))
		return;
	pthread_create(&other, NULL, receive, piped);
	pthread_create(&other, NULL, receive, paired);
	for (int i = 0; i < 4; i++)
		pthread_create(&other, NULL, idle, NULL);
	pthread_barrier_init(&turn, NULL, 2);
	pthread_create(&worker, NULL, query, NULL);
	for (int round = 0; round < ROUNDS; round++) {
		rebuild_table();
		load_index();
	}
	pthread_join(worker, NULL);
}

STEP static void *compute(void *unused)
{
	burn(HOLD_MILLISECONDS * 2);
	return unused;
}

int main(int count, char **words)
{
	if (count > 1 && !strcmp(words[1], "locks")) {
		contend();
	} else if (count > 1 && !strcmp(words[1], "server")) {
		if (!fork()) {
			alarm(60);
			puts("ready");
			fflush(stdout);
			for (;;)
				compute(NULL);
		}
		wait(NULL);
	} else {
		pthread_t threads[3];

		for (size_t i = 0; i < 3; i++)
			pthread_create(&threads[i], NULL, compute, NULL);
		for (size_t i = 0; i < 3; i++)
			pthread_join(threads[i], NULL);
	}
	return 0;
}
