/* The tests of annotate find lines here by their comments. */
volatile long sink;

static inline __attribute__((always_inline)) long mix(long value)
{
	return value * 31 + (value >> 3); /* inlined */
}

__attribute__((noipa)) long helper(long value)
{
	return value / 7;
}

__attribute__((noipa)) long hot_loop(long rounds)
{
	long sum = 0;

	for (long i = 0; i < rounds; i++) {
		sum += mix(sink); /* inlines */
		sum -= helper(sum); /* calls */
	}
	return sum;
}

int main(void)
{
	return hot_loop(30000000) == 1;
}
