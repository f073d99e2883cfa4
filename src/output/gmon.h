/* gprof's gmon.out: a histogram of one binary's addresses, and the calls between its functions. */
#pragma once

#include "analysis/oprofile/symbol_order.h"
#include "base/sink.h"

/* A gmon.out has neither applications, threads nor CPUs. */
void gmon_choose_merging(struct selection_options *options);

/*
 * Writes the first column's samples of one image: the one that `patterns` match, or without any the
 * hottest program. Functions below `threshold` percent are left out. Calls need a ledger with stacks.
 */
MUST_USE struct error *gmon_write(struct sink *sink, const struct profile_selection *selection,
				  const struct string_list *patterns, double threshold, struct notes *notes);
