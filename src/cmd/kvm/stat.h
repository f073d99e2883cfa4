#pragma once

#include "analysis/kvm/exits.h"
#include "cmd/support/record_options.h"
#include "cmd/support/subcommand.h"

struct kvm_settings {
	struct reader_settings reader;
	const char *output;
	int host, guest; /* whether they were turned on or off */
	enum side side; /* what follows from that */

	struct exit_options exits;
	struct record_settings record; /* for `stat live` */
	double display_seconds;
};

extern const struct subcommand kvm_stat_subcommands[];

/* Takes a struct kvm_settings, and the words after "stat". */
MUST_USE struct error *kvm_stat_run(void *settings, struct invocation *invocation);
