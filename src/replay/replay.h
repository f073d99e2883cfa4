/* The one pipeline that every reading command runs on. */
#pragma once

#include "replay/filter.h"
#include "replay/quality.h"
#include "replay/sample_gate.h"
#include "symbols/binary_store.h"

enum inline_mode {
	INLINE_DEFAULT, /* as in perf, on stacks that we unwind; and in JIT code */
	INLINE_UNWOUND, /* also on those that the recorder unwound */
	INLINE_ALWAYS,
	INLINE_NEVER,
};

struct stack_options {
	uint32_t most_frames;
	enum inline_mode inlines;
	bool places_calls; /* a caller's source is that of its call in every stack; perf's may be that of what follows */
};

struct replay_options {
	unsigned jobs; /* at least 1 */
	struct symbol_options symbols;
	struct stack_options stacks;
	const struct filter *filter; /* or NULL; applies to samples only */

	/* Called now and then from any one thread. `total` is 0 if it is not known. */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *progress_context;

	struct sample_gate gate; /* applies before the filter */
	bool keeps_file_order; /* as NEED_FILE_ORDER */
	bool stitches_branches; /* see stitcher.h */
};

struct replay_totals {
	uint64_t records[RECORD_TYPE_LIMIT]; /* by type */
	uint64_t samples; /* items made from samples, before filters */
	uint64_t lost_records, lost_samples; /* the sums in LOST and in LOST_SAMPLES records */
	uint64_t unknown_id_samples, late_records;
};

/* The recording, the notes and whatever the options point to must outlive the replay. */
struct replay *replay_create(struct recording *recording, const struct replay_options *options,
			     struct notes *notes);
void replay_destroy(struct replay *replay);

/* Runs once. If the recording is damaged, what precedes the damage is delivered first. */
MUST_USE struct error *replay_run(struct replay *replay, const struct consumer *consumer);

const struct replay_totals *replay_totals(const struct replay *replay);
const struct quality *replay_quality(const struct replay *replay);
struct binary_store *replay_binaries(const struct replay *replay);

struct recorded_system recorded_system_of(const struct recording *recording);
