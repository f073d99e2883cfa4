/* Writes the samples of --off-cpu, and with --off-cpu-thresh adds up the short ones. */
#pragma once

#include "capture/record/plan.h"
#include "perfdata/off_cpu.h"

/* Set the first two, and leave the rest zero. */
struct stretches {
	const struct plan *plan;
	struct buffer *out;

	struct hash_table sums;
	size_t summed_bytes;
	struct buffer scratch;
};

struct stretch {
	enum stretch_kind kind;
	int32_t pid, tid;
	uint32_t cpu;
	uint64_t end, length;
	struct wait_detail detail;
	/* Its stack is that of the sample, in the layout of the waits, or else the chain. Both may be empty. */
	const struct buffer *sample;
	struct span chain;
};

void stretches_add(struct stretches *stretches, const struct stretch *stretch);

/* Writes the sums, at that time. */
void stretches_flush(struct stretches *stretches, uint64_t time);
void stretches_deinit(struct stretches *stretches);

/* Appends a sample with the fields that those events may have. */
void stretch_put_sample(struct buffer *out, const struct event *event, const struct sample *sample);
