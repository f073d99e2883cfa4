#include "capture/record/options.h"

#include <inttypes.h>

#include "perfdata/write/compressor.h"

enum { MOST_STACK_BYTES = 65528, MOST_PRIORITY = 99 };

static const char *const call_graph_names[] = {
	[CALL_GRAPH_OFF] = "no",  [CALL_GRAPH_FRAME_POINTERS] = "fp", [CALL_GRAPH_DWARF] = "dwarf",
	[CALL_GRAPH_LBR] = "lbr", [CALL_GRAPH_UNWIND] = "unwind",
};

/* By their bit in branch_sample_type. */
static const char *const branch_filter_names[] = {
	"u",	    "k",	 "hv",	      "any",	  "any_call", "any_ret", "ind_call",
	"abort_tx", "in_tx",	 "no_tx",     "cond",	  "stack",    "ind_jmp", "call",
	"no_flags", "no_cycles", "save_type", "hw_index", "priv",
};

void record_options_deinit(struct record_options *options)
{
	event_list_deinit(&options->events);
	event_list_deinit(&options->counted_events);
}

struct error *record_options_check(const struct record_options *options)
{
	bool is_piped = options->output && text_equal(options->output, "-");
	bool switches = output_switching_is_on(&options->switching);
	const struct {
		bool applies;
		const char *message;
	} faults[] = {
		{ options->frequency && options->period, "give a frequency (-F) or a period (-c), not both" },
		{ options->all_user && options->all_kernel, "give --all-user or --all-kernel, not both" },
		{ options->user_chains_only && options->kernel_chains_only,
		  "give --user-callchains or --kernel-callchains, not both" },
		{ options->no_totals && options->counted_events.count,
		  "counted events are part of the totals: leave out --no-totals" },
		{ options->per_thread && options->inherit == EVENT_SWITCH_ON,
		  "the kernel cannot follow new threads with --per-thread" },
		{ options->threads > 1 && options->exclude_self,
		  "--exclude-perf can leave out only one thread: leave out --threads" },
		{ options->off_cpu_threshold && !options->off_cpu, "--off-cpu-thresh needs --off-cpu" },
		{ options->heap_interval && !options->heap, "--heap-interval needs --heap" },
		{ options->heap_interval > UINT32_MAX, "--heap-interval must be below 4G" },
		{ options->heap &&
			  (switches || options->delay_milliseconds || options->control || options->overwrite),
		  "--heap must follow every block from the start into one file: leave out --delay, --control, "
		  "--overwrite and --switch-output" },
		{ is_piped && (switches || options->timestamp_filename),
		  "--switch-output and --timestamp-filename need a file, not -o -" },
		{ options->adds_jit_flags && (is_piped || options->no_cache || options->no_build_ids),
		  "--jit-flags leaves the runtimes' files only in the cache: leave out -N, -B and -o -" },
		{ options->copies_kernel && (switches || options->timestamp_filename || options->has_rank),
		  "--kcore makes one folder: leave out --switch-output, --timestamp-filename and --per-rank" },
		{ options->switching.most_files && !switches, "--switch-max-files needs --switch-output" },
		{ options->delay_milliseconds < 0 && !options->control,
		  "with a negative --delay, only --control could start the events: add it" },
		{ options->compression_level < 0 || options->compression_level > COMPRESSOR_MOST_LEVEL,
		  "the compression level is 1 to 22" },
		{ options->realtime_priority < 0 || options->realtime_priority > MOST_PRIORITY,
		  "a real-time priority is 1 to 99" },
	};

	for (size_t i = 0; i < COUNT_OF(faults); i++)
		if (faults[i].applies)
			return error_usage("%s", faults[i].message);
	return NULL;
}

static struct error *find_name(const char *const *names, size_t count, const char *name, const char *kind,
			       unsigned *index)
{
	AUTO_BUFFER all = { 0 };

	for (*index = 0; *index < count; ++*index) {
		if (!strcasecmp(names[*index], name))
			return NULL;
		buffer_printf(&all, "%s%s", *index ? ", " : "", names[*index]);
	}
	return error_usage("'%s' is not a %s; there are %s", name, kind, buffer_string(&all));
}

struct error *stack_size_check(uint64_t wanted, uint32_t *out)
{
	if (!wanted || wanted > MOST_STACK_BYTES)
		return error_usage("the stack size is 8 to %d bytes, not %" PRIu64, MOST_STACK_BYTES, wanted);
	*out = (uint32_t)ALIGN_UP(wanted, sizeof(uint64_t));
	return NULL;
}

static struct error *parse_call_graph_setting(const char *text, struct call_graph *out)
{
	uint64_t number;

	if (text_equal(text, "defer")) {
		out->is_deferred = true;
		return out->mode == CALL_GRAPH_FRAME_POINTERS ? NULL :
								error_usage("'defer' goes only with fp");
	}
	if (out->mode == CALL_GRAPH_OFF || out->mode == CALL_GRAPH_LBR)
		return error_usage("'%s' takes no size", call_graph_names[out->mode]);
	if (!text_to_unsigned(text, 0, &number))
		return error_usage("'%s' is not a number", text);
	if (out->mode != CALL_GRAPH_FRAME_POINTERS)
		return stack_size_check(number, &out->stack_size);
	if (!number || number > UINT16_MAX)
		return error_usage("the number of frames is 1 to %d", UINT16_MAX);
	out->most_frames = (uint16_t)number;
	return NULL;
}

struct error *call_graph_parse(const char *text, struct call_graph *out)
{
	AUTO_STRING_LIST parts = { 0 };
	AUTO_FREE char *name = copy_string_part(text, strcspn(text, ","));
	unsigned mode;

	TRY(find_name(call_graph_names, COUNT_OF(call_graph_names), name, "call graph mode", &mode));
	*out = (struct call_graph){ .mode = mode };
	string_list_split(&parts, text + strlen(name), ",");
	VECTOR_FOR_EACH (part, &parts)
		TRY(parse_call_graph_setting(*part, out));
	return text_ends_with(text, ",") ? error_usage("'' is not a number") : NULL;
}

struct error *branch_filter_parse(const char *text, uint64_t *out)
{
	AUTO_STRING_LIST names = { 0 };
	unsigned bit;

	*out = 0;
	if (text_equal(text, "no"))
		return NULL;
	string_list_split(&names, text, ",");
	VECTOR_FOR_EACH (name, &names) {
		TRY(find_name(branch_filter_names, COUNT_OF(branch_filter_names), *name, "branch filter",
			      &bit));
		*out |= UINT64_C(1) << bit;
	}
	if (!(*out & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
		*out |= PERF_SAMPLE_BRANCH_ANY;
	return NULL;
}
