/* The handlers for records other than samples: context switches, throttling, counts and trace errors. */
#pragma once

#include "perfdata/counts/stat_reader.h"
#include "replay/consumer.h"
#include "scripting/plugin.h"

/* A function of a running script can be called through this. */
struct callee {
	const struct script_language *language;
	void *interpreter;
};

#define CALL_SCRIPT(callee, name, ...)                                                                     \
	({                                                                                                 \
		const struct script_value called_with[] = { __VA_ARGS__ };                                 \
		(callee)->language->call((callee)->interpreter, name, called_with, COUNT_OF(called_with)); \
	})

/* Set the first two members, and zero the rest. */
struct hooks {
	const struct callee *callee;
	const struct recording *recording;
	struct string_list stat_handlers; /* by event */
	struct stat_reader counts;
};

/* Whether a function of that name is one of these handlers. */
bool hooks_know(const char *name);

/* Asks for the records that the script's functions handle. Returns whether there are any. */
bool hooks_choose(struct hooks *hooks, const struct string_list *functions, struct consumer *consumer);

MUST_USE struct error *hooks_call(struct hooks *hooks, const struct item *item);
void hooks_deinit(struct hooks *hooks);
