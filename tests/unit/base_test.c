#include <inttypes.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/escape.h"
#include "base/parallel.h"
#include "base/string_pool.h"
#include "base/text.h"
#include "unit.h"

TEST(numbers_are_formatted_as_printf_does)
{
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		AUTO_BUFFER got = { 0 };
		uint64_t value = next_random(&seed) >> next_random(&seed) % 64;
		int64_t negative = (int64_t)-value;
		int width = (int)(next_random(&seed) % 80) - 40, digits = abs(width);
		AUTO_FREE char *expected =
			format_string("%*" PRIu64 "%*" PRId64 "%*" PRIx64 "%0*" PRIu64 "%0*" PRIx64, width,
				      value, width, negative, width, value, digits, value, digits, value);

		buffer_add_unsigned(&got, value, width);
		buffer_add_signed(&got, negative, width);
		buffer_add_hex(&got, value, width);
		buffer_add_zero_padded(&got, value, digits);
		buffer_add_hex_zero_padded(&got, value, digits);
		assert_string_equal(buffer_string(&got), expected);
	}
}

TEST(fractions_are_rounded_as_printf_does)
{
	uint64_t seed = 3;

	for (int i = 0; i < 50000; i++) {
		AUTO_BUFFER got = { 0 };
		/* Many of these are ties, or next to one. */
		double value =
			(double)(next_random(&seed) >> next_random(&seed) % 24 >> 40) / (i % 2 ? 1000 : 64);
		int width = (int)(next_random(&seed) % 12) - 2, decimals = (int)(next_random(&seed) % 4);
		AUTO_FREE char *expected = format_string("%*.*f", width, decimals, i % 7 ? value : -value);

		buffer_add_fixed(&got, i % 7 ? value : -value, width, decimals);
		assert_string_equal(buffer_string(&got), expected);
	}
}

static int compare_words(const void *a, const void *b, UNUSED void *context)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST(sorting_on_several_threads_agrees_with_qsort)
{
	uint64_t seed = 4;

	for (unsigned jobs = 0; jobs < 8; jobs++) {
		size_t count = 4000 + next_random(&seed) % 20000;
		AUTO_FREE uint64_t *got = NEW_ARRAY(uint64_t, count);

		for (size_t i = 0; i < count; i++)
			got[i] = next_random(&seed) << 16 | i;
		AUTO_FREE uint64_t *expected = copy_bytes(got, count * sizeof(*got));

		parallel_sort(jobs, got, count, sizeof(*got), compare_words, NULL);
		qsort_r(expected, count, sizeof(*got), compare_words, NULL);
		assert_memory_equal(got, expected, count * sizeof(*got));
	}
}

TEST(hash_table_agrees_with_an_array)
{
	static char values[512];
	bool present[512] = { 0 };
	struct hash_table table = { 0 };
	uint64_t seed = 2;

	for (int i = 0; i < 50000; i++) {
		uint64_t key = next_random(&seed) % 512;
		bool adds = next_random(&seed) % 2;
		void *old = adds ? hash_table_put(&table, key << 12, &values[key]) :
				   hash_table_remove(&table, key << 12);

		assert_ptr_equal(old, present[key] ? &values[key] : NULL);
		present[key] = adds;
	}
	hash_table_deinit(&table);
}

TEST(pool_keeps_one_copy)
{
	struct string_pool pool = { 0 };
	const char *first = string_pool_add(&pool, "main loop", 4);

	assert_int_equal(pooled_number(string_pool_add_string(&pool, "")), 1);
	assert_ptr_equal(string_pool_add_string(&pool, "main"), first);
	assert_null(string_pool_find(&pool, "mai", 3));
	string_pool_deinit(&pool);
}

TEST(cursor_checks_bounds_and_swaps)
{
	struct cursor cursor = cursor_over("\1\2\3\4\5", 5, !HOST_IS_BIG_ENDIAN);
	const uint8_t *bytes;
	uint32_t value;

	cursor.origin = 0x100;
	assert_succeeds(cursor_u32(&cursor, &value));
	assert_int_equal(value, 0x01020304);
	assert_fails_with(cursor_u32(&cursor, &value), "offset 0x104");
	assert_fails_with(cursor_array(&cursor, UINT64_C(1) << 63, 2, &bytes), "remain");
}

static void assert_escapes(void (*escape)(struct buffer *, const char *, size_t), const char *text,
			   const char *expected)
{
	AUTO_BUFFER got = { 0 };

	escape(&got, text, strlen(text));
	assert_string_equal(buffer_string(&got), expected);
}

TEST(names_stay_text)
{
	assert_escapes(escape_terminal, "é\033[2J\xc2\x9b\xff\n", "é\\x1b[2J\\xc2\\x9b\\xff\\x0a");
	assert_escapes(escape_xml, "<a b=\"&\">\1", "&lt;a b=&quot;&amp;&quot;&gt;\xef\xbf\xbd");
	assert_escapes(escape_json, "</script>\"\\\n", "\\u003c/script\\u003e\\\"\\\\\\u000a");
}

TEST(near_names_are_suggested)
{
	AUTO_STRING_LIST names = { 0 };

	string_list_split(&names, "record, report ,script", ",");
	assert_fails_with(error_suggest(error_create("no"), "scirpt", &names), "did you mean script?");
	assert_fails_with(error_suggest(error_create("no"), "recort", &names), "record or report");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_formatted_as_printf_does),
		cmocka_unit_test(fractions_are_rounded_as_printf_does),
		cmocka_unit_test(sorting_on_several_threads_agrees_with_qsort),
		cmocka_unit_test(hash_table_agrees_with_an_array),
		cmocka_unit_test(pool_keeps_one_copy),
		cmocka_unit_test(cursor_checks_bounds_and_swaps),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(near_names_are_suggested),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
