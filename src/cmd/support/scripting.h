/* The part of `script` that runs other people's code: -s, -g, -l, --dlfilter, and scripts by name. */
#pragma once

#include "cmd/support/reader.h"

struct scripting_settings {
	const char *script, *starter_language, *filter;
	struct string_list filter_arguments;
	bool lists_scripts, lists_filters, is_verbose, records_all_cpus;
	bool hides_stacks; /* from a script */
};

/* Takes a struct scripting_settings. */
extern const struct option scripting_options[];

/* Whether the command line asks for something other than the samples as text. */
bool scripting_is_wanted(const struct scripting_settings *settings, const struct invocation *invocation);

MUST_USE struct error *scripting_run(const struct scripting_settings *settings, struct reader_settings *input,
				     struct invocation *invocation);

/* reader_run for a consumer that makes text, through the --dlfilter if there is one. */
MUST_USE struct error *scripting_filter_text(const struct scripting_settings *settings, struct reader *reader,
					     const struct consumer *consumer);
