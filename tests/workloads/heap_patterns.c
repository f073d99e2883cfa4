/* Allocates known amounts, each in a function of its own. The argument names the pattern. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noinline, noipa)) static void
#define REPEAT(count) for (long round = 0; round < (count); round++)
#define MIB ((size_t)1 << 20)

enum { THREADS = 24, BLOCKS = 400 };

static void *volatile kept;
static void *volatile handed[THREADS][BLOCKS];
static pthread_barrier_t barrier;

static void *map(size_t size, int protection)
{
	return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

#define DEFINE(name, ...)    \
	STEP name(void)      \
	{                    \
		__VA_ARGS__; \
		kept = kept; \
	}

DEFINE(by_malloc, kept = malloc(1001))
DEFINE(by_calloc, kept = calloc(2, 501))
DEFINE(before_realloc, kept = malloc(77))
DEFINE(by_realloc, kept = realloc(kept, 1003))
DEFINE(by_reallocarray, kept = reallocarray(NULL, 4, 251))
DEFINE(by_memalign, kept = memalign(64, 1005))
DEFINE(by_aligned_alloc, kept = aligned_alloc(64, 1024))
DEFINE(by_posix_memalign, void *block; kept = posix_memalign(&block, 64, 1007) ? NULL : block)
DEFINE(by_valloc, kept = valloc(1008))
DEFINE(by_strdup, kept = "twelve bytes"; kept = strdup(kept))
DEFINE(failing, volatile size_t huge = SIZE_MAX / 2; if (malloc(huge) || errno != ENOMEM) abort())
DEFINE(by_mmap, char *pages = map(8 * MIB, PROT_READ | PROT_WRITE); munmap(pages + MIB, 2 * MIB))
DEFINE(reserving, kept = map(64 * MIB, PROT_NONE))
DEFINE(before_mremap, kept = map(MIB, PROT_READ | PROT_WRITE))
DEFINE(by_mremap, kept = mremap(kept, MIB, 3 * MIB, MREMAP_MAYMOVE))
DEFINE(spike, free(kept = malloc(50 * MIB)))
DEFINE(after_spike, kept = malloc(MIB))

static void forms(void)
{
	by_malloc(), by_calloc(), before_realloc(), by_realloc(), by_reallocarray(), by_memalign();
	by_aligned_alloc(), by_posix_memalign(), by_valloc(), by_strdup(), failing(), by_mmap(), reserving();
	before_mremap(), by_mremap(), spike(), after_spike();
}

/* They take turns, so that a sampler with a fixed step would fall into their rhythm. */
DEFINE(tiny, REPEAT(4096) free(kept = malloc(16)))
DEFINE(small, REPEAT(64) free(kept = malloc(1024)))
DEFINE(near_interval, REPEAT(4) free(kept = malloc(16384)))
DEFINE(large, free(kept = malloc(65536)))

static void sizes(void)
{
	feclearexcept(FE_ALL_EXCEPT);
	REPEAT(1000)
	tiny(), small(), near_interval(), large();
	if (fetestexcept(FE_ALL_EXCEPT))
		abort();
}

DEFINE(in_child, kept = malloc(5000))
DEFINE(in_thread, kept = malloc(3000))

STEP produce(long self)
{
	REPEAT(BLOCKS)
	handed[self][round] = malloc(100);
}

static void *work(void *argument)
{
	long self = (long)argument;

	produce(self);
	pthread_barrier_wait(&barrier);
	in_thread();
	if (!fork()) {
		free(handed[self][0]);
		in_child();
		_exit(0);
	}
	wait(NULL);
	pthread_barrier_wait(&barrier);
	REPEAT(BLOCKS)
	free(handed[(self + 1) % THREADS][round]);
	return NULL;
}

/* The main thread ends first. */
static void threads(void)
{
	pthread_barrier_init(&barrier, NULL, THREADS);
	REPEAT(THREADS)
	pthread_create(&(pthread_t){ 0 }, NULL, work, (void *)round);
	pthread_exit(NULL);
}

/* Each library takes the place of the last. */
static void plug_ins(char **paths)
{
	for (; *paths; paths++) {
		void *library = dlopen(*paths, RTLD_NOW);

		((void (*)(void))dlsym(library, "enter"))();
		dlclose(library);
	}
}

DEFINE(flood, REPEAT(100000) free(kept = malloc(8)))

int main(int count, char **words)
{
	const char *pattern = count > 1 ? words[1] : "";

	if (!strcmp(pattern, "forms"))
		forms();
	if (!strcmp(pattern, "sizes"))
		sizes();
	if (!strcmp(pattern, "threads"))
		threads();
	if (!strcmp(pattern, "plug-ins"))
		plug_ins(words + 2);
	if (!strcmp(pattern, "exec"))
		by_malloc(), execl(words[0], words[0], "kill", NULL);
	if (!strcmp(pattern, "kill"))
		spike(), by_calloc(), raise(SIGKILL);
	if (!strcmp(pattern, "flood"))
		puts("ready"), fflush(stdout), getchar(), flood(), puts("done");
	if (!strcmp(pattern, "phases"))
		by_mmap(), before_mremap(), usleep(100000), munmap(kept, MIB), after_spike(), usleep(100000);
	return 0;
}
