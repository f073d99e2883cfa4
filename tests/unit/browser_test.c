/* The browser without a terminal: keys in, lines out. */
#include "stacks.h"
#include "tui/browser.h"

#include <locale.h>

#include "base/text.h"
#include "unit.h"

struct fixture {
	struct layout layout;
	struct ledger *ledger;
	struct browser *browser;
	struct screen screen;
	struct buffer text;
	uint64_t added;
};

static const uint32_t event_indexes[] = { 0, 1 };
static const struct browser_table tables[] = { { event_indexes, 1 }, { event_indexes + 1, 1 } };

/* `stack` begins with the innermost function. */
static void add(struct fixture *fixture, const char *comm, int32_t tid, const char *stack, uint64_t samples)
{
	add_stack(fixture->ledger, comm, tid, stack, (struct tally){ samples, samples * 100 },
		  fixture->added++);
}

static void begin(struct fixture *fixture, const char *sort, const char *call_graph, bool is_hierarchy)
{
	struct browser_options options = {
		.ledger = ledger_create(&(struct ledger_options){ GRAIN_INSTRUCTION, .is_live = true }),
		.tables = tables,
		.table_count = COUNT_OF(tables),
		.histogram = { &fixture->layout, .keeps_stacks = true, .is_hierarchy = is_hierarchy },
		.text.call_graph = CALL_GRAPH_DEFAULTS,
	};

	*fixture = (struct fixture){ .ledger = options.ledger, .screen = { 60, 14 } };
	assert_succeeds(
		layout_parse(&fixture->layout, &(struct layout_request){ sort }, &options.histogram.context));
	assert_succeeds(call_graph_options_parse(&options.text.call_graph, call_graph));
	add(fixture, "worker", 1, "scan parse main", 30);
	add(fixture, "worker", 2, "scan emit main", 20);
	add(fixture, "boss", 3, "parse main", 40);
	add(fixture, "boss", 3, "emit main", 10);
	ledger_event(fixture->ledger, (struct profile_event){ "misses" });
	fixture->browser = browser_create(&options);
}

static void end(struct fixture *fixture)
{
	browser_destroy(fixture->browser);
	ledger_destroy(fixture->ledger);
	layout_deinit(&fixture->layout);
	screen_clear(&fixture->screen);
	buffer_deinit(&fixture->text);
}

/* In `keys`, '_' is the key Down. Returns the screen, with "<" after the cursor's row. */
static const char *press(struct fixture *fixture, const char *keys)
{
	for (; *keys; keys++)
		browser_press(fixture->browser, *keys == '_' ? PRESS_DOWN : (uint32_t)*keys);
	browser_draw(fixture->browser, &fixture->screen);
	fixture->text.size = 0;
	VECTOR_FOR_EACH (line, &fixture->screen.lines) {
		line_text(line, &fixture->text);
		buffer_add_string(&fixture->text,
				  line->count && line->items[0].look & LOOK_REVERSED ? "<\n" : "\n");
	}
	return buffer_string(&fixture->text);
}

static void expect(struct fixture *fixture, const char *keys, const char *part)
{
	if (!strstr(press(fixture, keys), part))
		fail_msg("expected\n%s\nin\n%s", part, buffer_string(&fixture->text));
}

static void assert_line(const char *text, size_t width, const char *expected)
{
	AUTO_LINE line = { 0 };
	AUTO_BUFFER shown = { 0 };

	line_add(&line, LOOK_PLAIN, text);
	line_fit(&line, width, LOOK_PLAIN);
	line_text(&line, &shown);
	assert_string_equal(buffer_string(&shown), expected);
}

TEST(lines_count_columns_and_spell_out_controls)
{
	assert_int_equal(line_measure("a日e\xcc\x81"), 4);
	assert_line("a日本", 4, "a日");
	assert_line("e\xcc\x81x", 1, "e\xcc\x81");
	assert_line("\xcc\x81", 20, "<U+0301>");
	assert_line("\033[m\xc2\x9b\xff\n", 40, "\\x1b[m\\xc2\\x9b\\xff\\x0a");
	assert_line("a\xe2\x80\x8f", 20, "a<U+200F>");
}

TEST(each_style_of_call_graph)
{
	static const char *const cases[][2] = {
		{ "graph", "   - 50.00% scan\n      - 30.00% parse\n           main\n      - 20.00% emit\n" },
		{ "fractal",
		  "   - 100.00% scan\n      - 60.00% parse\n           main\n      - 40.00% emit\n" },
		{ "flat", "   - 30.00% scan\n        parse\n        main\n   - 20.00% scan\n        emit\n" },
		{ "folded,count", "     30 scan;parse;main\n     20 scan;emit;main\n+" },
		{ "graph,25", "   - 50.00% scan\n      - 30.00% parse\n           main\n+" },
	};
	struct fixture fixture;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		begin(&fixture, "sym", cases[i][0], false);
		expect(&fixture, "e", cases[i][1]);
		end(&fixture);
	}
}

TEST(the_cursor_and_open_trees_follow_their_rows)
{
	struct fixture fixture;

	begin(&fixture, "sym", "", false);
	expect(&fixture, "_+", "-   40.00%  [.] parse<\n   - 40.00% parse\n");
	add(&fixture, "boss", 3, "hash main", 100);
	browser_refresh(fixture.browser);
	expect(&fixture, "", "[.] scan\n-   20.00%  [.] parse<\n   - 20.00% parse\n");
	end(&fixture);
}

TEST(a_long_name_loses_its_brackets_only_on_the_screen)
{
	struct fixture fixture;

	begin(&fixture, "sym", "", false);
	add(&fixture, "boss", 3, "std::vector<std::pair<first_long_type,second_long_type>>::at", 10);
	browser_refresh(fixture.browser);
	expect(&fixture, "\\second\n", "[.] std::vector<…>::at<\n");
	browser_press(fixture.browser, PRESS_RIGHT);
	expect(&fixture, "", "std::vector<std::pair<first_long_type,");
	end(&fixture);
}

TEST(a_zoom_takes_all_the_threads_of_its_row)
{
	struct fixture fixture;

	begin(&fixture, "comm,sym", "", false);
	expect(&fixture, "t", "+   50.00%  worker   [.] scan<\n\n");
	expect(&fixture, "F", "100.00%  worker");
	end(&fixture);
	begin(&fixture, "pid", "", false);
	expect(&fixture, "_t", "30.00%        1:worker<\n\n");
	end(&fixture);
}

TEST(a_hierarchy_opens_level_by_level)
{
	struct fixture fixture;

	begin(&fixture, "comm,sym", "", true);
	expect(&fixture, "", "Overhead  Command / Symbol\n+   50.00%  boss<\n+   50.00%  worker\n");
	expect(&fixture, "\n", "boss<\n   +   40.00%  [.] parse\n   +   10.00%  [.] emit\n+");
	expect(&fixture, "L20\n", "[.] parse\n+   50.00%  worker");
	expect(&fixture, "Lnan\n", "'nan' is not a percentage");
	end(&fixture);
}

TEST(the_flame_graph_keeps_its_zoom_and_turns_over)
{
	struct fixture fixture;

	begin(&fixture, "sym", "", false);
	expect(&fixture, "g___\n", "│boss\n│main\n│parse<\n");
	add(&fixture, "boss", 3, "hash parse main", 40);
	browser_refresh(fixture.browser);
	expect(&fixture, "", "│parse<\n│hash\n");
	expect(&fixture, "v_", "35.71% (50 samples, self 0.00%)  scan");
	end(&fixture);
}

TEST(any_keys_at_any_size_draw_within_the_screen)
{
	static const char letters[] = "\n\n\t\033+-eECgg/\\nNLF0HVmatdkKUvhq?5sa";
	uint64_t seed = 1;

	for (int round = 0; round < 8; round++) {
		struct fixture fixture;

		begin(&fixture, "comm,dso,sym", round & 2 ? "flat" : "", round & 1);
		add(&fixture, "日本\033", 4, "名前 \xcc\x81 main", 30);
		for (int step = 0; step < 1500; step++) {
			uint64_t chance = next_random(&seed), pick = chance >> 32;

			browser_press(fixture.browser,
				      chance & 1 ? (uint32_t)letters[pick % (sizeof(letters) - 1)] :
						   PRESS_UP + (uint32_t)(pick % (PRESS_F1 - PRESS_UP)));
			if (chance % 97 == 0)
				ledger_decay(fixture.ledger, 1, 8);
			if (chance % 89 == 0)
				add(&fixture, "late", 5, "scan walk walk main", 7);
			if (chance % 13 == 0)
				browser_refresh(fixture.browser);
			fixture.screen.width = chance >> 8 & 63;
			fixture.screen.height = chance >> 16 & 15;
			if (chance % 3 == 0)
				continue;
			assert_null(strchr(press(&fixture, ""), '\033'));
			assert_int_equal(fixture.screen.lines.count,
					 fixture.screen.width ? fixture.screen.height : 0);
			VECTOR_FOR_EACH (line, &fixture.screen.lines)
				assert_true(line->count <= fixture.screen.width);
		}
		end(&fixture);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_count_columns_and_spell_out_controls),
		cmocka_unit_test(each_style_of_call_graph),
		cmocka_unit_test(the_cursor_and_open_trees_follow_their_rows),
		cmocka_unit_test(a_long_name_loses_its_brackets_only_on_the_screen),
		cmocka_unit_test(a_zoom_takes_all_the_threads_of_its_row),
		cmocka_unit_test(a_hierarchy_opens_level_by_level),
		cmocka_unit_test(the_flame_graph_keeps_its_zoom_and_turns_over),
		cmocka_unit_test(any_keys_at_any_size_draw_within_the_screen),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
