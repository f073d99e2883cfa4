/* Spends time in two functions of its own, one three times the other, and in the C library. */
#include <stdlib.h>
#include <string.h>

static volatile unsigned long sum;
static char block[1 << 16];
static void *(*volatile fill)(void *, int, size_t) = memset;

__attribute__((noinline)) static void heavy(unsigned long count)
{
	for (unsigned long i = 0; i < 3 * count; i++)
		sum += i;
}

__attribute__((noinline)) static void light(unsigned long count)
{
	for (unsigned long i = 0; i < count; i++)
		sum ^= i;
}

int main(int count, char **words)
{
	for (int round = count > 1 ? atoi(words[1]) : 100; round > 0; round--) {
		heavy(100000);
		light(100000);
		for (int i = 0; i < 50; i++)
			fill(block, round, sizeof(block));
	}
	return 0;
}
