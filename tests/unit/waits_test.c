#include "capture/waits/life.h"
#include "unit.h"

enum { BRIEF = 2000, LONG = 5000000, IN_MPI = 0x1000, COMPUTING = 0x2000 };

/* Runs the thread from `start` for so many nanoseconds, until it is preempted. */
static void run(struct life *life, uint64_t start, uint64_t length)
{
	struct life_book book = { 0 };

	life_switch_in(&book, life, start);
	life_switch_out(&book, life, start + length, true);
}

static void probe(struct life *life, uint64_t time, uint64_t address)
{
	const uint64_t chain[] = { (uint64_t)PERF_CONTEXT_USER, address };

	life_take_probed_sample(life,
				&(struct sample){ .time = time, .callchain = chain, .callchain_count = 2 });
}

static uint64_t place_of_yielding(const struct life *life)
{
	return life->brief_chain.size ? load_u64(life->brief_chain.data + sizeof(uint64_t)) : 0;
}

TEST(only_a_sample_between_yields_says_where_a_thread_yields)
{
	const uint64_t step = 2 * (uint64_t)LONG;
	struct life *life = NEW(struct life);

	run(life, step, BRIEF);
	probe(life, step + 1, IN_MPI);
	run(life, 2 * step, BRIEF);
	assert_int_equal(place_of_yielding(life), IN_MPI);

	/* The last brief run had left the call. */
	probe(life, 2 * step + 1, COMPUTING);
	run(life, 3 * step, LONG);
	run(life, 4 * step, BRIEF);
	run(life, 5 * step, BRIEF);
	assert_int_equal(place_of_yielding(life), IN_MPI);

	/* A sample of the long run comes late. */
	probe(life, 3 * step + 1, COMPUTING);
	run(life, 6 * step, BRIEF);
	assert_int_equal(place_of_yielding(life), IN_MPI);
	life_destroy(life);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_sample_between_yields_says_where_a_thread_yields),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
