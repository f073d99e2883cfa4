#include "cmd/support/browsing.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "capture/record/recorder.h"
#include "cmd/support/feed.h"
#include "cmd/support/subcommand.h"

#define FIRST_PAUSE (40 * NANOSECONDS_PER_MILLISECOND)
#define LOADING_PAUSE (200 * NANOSECONDS_PER_MILLISECOND)

/* While a file loads, the pause after a refresh is at least this many times what that took. */
enum { PAUSE_FACTOR = 8 };

struct session {
	struct browsing *browsing;
	struct invocation *invocation;
	struct ledger *ledger;
	struct browser *browser;
	struct browser_state *state;
	struct feed feed; /* runs while the state says so */
	bool reads_pipe; /* from another program */
	uint64_t next_refresh;
	struct string_list notes; /* shown so far */
	struct error *damage;
};

struct error *browsing_choose(struct browsing *browsing, struct invocation *invocation, const char *command,
			      bool is_demanded, bool wants_text, enum choice colour)
{
	AUTO_FREE char *key = format_string("tui.%s", command);

	if (is_demanded && wants_text)
		return error_usage("--tui goes with no option that asks for text, such as --stdio");
	if (!is_demanded &&
	    (wants_text || !isatty(STDOUT_FILENO) || !config_flag(invocation->config, key, true)))
		return NULL;
	struct error *error = terminal_create(colour_is_wanted(colour, &(struct sink){ .is_terminal = true }),
					      &browsing->terminal);

	if (is_demanded)
		return error_prefix(error, "--tui");
	notes_add_error(invocation->notes, error_prefix(error, "printing text, for there can be no browser"));
	return NULL;
}

void browsing_deinit(struct browsing *browsing)
{
	terminal_destroy(browsing->terminal);
	free(browsing->next_file);
}

static void show_notes(struct session *session)
{
	for (const char *note; (note = notes_take(session->invocation->notes));) {
		browser_say(session->browser, "%s", note);
		string_list_add(&session->notes, note);
	}
}

static void refresh(struct session *session)
{
	uint64_t interval = session->browsing->refresh_nanoseconds,
		 start = clock_nanoseconds(CLOCK_MONOTONIC);

	session->state->loaded_percent = session->feed.percent;
	session->state->lost_samples = session->feed.lost_samples;
	if (!session->state->is_frozen && interval)
		browser_show(session->browser,
			     feed_take_and_fade(session->ledger, session->state->forgets_at_once));
	else if (!session->state->is_frozen)
		browser_refresh(session->browser);
	bool is_empty = !browser_has_samples(session->browser);

	if (interval && session->state->is_frozen)
		feed_fade(session->ledger, session->state->forgets_at_once);
	uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);

	if (!interval)
		interval = is_empty ? FIRST_PAUSE : MAXIMUM(LOADING_PAUSE, PAUSE_FACTOR * (now - start));
	else if (is_empty)
		interval = MINIMUM(interval, LOADING_PAUSE);
	session->next_refresh = now + interval;
}

static void finish_loading(struct session *session)
{
	session->damage = feed_finish(&session->feed);
	session->state->is_loading = false;
	if (!session->state->is_frozen)
		browser_refresh(session->browser);
	/* The recorder may have failed, and says so only once the browser has gone. */
	if (session->browsing->recorder && !replay_totals(session->feed.reader->replay)->samples) {
		notes_add(session->invocation->notes, "the recording ended before its first sample");
		session->state->has_ended = true;
	} else if (session->damage) {
		browser_say(session->browser, "%s", session->damage->message);
	} else if (!browser_has_samples(session->browser)) {
		browser_say(session->browser,
			    "There are no samples; record for longer, or look at the filters");
	}
}

static int milliseconds_to_refresh(const struct session *session)
{
	uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
	uint64_t left = session->next_refresh - MINIMUM(session->next_refresh, now);

	return (int)MINIMUM(ALIGN_UP(left, NANOSECONDS_PER_MILLISECOND) / NANOSECONDS_PER_MILLISECOND,
			    (uint64_t)INT_MAX);
}

/* Returns the number of the signal that ended it, or 0. */
static int interact(struct session *session)
{
	struct terminal *terminal = session->browsing->terminal;
	struct browser_state *state = session->state;
	CLEANUP(screen_clear) struct screen screen = { 0 };

	while (!state->has_ended) {
		show_notes(session);
		terminal_measure(terminal, &screen);
		browser_draw(session->browser, &screen);
		terminal_show(terminal, &screen);
		int ending = state->is_loading ? terminal_wait(terminal, session->feed.ended,
							       milliseconds_to_refresh(session)) :
						 terminal_wait(terminal, -1, -1);

		/* In `record -o - | report`, the first Ctrl-C is meant for the recorder. */
		if (ending == SIGINT && state->is_loading && session->reads_pipe && !interrupt_is_requested())
			interrupt_request();
		else if (ending)
			return ending;
		if (state->is_loading && feed_wait(&session->feed, 0))
			finish_loading(session);
		else if (state->is_loading && !milliseconds_to_refresh(session))
			refresh(session);
		for (uint32_t key; !state->has_ended && (key = terminal_take_key(terminal));)
			browser_press(session->browser, key);
	}
	return 0;
}

static void add_script_command(struct string_list *words, const struct reader_settings *settings,
			       const struct invocation *invocation)
{
	words_add_option(words, "--buildid-dir", invocation->cache_folder);
	string_list_add(words, "script");
	words_add_input_options(words, settings);
	words_add_option(words, "--symfs", settings->symbols.symfs);
	words_add_option(words, "--vmlinux", settings->symbols.vmlinux);
	words_add_option(words, "--kallsyms", settings->symbols.kallsyms);
	words_add_option(words, "--time", settings->times);
	if (!settings->symbols.demangle)
		string_list_add(words, "--no-demangle");
}

/* The reader may be waiting for a pipe, which has to give way first. */
static void abandon_loading(struct session *session)
{
	if (session->browsing->recorder)
		recorder_stop(session->browsing->recorder);
	else if (session->reads_pipe)
		interrupt_request();
	error_discard(feed_finish(&session->feed));
}

static struct error *run_session(struct session *session, struct reader *reader)
{
	struct browsing *browsing = session->browsing;

	if (!reader->recording) {
		session->damage = reader_count(reader, NULL);
	} else if (!reader->replay) {
		session->reads_pipe = !browsing->recorder && !reader->recording->modified_seconds;
		if (session->reads_pipe)
			interrupt_catch();
		TRY(feed_start(&session->feed, reader));
		session->state->is_loading = true;
		session->state->loaded_percent = -1;
		session->next_refresh = clock_nanoseconds(CLOCK_MONOTONIC) + FIRST_PAUSE;
	}
	struct error *error = terminal_enter(browsing->terminal);
	int ending = error ? 0 : interact(session);

	terminal_leave(browsing->terminal);
	if (session->state->is_loading)
		abandon_loading(session);
	if (ending && ending != SIGINT)
		session->invocation->exit_status = 128 + ending;
	VECTOR_FOR_EACH (note, &session->notes)
		print_message("%s", *note);
	string_list_deinit(&session->notes);
	if (!session->state->next_file)
		return error_first(error, session->damage);
	error_discard(session->damage);
	free(browsing->next_file);
	browsing->next_file = copy_string(session->state->next_file);
	return error_stop();
}

struct error *browsing_run(struct browsing *browsing, struct reader *reader,
			   const struct reader_settings *settings, const struct histogram_plan *plan,
			   const struct annotate_settings *annotate, struct invocation *invocation)
{
	bool is_file = !browsing->recorder && !text_equal(reader_input_path(settings), "-") &&
		       (!reader->recording || reader->recording->modified_seconds);
	AUTO_FREE struct browser_table *tables = NEW_ARRAY(struct browser_table, plan->tables.count);
	AUTO_STRING_LIST script_command = { 0 };
	struct browser_options options = {
		.ledger = reader->ledger,
		.tables = tables,
		.table_count = plan->tables.count,
		.histogram = plan->histogram,
		.text = plan->text,
		.annotation = { annotate->listing, browsing->annotation, annotate->shows_source },
		.first_function = browsing->first_function,
		.script_command = is_file && reader->recording ? &script_command : NULL,
		.is_live = browsing->recorder,
		.can_switch_file = browsing->can_switch_file && is_file,
	};
	struct session session = { browsing, invocation, reader->ledger };

	for (size_t i = 0; i < plan->tables.count; i++)
		tables[i] =
			(struct browser_table){ plan->tables.items[i].items, plan->tables.items[i].count };
	add_script_command(&script_command, settings, invocation);
	options.annotation.listing.keeps_mangled_names = !settings->symbols.demangle;
	options.annotation.style.base = annotate->base;
	options.annotation.style.shows_bytes = annotate->shows_bytes;
	session.browser = browser_create(&options);
	session.state = browser_state(session.browser);
	session.state->forgets_at_once = browsing->forgets_at_once;
	struct error *error = run_session(&session, reader);

	browser_destroy(session.browser);
	return error;
}
