/* Spends its time in `leaf`, which is inlined into `middle`, and that into `outer`. */
#include <stdlib.h>
#include <string.h>

#ifndef OUTER
#define OUTER outer
#endif
#define INLINED static inline __attribute__((always_inline))

static volatile unsigned long total;

INLINED void leaf(long count)
{
	for (long i = 0; i < count; i++)
		total += (unsigned long)(i * i);
}

INLINED void middle(long count)
{
	leaf(count);
	total++;
}

__attribute__((noinline)) void OUTER(long count)
{
	middle(count);
	if (total == 1)
		abort();
}

__attribute__((noinline)) static void hidden(long count)
{
	OUTER(count);
	total++;
}

/* The linker can discard this one, and its debug data then points nowhere. */
void never_called(long count)
{
	middle(count + 1);
}

int main(int count, char **words)
{
	hidden(count > 1 ? strtol(words[1], NULL, 10) : (long)strlen(words[0]));
	return 0;
}
