// Calls a method 4 times, two overloads 3 and 2 times, and two copies of a template once each.
static volatile long sink;

namespace shop
{

struct Counted {
	long total = 0;
};

struct Cart : Counted {
	__attribute__((noinline)) void add(const int &items)
	{
		total += items;
	}
};

__attribute__((noinline)) void scan(int code)
{
	sink = code;
}
__attribute__((noinline)) void scan(long code)
{
	sink = code + 1;
}

template <typename Number> __attribute__((noinline)) void wrap(Number number)
{
	sink = number;
}

struct Pair {
	long first, second, third;
};

// Its result's address takes the first register, so its parameter is not where one would expect.
__attribute__((noinline)) Pair pair_of(int seed)
{
	return { seed, seed, seed };
}

} // namespace shop

int main(int count, char **)
{
	shop::Cart cart;

	for (int i = count; i < count + 4; i++)
		cart.add(i);
	for (int i = count; i < count + 3; i++)
		shop::scan(i);
	shop::scan(-1L * count);
	shop::scan(-2L * count);
	shop::wrap(count);
	shop::wrap((short)count);
	sink = shop::pair_of(count + 6).third + cart.total;
}
