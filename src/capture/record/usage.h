/*
 * Finds out which mapped files the addresses in samples and stacks fall in. It follows only files that
 * are not known to be used yet, and needs no order among the records of different rings.
 */
#pragma once

#include "perfdata/sample.h"
#include "perfdata/side_band.h"

struct followed_file {
	unsigned mappings; /* in processes that still run */
	bool is_used;
};

struct followed_range {
	uint64_t start, end;
	struct followed_file *file;
	bool is_code;
	uint64_t reach; /* private: the furthest end of this one and those before it */
};

struct usage_listener {
	void *context;
	void (*used)(void *context, int32_t pid, const struct followed_range *range); /* once for a file */
	void (*unmapped)(void *context, struct followed_file *file); /* from the last process, and unused */
};

struct usage *usage_create(struct usage_listener listener);
void usage_destroy(struct usage *usage);

void usage_note_mapping(struct usage *usage, int32_t pid, struct followed_range range);
void usage_note_fork(struct usage *usage, const struct task_record *task);
void usage_note_exit(struct usage *usage, const struct task_record *task);
void usage_note_sample(struct usage *usage, const struct event *event, const struct record *record);

/* Call it whenever all rings have been read. It tells of the samples that came before the last call. */
void usage_settle(struct usage *usage);
