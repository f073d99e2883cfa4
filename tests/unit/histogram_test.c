#include "analysis/histogram/call_tree.h"
#include "analysis/histogram/ledger_store.h"
#include "base/parallel.h"
#include "unit.h"

struct view {
	struct layout layout;
	struct ledger_snapshot *snapshot;
	struct histogram *histogram;
};

static void view_open(struct view *view, struct ledger *ledger, struct histogram_zoom zoom)
{
	struct histogram_options options = { &view->layout, .zoom = zoom, .keeps_stacks = true };
	struct layout_request request = { .sort = "sym", .has_children = true };

	*view = (struct view){ .snapshot = ledger_snapshot_create(ledger) };
	assert_succeeds(layout_parse(&view->layout, &request, &options.context));
	view->histogram = histogram_create(view->snapshot, &(uint32_t){ 0 }, 1, &options);
}

static void view_close(struct view *view)
{
	histogram_destroy(view->histogram);
	ledger_snapshot_destroy(view->snapshot);
	layout_deinit(&view->layout);
}

static void assert_rows(struct ledger *ledger, struct histogram_zoom zoom, const char *expected)
{
	AUTO_BUFFER text = { 0 };
	struct view view;

	view_open(&view, ledger, zoom);
	VECTOR_FOR_EACH (entry, &view.histogram->entries)
		buffer_printf(&text, "%s %d/%d,", (*entry)->cells[0].text, (int)(*entry)->counts->period,
			      (int)(*entry)->counts->inclusive_period);
	assert_string_equal(buffer_string(&text), expected);
	view_close(&view);
}

TEST(named_stacks_can_be_zoomed_into)
{
	const struct named_frame frames[] = {
		{ "libc", "copy" }, { "app", "walk" }, { "app", "walk" }, { "app", "main" }
	};
	struct ledger *ledger = ledger_create(&(struct ledger_options){ .keeps_stacks = true });

	ledger_add_named(ledger, &(struct named_stack){ 0, "app", 1, 1, frames, 4, 3, 30 });
	ledger_add_named(ledger, &(struct named_stack){ 0, "app", 1, 2, frames + 1, 3, 2, 20 });
	ledger_add_named(ledger, &(struct named_stack){ 0, "app", 1, 2, frames + 3, 1, 1, 10 });
	assert_rows(ledger, (struct histogram_zoom){ 0 }, "main 10/60,walk 20/50,copy 30/30,");
	assert_rows(ledger, (struct histogram_zoom){ .has_tid = true, .tid = 2 }, "main 10/30,walk 20/20,");
	assert_rows(ledger, (struct histogram_zoom){ .binary_name = "libc" }, "copy 30/30,");
	ledger_decay(ledger, 1, 2);
	assert_rows(ledger, (struct histogram_zoom){ .symbol_part = "al" }, "walk 10/25,");
	ledger_destroy(ledger);
}

enum { BATCH = 500, ROUNDS = 60 };

/* Stands in for the pipeline: each batch has samples of period 4 at addresses never seen before. */
struct feed {
	struct ledger *ledger;
	struct consumer consumer;
	void *worker;
	struct arena arena;
	struct buffer output;
	struct frame lasting; /* sampled in every batch, so its memo outlives stores */
	uint64_t next_address;
};

static void feed_open(struct feed *feed)
{
	*feed = (struct feed){ ledger_create(&(struct ledger_options){ 0 }), .lasting.name = "lasting" };
	feed->consumer = ledger_consumer(feed->ledger);
	feed->worker = feed->consumer.worker_create(feed->ledger);
}

static void feed_close(struct feed *feed)
{
	feed->consumer.worker_finish(feed->ledger, feed->worker);
	ledger_destroy(feed->ledger);
	arena_deinit(&feed->arena);
	buffer_deinit(&feed->output);
}

static void feed_work(struct feed *feed)
{
	struct record record = { .type = PERF_RECORD_SAMPLE };
	struct thread_view thread = { .comm = "app", .process_comm = "app" };
	static const struct event event = { 0 };

	for (int i = 0; i < BATCH; i++) {
		struct frame frame = { .address = ++feed->next_address, .offset = feed->next_address };
		struct item item = { &record,
				     &event,
				     &thread,
				     .sample.period = 4,
				     .location = i ? &frame : &feed->lasting,
				     .cache_arena = &feed->arena };

		assert_succeeds(feed->consumer.work(feed->worker, &item, &feed->output));
	}
}

static void feed_commit(struct feed *feed)
{
	assert_succeeds(feed->consumer.commit_output(feed->ledger, &feed->output));
	feed->output.size = 0;
}

TEST(decay_keeps_memory_flat_and_loses_no_batch_in_flight)
{
	struct feed feed;
	struct view early;

	feed_open(&feed);
	feed_work(&feed);
	feed_commit(&feed);
	view_open(&early, feed.ledger, (struct histogram_zoom){ 0 });
	for (int round = 0; round < ROUNDS; round++) {
		feed_work(&feed);
		for (int i = 0; i < 20; i++)
			ledger_decay(feed.ledger, 1, 2);
		feed_commit(&feed);
		assert_rows(feed.ledger, (struct histogram_zoom){ .symbol_part = "last" }, "lasting 4/4,");
		assert_in_range(feed.ledger->stores.count, 1, 3);
		assert_in_range(VECTOR_LAST(&feed.ledger->stores)->rows.count, BATCH, 5 * BATCH);
	}
	assert_int_equal(early.histogram->entries.count, BATCH);
	assert_string_equal(early.snapshot->rows.items[0].row->place->name, "lasting");
	view_close(&early);
	feed_close(&feed);
}

static void feed_or_watch(void *context, size_t role)
{
	struct feed *feed = context;

	for (int round = 0; round < ROUNDS / 3; round++) {
		struct view view;

		if (role == 0) {
			feed_work(feed);
			feed_commit(feed);
			continue;
		}
		view_open(&view, feed->ledger, (struct histogram_zoom){ 0 });
		assert_int_equal(histogram_total(view.histogram, 0)->samples % BATCH, 0);
		view_close(&view);
	}
}

TEST(a_snapshot_holds_whole_batches)
{
	struct feed feed;

	feed_open(&feed);
	parallel_for(2, 2, feed_or_watch, &feed);
	assert_rows(feed.ledger, (struct histogram_zoom){ .symbol_part = "last" }, "lasting 80/80,");
	feed_close(&feed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(named_stacks_can_be_zoomed_into),
		cmocka_unit_test(decay_keeps_memory_flat_and_loses_no_batch_in_flight),
		cmocka_unit_test(a_snapshot_holds_whole_batches),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
