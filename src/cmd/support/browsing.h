/* Runs the browser on the terminal, for `report`, `annotate` and `top`. */
#pragma once

#include "cmd/support/annotate_settings.h"
#include "cmd/support/histogram_plan.h"
#include "tui/browser.h"
#include "tui/terminal.h"

struct browsing {
	struct terminal *terminal; /* NULL if text is to be printed instead */
	char *next_file; /* or NULL; the recording that the user chose last */

	/* Optional. */
	const char *first_function;
	struct annotation_style annotation; /* its value and its flags for lines and paths */
	bool can_switch_file;

	/* For a live recording. */
	struct recorder *recorder;
	uint64_t refresh_nanoseconds;
	bool forgets_at_once;
};

/*
 * Decides between the browser and text, before any thread is started. `is_demanded` is --tui, which
 * makes it an error if there can be no browser. `command` is for tui.COMMAND in ~/.perfconfig.
 */
MUST_USE struct error *browsing_choose(struct browsing *browsing, struct invocation *invocation,
				       const char *command, bool is_demanded, bool wants_text,
				       enum choice colour);

/*
 * Shows a prepared reader's ledger until the user quits, and gives the terminal back. Unless it has been
 * counted, that happens meanwhile, and the ledger must be live. Returns ERROR_STOP if the user chose another file.
 */
MUST_USE struct error *browsing_run(struct browsing *browsing, struct reader *reader,
				    const struct reader_settings *settings, const struct histogram_plan *plan,
				    const struct annotate_settings *annotate, struct invocation *invocation);

void browsing_deinit(struct browsing *browsing);
#define AUTO_BROWSING CLEANUP(browsing_deinit) struct browsing
