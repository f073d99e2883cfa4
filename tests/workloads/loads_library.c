/*
 * Loads a library, deletes it and calls its `main`: loads_library LIBRARY [ARGUMENTS]
 * All that is done by a second thread, once the main one has ended.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct start {
	pthread_t main_thread;
	int count;
	char **words;
};

static void *load(void *context)
{
	struct start *start = context;

	pthread_join(start->main_thread, NULL);
	int (*run)(int, char **) = dlsym(dlopen(start->words[1], RTLD_NOW), "main");

	unlink(start->words[1]);
	exit(run(start->count - 1, start->words + 1));
}

int main(int count, char **words)
{
	struct start *start = malloc(sizeof(*start));
	pthread_t thread;

	*start = (struct start){ pthread_self(), count, words };
	pthread_create(&thread, NULL, load, start);
	pthread_exit(NULL);
}
