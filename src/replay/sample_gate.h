/* --switch-on and --switch-off: samples count only from one of the first event until one of the second. */
#pragma once

#include "perfdata/event_lookup.h"

/* A zeroed one lets all through. */
struct gate_options {
	const char *opener, *closer; /* the names of events, or NULL */
	bool shows_both; /* their own samples count too */
};

struct sample_gate {
	const struct event *opener, *closer;
	bool shows_both, is_closed;
};

MUST_USE struct error *sample_gate_init(struct sample_gate *gate, const struct gate_options *options,
					const struct recording *recording);

static inline bool sample_gate_is_used(const struct sample_gate *gate)
{
	return gate->opener || gate->closer;
}

/* Must see every sample, in order. */
static inline bool sample_gate_passes(struct sample_gate *gate, const struct event *event)
{
	if (LIKELY(event != (gate->is_closed ? gate->opener : gate->closer)))
		return !gate->is_closed;
	gate->is_closed = !gate->is_closed;
	return gate->shows_both;
}
