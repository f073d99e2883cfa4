/* Does little but allocate: replaces small blocks at random, from twelve places. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SITES = 12, SLOTS = 40000 };

static void *slots[SITES][SLOTS];
static uint64_t state = 1;

static uint32_t next_random(void)
{
	state = state * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(state >> 33);
}

#define SITE(number)                                                      \
	__attribute__((noinline)) static void site_##number(void)         \
	{                                                                 \
		void **slot = &slots[number][next_random() % SLOTS];      \
		size_t size = 16 + next_random() % (32 * ((number) + 1)); \
                                                                          \
		free(*slot);                                              \
		*slot = malloc(size);                                     \
		memset(*slot, 1, 16);                                     \
	}
#define EACH(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11)
#define CALL(number) site_##number();

EACH(SITE)

int main(void)
{
	for (long round = 0; round < 500000; round++) {
		EACH(CALL)
	}
	return 0;
}
