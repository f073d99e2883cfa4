#include "events/metrics/expression.h"

#include <math.h>

#include "unit.h"

static const char *formula_of(UNUSED void *context, const char *name)
{
	static const char *const formulas[][2] = { { "half", "a / 2" },
						   { "ping", "pong + 1" },
						   { "pong", "ping" } };

	for (size_t i = 0; i < COUNT_OF(formulas); i++)
		if (text_equal(formulas[i][0], name))
			return formulas[i][1];
	return NULL;
}

static struct error *fact(UNUSED void *context, const char *name, const char *argument, double *out)
{
	*out = argument ? (double)strlen(argument) : text_equal(name, "yes");
	return NULL;
}

static const struct expression_scope scope = { NULL, formula_of, fact };

/* The events are 10, 4 and one that was not counted, in order of appearance. */
static void check(const char *formula, double expected, const char *events)
{
	CLEANUP(expression_deinit) struct expression expression;
	AUTO_BUFFER names = { 0 };

	assert_succeeds(expression_compile(&expression, formula, &scope));
	double value = expression_value_for(&expression, (const double[]){ 10, 4, NAN });

	if (value != expected && !(isnan(value) && isnan(expected)))
		fail_msg("%s is %g, not %g", formula, value, expected);
	string_list_join(&expression.events, " ", &names);
	assert_string_equal(buffer_string(&names), events);
}

TEST(operators)
{
	check("1 + 2 * 3 - 8 / 4 / 2", 6, "");
	check("-(1 - 3) * --2", 4, "");
	check("7 % 4 + 1e3 + .5", 1003.5, "");
	check("1 | 1 ^ 1", 1, "");
	check("1 ^ 1 & 0", 1, "");
	check("a - b - 1 > 4 & b < 5", 1, "a b");
	check("min(a, b) * max(a, b + 7) + d_ratio(A, 0)", 44, "a b");
}

TEST(choices_drop_events_that_facts_rule_out)
{
	check("a if #yes else b", 10, "a");
	check("a if #no else b if #no else c", 10, "c");
	check("a if a < b else b", 4, "a b");
	check("a if b else c", 10, "a b c");
	check("iffy + length(elsewhere)", 19, "iffy");
}

TEST(names)
{
	check("cpu@A.B\\,cmask\\=1@k / x\\-y:u", 2.5, "cpu/A.B,cmask=1/k x-y:u");
	check("half + half * a", 55, "a");
	check("4k_walks + inf", 14, "4k_walks inf");
}

TEST(what_is_not_known_stays_so)
{
	check("a / (b - 4)", NAN, "a b");
	check("a + max(b, c)", NAN, "a b c");
}

TEST(wrong_formulas)
{
	static const char *const cases[][2] = {
		{ "", "a value is missing" },	{ "1 +", "a value is missing" },
		{ "(1", "')' is missing" },	{ "a b", "operator is missing" },
		{ "min(1)", "',' is missing" }, { "1 if 2", "'else' is missing" },
		{ "ping", "through itself" },
	};
	struct expression expression;
	AUTO_BUFFER deep = { 0 };

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_fails_with(expression_compile(&expression, cases[i][0], &scope), cases[i][1]);
	buffer_add_repeated(&deep, '(', 100000);
	assert_fails_with(expression_compile(&expression, buffer_string(&deep), &scope), "nested");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operators),	  cmocka_unit_test(choices_drop_events_that_facts_rule_out),
		cmocka_unit_test(names),	  cmocka_unit_test(what_is_not_known_stays_so),
		cmocka_unit_test(wrong_formulas),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
