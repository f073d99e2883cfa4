/* What to record and how. docs/record.md describes each setting. */
#pragma once

#include "capture/target.h"
#include "events/event_list.h"
#include "perfdata/rank.h"
#include "perfdata/side.h"
#include "symbols/kernel/guest_files.h"

enum call_graph_mode {
	CALL_GRAPH_OFF,
	CALL_GRAPH_FRAME_POINTERS,
	CALL_GRAPH_DWARF, /* copies the stack into the file */
	CALL_GRAPH_LBR,
	CALL_GRAPH_UNWIND, /* copies the stack, unwinds it at once and stores the call chain */
};

struct call_graph {
	enum call_graph_mode mode;
	uint32_t stack_size; /* bytes to copy; 0 for the mode's default */
	uint16_t most_frames; /* 0 for the kernel's limit */
	bool is_deferred; /* the kernel walks the user's part once the thread returns there, if it can */
};

/* What was there before the recording began. */
enum { RUNNING_TASKS = 1, RUNNING_MAPPINGS = 2, RUNNING_CGROUPS = 4, RUNNING_ALL = 7 };

/* Whichever comes first starts a new file. */
struct output_switching {
	bool on_signal;
	uint64_t bytes, nanoseconds; /* or 0 */
	uint64_t most_files; /* or 0 */
};

#define FREQUENCY_MOST UINT64_MAX

/* Zeroed options record the default event at the default rate into perf.data. */
struct record_options {
	struct event_list events, counted_events;
	struct target_options target;
	const char *cgroups; /* one for each event, or one for all, between commas; or NULL */
	enum event_switch inherit;
	bool per_thread;

	uint64_t frequency, period; /* at most one is set */
	bool strict_frequency, no_samples;
	bool all_user, all_kernel, exclude_self;
	enum side side;
	struct guest_files guest;

	/* What a sample holds. */
	struct call_graph call_graph;
	bool user_chains_only, kernel_chains_only, no_python;
	uint64_t branch_filter; /* PERF_SAMPLE_BRANCH_ bits */
	uint64_t user_registers, interrupt_registers; /* PERF_REG_ bits */
	enum event_switch with_time, with_period;
	bool with_address, with_weight, with_cpu, with_raw, with_identifier, with_running_time;
	bool with_physical_address, with_data_page_size, with_code_page_size, with_transaction;
	bool with_data_source;

	/* What is recorded besides samples. */
	bool switch_events, namespaces, all_cgroups, thread_counts, off_cpu;
	uint64_t off_cpu_threshold; /* in nanoseconds: shorter waits with one stack share a sample */
	bool heap;
	uint64_t heap_interval; /* in bytes, or 0 for the default */
	bool no_bpf_events, no_totals;
	enum event_switch data_mappings;
	unsigned undescribed; /* RUNNING_ bits */
	bool no_build_ids, no_cache, all_build_ids;
	struct held_files *held; /* if not NULL, it gets the files in place of the cache */
	bool adds_jit_flags, copies_kernel;

	bool has_clock; /* otherwise CLOCK_MONOTONIC, which JIT dumps use */
	int clock_id;
	int delay_milliseconds; /* negative: until a control command */
	const char *control; /* or NULL */
	uint64_t buffer_bytes; /* for each ring; 0 to fit the samples */
	bool overwrite, no_buffering;
	int realtime_priority;
	unsigned threads; /* that empty the rings; 0 for as many as the load needs */
	bool command_avoids_terminal; /* a browser has it */

	/* For advice, where the command does not have record's options. */
	bool lacks_buffer_option;
	const char *rate_option; /* or NULL for -F and -c */

	const char *output; /* or NULL */
	int compression_level;
	uint64_t most_bytes; /* or 0 */
	struct output_switching switching;
	bool timestamp_filename;
	bool has_rank;
	struct rank rank;
};

/* Frees the two event lists. The target's lists belong to the option parser. */
void record_options_deinit(struct record_options *options);

/* Refuses settings that contradict each other. */
MUST_USE struct error *record_options_check(const struct record_options *options);

static inline uint64_t record_options_heap_interval(const struct record_options *options)
{
	return options->heap_interval ?: UINT64_C(256) * 1024;
}

static inline bool output_switching_is_on(const struct output_switching *switching)
{
	return switching->on_signal || switching->bytes || switching->nanoseconds;
}

/* "fp[,FRAMES][,defer]", "dwarf[,BYTES]", "unwind[,BYTES]", "lbr" or "no". */
MUST_USE struct error *call_graph_parse(const char *text, struct call_graph *out);
MUST_USE struct error *stack_size_check(uint64_t wanted, uint32_t *out);

/* A list such as "any_call,u", or "no". */
MUST_USE struct error *branch_filter_parse(const char *text, uint64_t *out);
