/*
 * A fuzz target gives arbitrary bytes to one of our parsers. It runs in a folder that fuzz/world.py
 * has filled, and changes nothing outside it.
 */
#pragma once

#include "base/bytes.h"
#include "base/text.h"

struct fuzz_target {
	const char *name;
	void (*call)(struct span input); /* a parser that is called directly, or NULL */

	/* Otherwise the input becomes a file, and its last byte chooses the command line that reads it. */
	struct string_list lines; /* of targets/NAME: the file's path, then the command lines */
	int nowhere; /* /dev/null */
};

/* Confines the process to the current folder. Ends it with a message if there is no such target. */
void fuzz_target_init(struct fuzz_target *target, const char *name);
void fuzz_target_deinit(struct fuzz_target *target);

void fuzz_target_run(const struct fuzz_target *target, struct span input);

/* The direct targets. */
void fuzz_tracepoint(struct span input);
void fuzz_event(struct span input);
void fuzz_metric(struct span input);
void fuzz_probe(struct span input);
void fuzz_unwind(struct span input);
void fuzz_go(struct span input);
void fuzz_python(struct span input);
void fuzz_schedstat(struct span input);
void fuzz_heap(struct span input);
