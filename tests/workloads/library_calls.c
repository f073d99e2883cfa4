/* Spends its time in many shapes of function, its own and the C library's: library_calls MILLISECONDS */
#include <alloca.h>
#include <regex.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEPT __attribute__((noinline))

static volatile long sink;

KEPT static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

KEPT static void format(char *out, size_t size, const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	sink += vsnprintf(out, size, pattern, arguments);
	va_end(arguments);
}

KEPT static void with_large_frame(int round)
{
	char words[40][64];

	for (int i = 0; i < 40; i++)
		format(words[i], sizeof(words[i]), "%x %s", (i + round) * 40503 % 997, "word");
	qsort(words, 40, sizeof(*words), compare);
	sink += words[0][0];
}

KEPT static void with_growing_frame(int round)
{
	size_t size = 64 + round % 64;
	char *text = alloca(size);
	regex_t expression;

	format(text, size, "a%db", round);
	if (regcomp(&expression, "a[0-9]+b", REG_EXTENDED))
		abort();
	sink += regexec(&expression, text, 0, NULL, 0);
	regfree(&expression);
}

KEPT static long with_jump_table(int choice)
{
	switch (choice % 6) {
	case 0:
		return strtol("12345", NULL, 10) + 1;
	case 1:
		return labs(sink) * 3;
	case 2:
		return (long)strtod("2.5e3", NULL);
	case 3:
		return sink ^ (long)strlen(getenv("PATH") ?: "");
	case 4:
		return with_jump_table(choice + 1) - 7;
	default:
		return choice;
	}
}

KEPT __attribute__((noreturn)) static void never_returns(long milliseconds)
{
	for (int round = 0; !round || clock() < milliseconds * (CLOCKS_PER_SEC / 1000); round++) {
		with_large_frame(round);
		with_growing_frame(round);
		for (int i = 0; i < 100; i++)
			sink += with_jump_table(i);
	}
	exit(0);
}

int main(int count, char **words)
{
	never_returns(count > 1 ? strtol(words[1], NULL, 10) : 100);
}
