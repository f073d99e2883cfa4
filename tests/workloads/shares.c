/* Divides its time among 33 functions. `planted` takes a third, and longer by the percentage given. */
#include <stdlib.h>

#define SPIN(name)                                                                   \
	__attribute__((noinline, aligned(64))) static void name(unsigned long steps) \
	{                                                                            \
		for (unsigned long x = 1; steps; steps--) {                          \
			x *= x | 3;                                                  \
			__asm__ volatile("" : "+r"(x));                              \
		}                                                                    \
	}
#define FOUR(action, name) action(name##0) action(name##1) action(name##2) action(name##3)
#define EIGHT(action, name) FOUR(action, name##0) FOUR(action, name##1)
#define EACH(action) EIGHT(action, a) EIGHT(action, b) EIGHT(action, c) EIGHT(action, d)
#define CALL(name) name(1000);

SPIN(planted)
EACH(SPIN)

int main(int count, char **arguments)
{
	unsigned long extra = count > 1 ? strtoul(arguments[1], NULL, 10) : 0;

	for (int round = 0; round < 8000; round++) {
		planted(160 * (100 + extra));
		EACH(CALL)
	}
	return 0;
}
