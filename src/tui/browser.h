/*
 * The interactive browser of `report`, `annotate` and `top`. It knows no terminal: it takes keys and
 * draws screens (terminal.h connects the two), and shows the latest snapshot of a ledger that other
 * threads may still be filling. One thread calls all of this.
 */
#pragma once

#include "output/annotate/style.h"
#include "output/report/histogram_text.h"
#include "tui/screen.h"

/* The events of one table, as indexes in the profile. */
struct browser_table {
	const uint32_t *events;
	size_t count;
};

struct annotation_choices {
	struct listing_options listing;
	struct annotation_style style; /* its value, base and flags */
	bool shows_source;
	bool hides_arrows, shows_jump_counts, shows_line_numbers;
	bool shows_objdump_text, shows_all_offsets, shows_addresses;
};

/* Whatever these point to must outlive the browser. */
struct browser_options {
	struct ledger *ledger; /* it must keep addresses */
	const struct browser_table *tables;
	size_t table_count;
	struct histogram_options histogram;
	struct histogram_text_options text;
	struct annotation_choices annotation;
	const char *first_function; /* or NULL; it is annotated as soon as it has samples */

	/* What makes `brisk script` read the same file; NULL for a stream, which cannot be read again. */
	const struct string_list *script_command;
	bool is_live, can_switch_file;
};

/* Set by whoever runs the browser, and by the keys. */
struct browser_state {
	bool is_loading; /* of a live one: the recording still runs */
	double loaded_percent; /* negative if it is not known */
	uint64_t lost_samples;

	bool is_frozen, forgets_at_once; /* of a live one */
	bool has_ended;
	const char
		*next_file; /* or NULL; the user chose to go on with it. It lives as long as the browser. */
};

struct browser *browser_create(const struct browser_options *options);
void browser_destroy(struct browser *browser);

struct browser_state *browser_state(struct browser *browser);

/* Takes a new snapshot. The views keep their place. */
void browser_refresh(struct browser *browser);
/* The same with a profile of its ledger, which it takes over. */
void browser_show(struct browser *browser, struct profile *snapshot);
bool browser_has_samples(const struct browser *browser);

void browser_press(struct browser *browser, uint32_t key);

/* Replaces the screen's lines. */
void browser_draw(struct browser *browser, struct screen *screen);

/* Shows a message at the bottom until the next key, below any that is there. */
PRINTF_LIKE(2) void browser_say(struct browser *browser, const char *format, ...);
