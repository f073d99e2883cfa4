/* A small program with something to find: it counts primes in two ways, one far slower than the other. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LIMIT = 400000 };

static bool is_prime(unsigned number)
{
	for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

static unsigned count_by_division(void)
{
	unsigned count = 0;

	for (unsigned number = 2; number < LIMIT; number++)
		count += is_prime(number);
	return count;
}

static void cross_out_multiples(bool *is_composite, unsigned prime)
{
	for (unsigned multiple = 2 * prime; multiple < LIMIT; multiple += prime)
		is_composite[multiple] = true;
}

static unsigned count_by_sieve(void)
{
	bool *is_composite = calloc(LIMIT, sizeof(*is_composite));
	unsigned count = 0;

	for (unsigned number = 2; is_composite && number < LIMIT; number++) {
		if (is_composite[number])
			continue;
		count++;
		cross_out_multiples(is_composite, number);
	}
	free(is_composite);
	return count;
}

int main(void)
{
	unsigned count;

	do {
		count = count_by_division();
		if (count != count_by_sieve()) {
			fputs("the two counts differ\n", stderr);
			return 1;
		}
	} while (clock() < CLOCKS_PER_SEC);
	printf("There are %u primes below %d.\n", count, LIMIT);
	return 0;
}
