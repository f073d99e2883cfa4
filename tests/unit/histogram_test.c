#include "analysis/histogram/call_graph.h"
#include "base/parallel.h"
#include "profile/ledger_store.h"
#include "stacks.h"
#include "unit.h"

struct view {
	struct layout layout;
	struct profile *snapshot;
	struct histogram *histogram;
};

static void view_open(struct view *view, struct ledger *ledger, struct histogram_zoom zoom,
		      enum call_order order)
{
	struct histogram_options options = { &view->layout, .zoom = zoom, .call_order = order,
					     .keeps_stacks = true };
	struct layout_request request = { .sort = "sym", .has_children = true };

	*view = (struct view){ .snapshot = ledger_profile(ledger) };
	assert_succeeds(layout_parse(&view->layout, &request, &options.context));
	view->histogram = histogram_create(view->snapshot, &(uint32_t){ 0 }, 1, &options);
}

static void view_close(struct view *view)
{
	histogram_destroy(view->histogram);
	profile_destroy(view->snapshot);
	layout_deinit(&view->layout);
}

static void assert_rows(struct ledger *ledger, struct histogram_zoom zoom, const char *expected)
{
	AUTO_BUFFER text = { 0 };
	struct view view;

	view_open(&view, ledger, zoom, CALLEE_FIRST);
	VECTOR_FOR_EACH (entry, &view.histogram->entries)
		buffer_printf(&text, "%s %d/%d,", (*entry)->cells[0].text, (int)(*entry)->counts->self.weight,
			      (int)(*entry)->counts->inclusive.weight);
	assert_string_equal(buffer_string(&text), expected);
	view_close(&view);
}

static struct ledger *live_ledger(void)
{
	struct ledger *ledger = ledger_create(&(struct ledger_options){ GRAIN_FUNCTION, .is_live = true });

	ledger_event(ledger, (struct profile_event){ "cycles", .has_stacks = true });
	return ledger;
}

TEST(stacks_can_be_zoomed_into)
{
	AUTO_LEDGER *ledger = live_ledger();

	add_stack(ledger, "app", 1, "copy@libc walk walk main", (struct tally){ 3, 30 }, 0);
	add_stack(ledger, "app", 2, "walk walk main", (struct tally){ 2, 20 }, 1);
	add_stack(ledger, "app", 2, "main", (struct tally){ 1, 10 }, 2);
	assert_rows(ledger, (struct histogram_zoom){ 0 }, "main 10/60,walk 20/50,copy 30/30,");
	assert_rows(ledger, (struct histogram_zoom){ .has_tid = true, .tid = 2 }, "main 10/30,walk 20/20,");
	assert_rows(ledger, (struct histogram_zoom){ .binary_name = "libc" }, "copy 30/30,");
	ledger_decay(ledger, 1, 2);
	assert_rows(ledger, (struct histogram_zoom){ .symbol_part = "al" }, "walk 10/25,");
}

enum { RANDOM_STACKS = 60, DEEPEST = 7 };

/* A stack is a letter for each function, the innermost first. */
struct random_profile {
	char stacks[RANDOM_STACKS][DEEPEST + 1];
	uint64_t weights[RANDOM_STACKS];
};

/* What a function's graph has of one stack, in the order of its nodes; or nothing. */
static void part_in_graph(const char *stack, char function, enum call_order order, char *out)
{
	const char *first = stack, *last = stack + strlen(stack) - 1;

	if (*stack != function && order == CALLER_FIRST)
		last = strrchr(stack, function);
	else if (*stack != function)
		first = strchr(stack, function);
	for (ptrdiff_t i = 0; first && last && i <= last - first; i++)
		*out++ = *(order == CALLER_FIRST ? last - i : first + i);
	*out = 0;
}

static void check_node(const struct random_profile *random, const struct histogram *histogram, char function,
		       const struct call_node *node, char *path)
{
	uint64_t total = 0, self = 0, below = 0, previous = UINT64_MAX;

	for (size_t i = 0; i < RANDOM_STACKS; i++) {
		char part[DEEPEST + 1];

		part_in_graph(random->stacks[i], function, histogram->options.call_order, part);
		total += *part && !strncmp(part, path, node->depth) ? random->weights[i] : 0;
		self += *part && strlen(part) == node->depth && !strncmp(part, path, node->depth) ?
				random->weights[i] :
				0;
	}
	assert_int_equal(node->total.weight, total);
	assert_int_equal(node->self.weight, self);
	CALL_NODE_FOR_EACH_CHILD (child, node) {
		assert_between(child->total.weight, 1, previous);
		below += previous = child->total.weight;
		path[node->depth] = *call_graph_place(histogram, child)->name;
		check_node(random, histogram, function, child, path);
	}
	assert_int_equal(self + below, total);
}

static void fill_at_random(struct random_profile *random, struct ledger *ledger, uint64_t seed)
{
	for (size_t i = 0; i < RANDOM_STACKS; i++) {
		AUTO_BUFFER words = { 0 };

		for (size_t depth = 0, count = 1 + (seed = hash_combine(seed, i + 1)) % DEEPEST;
		     depth < count; depth++) {
			random->stacks[i][depth] = "abcd"[(seed = hash_combine(seed, 1)) % 4];
			buffer_printf(&words, "%c ", random->stacks[i][depth]);
		}
		random->weights[i] = 1 + seed % 9;
		add_stack(ledger, "app", (int32_t)(i % 3), buffer_string(&words),
			  (struct tally){ 1, random->weights[i] }, i);
	}
}

TEST(call_graphs_agree_with_a_walk_of_every_stack)
{
	for (uint64_t seed = 0; seed < 100; seed++) {
		struct random_profile random = { 0 };
		AUTO_LEDGER *ledger = live_ledger();
		char path[DEEPEST + 1] = { 0 };
		struct view view;

		fill_at_random(&random, ledger, seed);
		view_open(&view, ledger, (struct histogram_zoom){ 0 },
			  seed % 2 ? CALLER_FIRST : CALLEE_FIRST);
		struct call_graph_builder *builder = call_graph_builder_create(
			view.histogram, &(struct call_graph_options){ CALL_GRAPH_TREE });

		assert_int_equal(view.histogram->entries.count, 4);
		VECTOR_FOR_EACH (entry, &view.histogram->entries) {
			const struct call_node *root = call_graph_build(builder, *entry);

			assert_int_equal(root->total.weight, (*entry)->counts->inclusive.weight);
			check_node(&random, view.histogram, *(*entry)->cells[0].text, root, path);
		}
		call_graph_builder_destroy(builder);
		view_close(&view);
	}
}

enum { BATCH = 500, ROUNDS = 30 };

static void add_new_functions(struct ledger *ledger, size_t round)
{
	for (size_t i = 0; i < BATCH; i++) {
		AUTO_FREE char *stack = format_string("f%zu main", round * BATCH + i);

		add_stack(ledger, "app", 1, stack, (struct tally){ 1, 4 }, i);
	}
}

TEST(decay_keeps_memory_flat_and_loses_nothing_that_a_writer_adds_late)
{
	AUTO_LEDGER *ledger = live_ledger();
	struct view early;

	add_new_functions(ledger, 0);
	view_open(&early, ledger, (struct histogram_zoom){ 0 }, CALLER_FIRST);
	for (size_t round = 1; round < ROUNDS; round++) {
		AUTO_LEDGER_WRITER writer;

		add_new_functions(ledger, round);
		ledger_writer_init(&writer, ledger);
		for (int i = 0; i < 5; i++)
			ledger_decay(ledger, 1, 2);
		assert_true(ledger_writer_is_stale(&writer));
		struct profile_row key = {
			ledger_frame(&writer, (struct profile_frame){ ledger_string(&writer, "late") }),
			.thread = ledger_thread(&writer, (struct profile_thread){ 0 })
		};

		ledger_add(&writer, key, (struct tally){ 1, 4 }, 0);
		assert_rows(ledger, (struct histogram_zoom){ .symbol_part = "late" }, "late 4/4,");
		assert_between(ledger->retired.count, 1, 2);
		assert_between(ledger->store->frames.count, 1, 3 * BATCH);
	}
	assert_int_equal(early.histogram->entries.count, BATCH + 1);
	assert_string_equal(early.snapshot->rows.items[0]->place->name, "f0");
	view_close(&early);
}

static void write_or_watch(void *ledger, size_t role)
{
	for (size_t round = 0; round < 4; round++) {
		struct view view;

		if (role) {
			add_new_functions(ledger, round);
			continue;
		}
		view_open(&view, ledger, (struct histogram_zoom){ 0 }, CALLER_FIRST);
		view_close(&view);
	}
}

TEST(threads_that_add_the_same_stacks_share_their_rows)
{
	AUTO_LEDGER *ledger = live_ledger();

	parallel_for(4, 4, write_or_watch, ledger);
	AUTO_PROFILE *profile = ledger_profile(ledger);

	assert_int_equal(profile->rows.count, 4 * BATCH);
	assert_int_equal(profile->frames.count, 4 * BATCH + 1);
	VECTOR_FOR_EACH (row, &profile->rows)
		assert_int_equal((*row)->tally.samples, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stacks_can_be_zoomed_into),
		cmocka_unit_test(call_graphs_agree_with_a_walk_of_every_stack),
		cmocka_unit_test(decay_keeps_memory_flat_and_loses_nothing_that_a_writer_adds_late),
		cmocka_unit_test(threads_that_add_the_same_stacks_share_their_rows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
