/* What a command plugs into the pipeline. docs/architecture.md shows the stages. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "perfdata/sample.h"
#include "replay/frame.h"
#include "replay/thread_view.h"

struct entry;
struct resolver;

/*
 * A sample, or another record that the consumer asked for. A sample that reads its group's counters
 * is one item for each member that counted something, with the increase as its period.
 */
struct item {
	const struct record *record;
	const struct event *event; /* NULL for a tool record */
	const struct thread_view *thread; /* after the record took effect; NULL for a tool record */
	uint64_t number; /* counts items in order, before filters: use it to break ties */
	uint64_t file_offset; /* of the record, or of the compressed piece that ends it */
	uint32_t parallelism; /* the threads that were on a CPU, if switches were recorded; at least 1 */
	bool is_filtered; /* so only a consumer with NEED_UNFILTERED gets it, and it has no stack */
	struct sample sample; /* for another kernel record, its trailing ids */
	struct frame *location; /* the sample's ip, with NEED_LOCATION */
	/* With NEED_STACK: the call stack, or the location alone if the event recorded none. */
	struct stack *stack;
	/* The rest is for `work` only. */
	struct resolver *resolver; /* for further addresses: see resolver.h */
	struct arena *cache_arena; /* lives as long as this item's frames */
	void *sum; /* see add_repeats */
};

/* Samples that were like an earlier one. */
struct repeats {
	uint64_t samples;
	unsigned __int128 periods __attribute__((aligned(8), packed)),
		squares __attribute__((aligned(8), packed));
};

static inline bool item_is_sample(const struct item *item)
{
	return item->record->type == PERF_RECORD_SAMPLE;
}

enum consumer_need {
	NEED_LOCATION = 1 << 0,
	NEED_STACK = 1 << 1,
	NEED_SYMBOLS = 1 << 2, /* without it, frames have binaries but no symbol or name */
	/* `commit` runs on the thread that called replay_run, as interpreters need. */
	NEED_CALLING_THREAD = 1 << 3,
	NEED_FILE_ORDER = 1 << 4, /* records come as they are stored, not by time */
	NEED_UNFILTERED = 1 << 5, /* also the samples that the filter leaves out */
};

/*
 * Processes that map the same file can share its frames, whose `address` and `mapping` are then those of any one of
 * them. A build or a script runs thousands of processes, and each would otherwise resolve everything anew.
 */
enum frame_sharing {
	SHARES_NO_FRAMES = 0,
	SHARES_NAMED_FRAMES = 1 << 0,
	SHARES_UNNAMED_FRAMES = 1 << 1,
	SHARES_ALL_FRAMES = SHARES_NAMED_FRAMES | SHARES_UNNAMED_FRAMES,
	/*
	 * One frame may also stand for all of a named function, with the offset of any address in it. There are ten times
	 * fewer of those. The caller of code without a name in another binary stays exact.
	 */
	SHARES_FUNCTIONS = 1 << 2,
};

/*
 * Every function is optional. An error ends the run; ERROR_STOP ends it early without fault.
 *
 * Consumers that are linked by `next` share one pass. Each gets the records that it asks for, and has its own
 * workers' state and its own output. Only one of them may use memos, and the first chooses the events.
 */
struct consumer {
	void *context;
	unsigned needs;
	unsigned sharing; /* what it allows */
	bool record_types[RECORD_TYPE_LIMIT]; /* what to deliver besides samples */
	const bool *unwanted_events; /* by index: their samples are only counted. Or NULL. */

	/* Makes one thread's private state. Called before the threads start. */
	void *(*worker_create)(void *context);

	/*
	 * Parallel, and in order within one worker. `worker` is the context if there is no
	 * worker_create. `output` belongs to the batch, and starts empty.
	 */
	struct error *(*work)(void *worker, struct item *item, struct buffer *output);
	void (*end_batch)(void *worker);

	/*
	 * Does for a whole batch what `work` does, from records that are not decoded (see sequencer.h). It is called
	 * instead where no item is needed: by no filter, no `needs`, no `commit` and no other consumer.
	 */
	struct error *(*work_on_entries)(void *worker, const struct entry *entries, size_t count,
					 struct buffer *output);

	/*
	 * For a consumer that only adds up periods. Its `work` sets the item's `sum`, or leaves NULL there to drop the
	 * sample. It may then be spared later samples with the same thread, event, address and stack. Those come here
	 * together, at some time before `worker_finish`.
	 */
	void (*add_repeats)(void *worker, void *sum, const struct repeats *repeats);

	/* Serial and in order: each item of a batch, and then the batch's output. */
	struct error *(*commit)(void *context, struct item *item, struct buffer *output);
	struct error *(*commit_output)(void *context, struct buffer *output);

	/* Merges and frees a worker's state. Called after the threads end, also after an error. */
	void (*worker_finish)(void *context, void *worker);

	const struct consumer *next; /* or NULL */
};
