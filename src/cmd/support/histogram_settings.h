/* The options of the commands that show histograms: report, top and their kin. */
#pragma once

#include "cmd/support/command.h"
#include "output/report/histogram_text.h"

enum choice { CHOICE_AUTOMATIC, CHOICE_NO, CHOICE_YES };

struct histogram_settings {
	const char *sort, *fields;
	const char *configured_sort; /* the default of `sort`, or NULL */
	bool shows_samples, shows_period, shows_cpu_modes, prefers_latency;
	struct number_ranges parallelisms;
	bool has_children, is_hierarchy, is_relative;
	enum choice groups, branches, colour, joins_unnamed;
	uint64_t ordering_event;
	bool is_memory_mode;
	uint64_t time_quantum;
	bool shows_nanoseconds, shows_full_paths, shows_raw_trace;

	const char *parent, *ignored_callees, *symbol_part;
	bool requires_parent, drops_unnamed;

	struct histogram_text_options text; /* with the call graph and the percent limit */
	bool wants_call_graph; /* -g named a style, so a recording without stacks is an error */
};

/* Each takes a struct histogram_settings. */
extern const struct option histogram_row_options[]; /* --sort, --fields, --children, --group, ... */
extern const struct option histogram_call_options[]; /* -g, -G, --parent, ... */
extern const struct option histogram_text_options[]; /* -t, -w, --stdio-color */

#define HISTOGRAM_GROUP(title, options, structure, field)                                 \
	{                                                                                 \
		title, options, OPTION_FIELD(structure, field, struct histogram_settings) \
	}
#define HISTOGRAM_GROUPS(structure, field)                                                \
	HISTOGRAM_GROUP("Rows and columns", histogram_row_options, structure, field),     \
		HISTOGRAM_GROUP("Call graphs", histogram_call_options, structure, field), \
		HISTOGRAM_GROUP("Text", histogram_text_options, structure, field)

/* `section` is the command's in ~/.perfconfig: "report" or "top". */
void histogram_settings_init(struct histogram_settings *settings, const struct config *config,
			     const char *section);
void histogram_settings_deinit(struct histogram_settings *settings);

/* Callbacks and defaults for commands that take only some of these options. */
MUST_USE struct error *parse_choice(void *choice, const char *value);
MUST_USE struct error *parse_percentage_mode(void *is_relative, const char *value);
MUST_USE struct error *parse_field_separator(void *separator, const char *value);
MUST_USE struct error *parse_colour_choice(void *choice, const char *value);
MUST_USE struct error *parse_branch_history(void *histogram_settings, const char *value);

/* A number from 0 to 100, with or without "%". */
MUST_USE bool text_to_percent(const char *text, double *out);

/* Gives the key's value, if it has one, to an option's callback. A bad value gives a note. */
void config_apply(const struct config *config, const char *key, option_callback *callback, void *field);

/* Whether text that goes to the sink is to have colours. */
bool colour_is_wanted(enum choice choice, const struct sink *sink);
