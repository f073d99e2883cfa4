/* --dlfilter: a shared object that sees each sample in order, and says whether to keep it. */
#pragma once

#include "replay/replay.h"

struct dlfilter;

/* Loads the filter and calls its `start`. The arguments must outlive it. Sets `out` also on error. */
MUST_USE struct error *dlfilter_open(const char *name, const struct string_list *arguments,
				     struct dlfilter **out);

/*
 * Returns a consumer that passes on to `inner` what the filter keeps. Changes the options: a filter
 * is not thread-safe, and sees the samples that other filters drop. If `inner` makes text, what the
 * filter prints takes its place in that text.
 */
const struct consumer *dlfilter_wrap(struct dlfilter *filter, const struct consumer *inner, bool makes_text,
				     struct replay_options *options);

/* Calls `stop`, and destroys the filter, which may be NULL. */
MUST_USE struct error *dlfilter_close(struct dlfilter *filter);

/* Lists those in the current folder and those installed with brisk. */
MUST_USE struct error *dlfilters_describe(struct buffer *out, bool at_length);
