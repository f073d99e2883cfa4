/* Makes a known number of calls with known values: in itself, in a thread and in a child process. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

struct order {
	char tag[8];
	int quantity;
	unsigned kind : 3, state : 5;
	struct {
		short x, y;
	} place;
	union {
		long cents;
		void *unused;
	};
	const char *customer;
	int parts[3];
	struct order *next;
};

__attribute__((section(".probes"))) volatile unsigned short shop_sold_semaphore, shop_opened_semaphore;
long takings = 7;
static volatile long sink;
static const char *volatile tea = "tea"; /* not a constant, which Clang would build into a copy of `price` */

static inline __attribute__((always_inline)) void weigh(int grams)
{
	sink = grams;
}

__attribute__((noinline)) int price(int count, const char *label)
{
	int doubled = count * 2;

	sink = doubled; /* the marked line */
	sink = label[0];
	return doubled - 5;
}

__attribute__((noinline)) void ship(struct order *order)
{
	weigh(order->quantity);
	sink = order->cents + takings;
}

/* Its first statement is the head of a loop. */
__attribute__((noinline)) void drain(volatile int *left)
{
	do
		sink = --*left;
	while (*left);
}

static void *trade(void *rounds)
{
	struct order last = { .quantity = 99 };
	struct order order = { "box", 0, 5, 17, { -3, 4 }, { 250 }, "Ada", { 10, 20, 30 }, &last };

	for (int i = 0; i < (long)rounds; i++) {
		int left = 3;

		order.quantity = price(i, tea);
		ship(&order);
		weigh(1000 + i);
		drain(&left);
		if (shop_sold_semaphore)
			DTRACE_PROBE3(shop, sold, -i, takings, 42);
	}
	return NULL;
}

int main(int count, char **words)
{
	void *rounds = (void *)atol(words[1]);
	pthread_t thread;
	int status;

	DTRACE_PROBE(shop, opened);
	trade(rounds);
	if (count < 3)
		return 0;
	if (pthread_create(&thread, NULL, trade, rounds) || pthread_join(thread, NULL))
		return 1;
	if (!fork())
		_exit(!!trade(rounds));
	return wait(&status) < 0 || status;
}
