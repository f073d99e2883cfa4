/* The sums of one thread's system calls. */
#pragma once

#include "analysis/spread.h"
#include "analysis/syscalls/call.h"

struct error_count {
	int code;
	uint64_t count;
};

struct call_sum {
	const struct syscall *syscall;
	uint64_t calls, failures;
	struct spread durations; /* of the calls that have one */
	VECTOR(struct error_count) errors; /* in rising order of code */
};

/* A zeroed tally is empty. */
struct call_tally {
	VECTOR(struct call_sum *) sums;
	struct hash_table sums_by_call;
};

/* For a call that has returned. */
void call_tally_add(struct call_tally *tally, const struct call *call);
/* Puts the longest total first. */
void call_tally_sort(struct call_tally *tally);
void call_tally_deinit(struct call_tally *tally);
