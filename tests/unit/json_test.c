#include <math.h>

#include "base/json.h"
#include "unit.h"

static void assert_document(struct json json, const char *expected)
{
	AUTO_BUFFER out = { 0 };
	AUTO_BUFFER flushed = { 0 };

	json.out = &out;
	json_open(&json, NULL, '{');
	json_open(&json, "list", '[');
	json_signed(&json, NULL, -1);
	buffer_add(&flushed, out.data, out.size);
	out.size = 0;
	json_fixed(&json, NULL, NAN, 2);
	json_close(&json, ']');
	json_key(&json, "a\"<");
	json_text(&json, NULL, "\n\xff");
	json_close(&json, '}');
	buffer_add(&flushed, out.data, out.size);
	assert_string_equal(buffer_string(&flushed), expected);
}

#define VALUE "\"\\u000a\xef\xbf\xbd\""

TEST(each_spacing_gives_the_same_document)
{
	assert_document((struct json){ 0 }, "{\"list\":[-1,null],\"a\\\"<\":" VALUE "}");
	assert_document((struct json){ .spacing = JSON_SPACED, .escapes_markup = true },
			"{\"list\": [-1, null], \"a\\\"\\u003c\": " VALUE "}");
	assert_document((struct json){ .spacing = JSON_WIDE },
			"{\"list\" : [-1, null], \"a\\\"<\" : " VALUE "}");
	assert_document((struct json){ .spacing = JSON_INDENTED },
			"{\n\t\"list\": [\n\t\t-1,\n\t\tnull\n\t],\n\t\"a\\\"<\": " VALUE "\n}");
}

TEST(a_line_break_follows_the_comma_once)
{
	AUTO_BUFFER out = { 0 };
	struct json json = { &out, JSON_SPACED };

	json_open(&json, NULL, '[');
	json_bool(&json, NULL, true);
	json.line_break = "\n";
	json_double(&json, NULL, 0.5, 17);
	json_unsigned_or_null(&json, NULL, false, 1);
	json_close(&json, ']');
	assert_string_equal(buffer_string(&out), "[true,\n0.5, null]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_spacing_gives_the_same_document),
		cmocka_unit_test(a_line_break_follows_the_comma_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
