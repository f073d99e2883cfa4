/* For lli. The hot function is not the first in its section. */
__attribute__((noinline)) static int first(int value)
{
	return value + 1;
}

__attribute__((noinline)) static long churn(long count)
{
	volatile long sum = 1;

	for (long i = 0; i < count; i++)
		sum = (sum * 31 + i) % 1000003;
	return sum;
}

int main(void)
{
	return churn(first(20000000)) < 0;
}
