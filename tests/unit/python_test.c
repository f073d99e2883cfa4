#include "capture/python/lines.h"
#include "capture/python/scopes.h"
#include "capture/python/timer.h"
#include "unit.h"

#define BYTES(literal) ((struct span){ (const uint8_t *)(literal), sizeof(literal) - 1 })

static void assert_lines(unsigned minor, struct span table, const struct python_line *expected, size_t count)
{
	struct python_lines lines = { 0 };

	python_lines_decode(&lines, minor, table, 10);
	assert_int_equal(python_lines_find(&lines, -2), 10);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(python_lines_find(&lines, (int32_t)expected[i].offset), expected[i].line);
	VECTOR_DEINIT(&lines);
}

TEST(each_version_has_its_table_of_lines)
{
	/* Line 11, from byte 4 line 211, and from byte 8 line 12. */
	const struct python_line expected[] = { { 0, 11 },  { 2, 11 }, { 4, 211 },
						{ 6, 211 }, { 8, 12 }, { 90, 12 } };

	assert_lines(9, BYTES("\x00\x01\x04\x7f\x00\x49\x04\x80\x00\xb9"), expected, COUNT_OF(expected));
	/* In the next two, the instruction at byte 6 has no line. */
	assert_lines(10, BYTES("\x04\x01\x00\x7f\x02\x49\x02\x80\x00\x81\x02\xb8"), expected,
		     COUNT_OF(expected));
	assert_lines(11, BYTES("\xd9\x04\x09\xe8\x50\x06\xf8\xf0\x4f\x06\x00\x01\x02\x80\x11"), expected,
		     COUNT_OF(expected));
}

TEST(names_are_qualified_from_the_source)
{
	static const char source[] = "class Outer(Base):  # it's\n"
				     "    '''\n"
				     "def quoted():\n"
				     "    '''\n"
				     "    @decorated(1,\n"
				     "2)\n"
				     "    async def method(self, key=lambda: ''):\r\n"
				     "# not the end\n"
				     "\r\n"
				     "        def inner(): return \"\\\"(\"\n"
				     "        return [x for x in y]\n"
				     "def plain(): pass";
	static const struct {
		const char *name;
		uint32_t line;
		const char *expected;
	} cases[] = {
		{ "<module>", 1, "<module>" },
		{ "Outer", 1, "Outer" },
		{ "method", 5, "Outer.method" },
		{ "<lambda>", 7, "Outer.<lambda>" },
		{ "inner", 10, "Outer.method.<locals>.inner" },
		{ "<listcomp>", 11, "Outer.method.<locals>.<listcomp>" },
		{ "plain", 12, "plain" },
		{ "moved", 10, "moved" },
	};
	struct python_scopes scopes = { 0 };

	python_scopes_read(&scopes, BYTES(source));
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_BUFFER name = { 0 };

		python_scopes_qualify(&scopes, cases[i].name, cases[i].line, &name);
		assert_string_equal(buffer_string(&name), cases[i].expected);
	}
	python_scopes_deinit(&scopes);
}

/* The kernel takes three short samples of cycles for each two snapshots. */
TEST(snapshots_share_out_the_cycles_that_were_counted)
{
	const struct planned_event cycles = {
		.attribute = { .type = PERF_TYPE_HARDWARE, .freq = 1, .sample_freq = 1000 }
	};
	struct python_timer timer = PYTHON_TIMER_OFF;
	uint64_t seed = 1, given = 0, taken = 0;

	for (unsigned i = 0; i < 3000; i++) {
		uint64_t period = 500000 + next_random(&seed) % 1000000;

		python_timer_give_up(&timer, &cycles, period);
		given += period;
		if (i % 3)
			taken += python_timer_take_period(&timer);
	}
	assert_between(taken, given - given / 200, given + given / 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_version_has_its_table_of_lines),
		cmocka_unit_test(names_are_qualified_from_the_source),
		cmocka_unit_test(snapshots_share_out_the_cycles_that_were_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
