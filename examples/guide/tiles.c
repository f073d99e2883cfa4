/* Renders tiles on four threads. Each holds the queue's lock while it renders, so only one works at a time. */
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 4, TILES = 48, STEPS = 4000000 };

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static int next_tile;
static double picture[TILES];

__attribute__((noinline)) void render_tile(int tile)
{
	double shade = tile;

	for (int step = 0; step < STEPS; step++)
		shade = shade * 0.999 + 1;
	picture[tile] = shade;
}

static void *work(void *unused)
{
	for (int i = 0; i < TILES / THREADS; i++) {
		pthread_mutex_lock(&queue_lock);
		render_tile(next_tile++);
		pthread_mutex_unlock(&queue_lock);
	}
	return unused;
}

int main(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("%d tiles, the last of shade %.0f\n", next_tile, picture[TILES - 1]);
	return 0;
}
