#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/machine_features.h"
#include "capture/proc.h"
#include "capture/record/guest_kernels.h"
#include "capture/record/kernel_copy.h"
#include "capture/record/running_kernel.h"
#include "capture/record/running_state.h"
#include "capture/record/state.h"
#include "capture/topology_features.h"
#include "tracefmt/tracing_data.h"

static const char *output_path(const struct recorder *recorder)
{
	return recorder->options->output ?: "perf.data";
}

static bool names_files_by_time(const struct record_options *options)
{
	return options->timestamp_filename || output_switching_is_on(&options->switching);
}

struct error *recorder_open_file(struct recorder *recorder)
{
	struct writer_options options = { .compression_level = recorder->options->compression_level,
					  .sink_flags = SINK_KEEPS_OLD };
	struct writer **writer = &recorder->collector.writer;

	if (recorder->options->copies_kernel && recorder->context.descriptor)
		return error_usage("--kcore makes a folder, and cannot write into a pipe");
	if (recorder->context.descriptor)
		return writer_open_descriptor(recorder->context.descriptor, "the pipe", &options, writer);
	TRY(recording_folder_set_aside(output_path(recorder)));
	TRY(writer_open(output_path(recorder), &options, writer));
	if (names_files_by_time(recorder->options) && !writer_has_temporary_name(*writer))
		return error_usage("--switch-output and --timestamp-filename need a regular file");
	if (recorder->options->copies_kernel && !writer_has_temporary_name(*writer))
		return error_usage("--kcore makes a folder, and cannot write into a pipe or a device");
	recorder->result.path = writer_is_pipe_mode(*writer) ? NULL : output_path(recorder);
	return NULL;
}

static struct error *write_event_features(struct recorder *recorder)
{
	struct writer *writer = recorder->collector.writer;
	AUTO_FREE struct tracepoint_reference *tracepoints =
		NEW_ARRAY(struct tracepoint_reference, recorder->plan.stored.count);
	size_t count = 0;

	VECTOR_FOR_EACH (event, &recorder->plan.stored) {
		const struct perf_event_attr *attribute = &(*event)->attribute;

		if (attribute->type == PERF_TYPE_TRACEPOINT)
			tracepoints[count++] =
				(struct tracepoint_reference){ attribute->config, (*event)->name };
		if (attribute->branch_sample_type &&
		    !(attribute->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
			writer_set_feature(writer, FEATURE_BRANCH_STACK);
	}
	return count ? tracing_data_build(tracepoints, count,
					  writer_set_feature(writer, FEATURE_TRACING_DATA)) :
		       NULL;
}

static void list_processes_to_describe(const struct recorder *recorder, struct pid_list *pids)
{
	if (recorder->target.is_system_wide) {
		proc_list_processes(pids);
	} else if (recorder->file_count) {
		HASH_TABLE_FOR_EACH (slot, &recorder->collector.processes)
			VECTOR_PUSH(pids, (pid_t)slot->key);
	} else if (recorder->target.is_attached) {
		VECTOR_FOR_EACH (thread, &recorder->target.threads)
			if (!pids->count || VECTOR_LAST(pids) != thread->pid)
				VECTOR_PUSH(pids, thread->pid);
	}
}

/* Samples can precede the exec, which is what names the process otherwise. */
static void name_command(struct recorder *recorder, struct buffer *out)
{
	enum { COMM_LENGTH = 15 };
	AUTO_FREE char *name = copy_string_part(path_base_name(recorder->workload.name), COMM_LENGTH);
	struct trailer trailer = running_state_trailer(&recorder->plan);
	pid_t pid = recorder->followed_command;

	record_put_comm(out, &(struct comm_record){ .pid = pid, .tid = pid, .comm = name }, &trailer);
	hash_table_put(&recorder->collector.processes, (uint32_t)pid, recorder);
}

static struct error *describe_processes(struct recorder *recorder, struct buffer *records)
{
	struct pid_list pids = { 0 };
	struct error *error = NULL;

	if (recorder->options->all_cgroups && !(recorder->options->undescribed & RUNNING_CGROUPS))
		running_state_put_cgroups(records, &recorder->plan);
	if (recorder->followed_command && !recorder->file_count)
		name_command(recorder, records);
	if (!(recorder->options->undescribed & RUNNING_TASKS))
		list_processes_to_describe(recorder, &pids);
	for (size_t i = 0; i < pids.count && !error; i++) {
		running_state_put_process(records, &recorder->plan, pids.items[i]);
		error = collector_take_made(&recorder->collector, records);
	}
	VECTOR_DEINIT(&pids);
	return error ?: collector_take_made(&recorder->collector, records);
}

/* Tool records stay uncompressed, where a reader looks for them. */
static struct error *add_plain(struct collector *collector, struct buffer *records)
{
	TRY(collector_pass_on(collector));
	return writer_add_plain(collector->writer, records);
}

struct error *recorder_begin_file(struct recorder *recorder)
{
	struct collector *collector = &recorder->collector;
	AUTO_BUFFER records = { 0 }, kernel = { 0 }, kernel_rows = { 0 };

	machine_features_write(collector->writer, recorder->context.command_line);
	machine_features_write_clock(collector->writer, recorder->plan.clock_id);
	if (recorder->options->with_physical_address)
		topology_features_write_memory(collector->writer);
	if (recorder->options->has_rank)
		rank_put(writer_set_feature(collector->writer, FEATURE_RANK), recorder->options->rank);
	TRY(write_event_features(recorder));
	running_kernel_describe(&recorder->plan, &kernel, &kernel_rows);
	TRY(guest_kernels_describe(&recorder->plan, &kernel, &kernel_rows));
	if (collector->keeper) {
		keeper_take_kernel(collector->keeper, &kernel, &kernel_rows);
		buffer_add(writer_set_feature(collector->writer, FEATURE_BUILD_ID), kernel_rows.data,
			   kernel_rows.size);
	}
	TRY(writer_begin(collector->writer, recorder->plan.stored.items, recorder->plan.stored.count));

	running_state_put_maps(&records, &recorder->plan, recorder->followed_command);
	TRY(add_plain(collector, &records));
	TRY(describe_processes(recorder, &kernel));
	python_sampler_put_functions(recorder->python, &collector->records);
	record_put_empty(&records, RECORD_FINISHED_INIT);
	TRY(add_plain(collector, &records));
	if (collector->meter)
		meter_begin_file(collector->meter);
	recorder->file_count++;
	recorder->bytes_at_last_round = 0;
	TRY(collector_pass_on(collector));
	return writer_flush(collector->writer);
}

struct error *recorder_end_round(struct recorder *recorder)
{
	struct collector *collector = &recorder->collector;
	AUTO_BUFFER round = { 0 };

	/* What a backward ring gives at the end is older than any round. */
	if (!recorder->has_backward_rings)
		record_put_empty(&round, RECORD_FINISHED_ROUND);
	TRY(add_plain(collector, &round));
	recorder->bytes_at_last_round = writer_record_bytes(collector->writer);
	return writer_flush(collector->writer);
}

/* NAME.YYYYMMDDhhmmss and hundredths of a second, as perf names them. */
static char *unused_path_with_time(const char *path)
{
	enum { HUNDREDTHS = 100 };

	for (uint64_t now = clock_nanoseconds(CLOCK_REALTIME) / (NANOSECONDS_PER_SECOND / HUNDREDTHS);;
	     now++) {
		time_t seconds = (time_t)(now / HUNDREDTHS);
		struct tm parts;
		char text[32];

		strftime(text, sizeof(text), "%Y%m%d%H%M%S", localtime_r(&seconds, &parts));

		AUTO_FREE char *candidate =
			format_string("%s.%s%02u", path, text, (unsigned)(now % HUNDREDTHS));
		if (access(candidate, F_OK))
			return TAKE(candidate);
	}
}

static struct error *rename_by_time(struct recorder *recorder)
{
	struct string_list *paths = &recorder->finished_paths;
	uint64_t most = recorder->options->switching.most_files;

	VECTOR_PUSH(paths, unused_path_with_time(output_path(recorder)));
	if (rename(output_path(recorder), VECTOR_LAST(paths)))
		return error_system(errno, "cannot rename %s to %s", output_path(recorder),
				    VECTOR_LAST(paths));
	recorder->result.path = VECTOR_LAST(paths);
	recorder_announce(recorder, "Dump %s", VECTOR_LAST(paths));
	if (most && paths->count > most) {
		unlink(paths->items[0]);
		free(paths->items[0]);
		memmove(paths->items, paths->items + 1, --paths->count * sizeof(*paths->items));
	}
	return NULL;
}

struct error *recorder_end_file(struct recorder *recorder)
{
	struct collector *collector = &recorder->collector;
	struct writer *writer = collector->writer;

	TRY(collector_drain_backward(collector, &recorder->channels));
	collector_cut_waits(collector);
	TRY(recorder_end_round(recorder));
	if (collector->keeper) {
		keeper_put_table(collector->keeper, writer_set_feature(writer, FEATURE_BUILD_ID));
		keeper_end_file(collector->keeper);
	}

	struct buffer *times = writer_set_feature(writer, FEATURE_SAMPLE_TIME);
	put_u64(times, collector->first_sample_time);
	put_u64(times, collector->last_sample_time);
	collector->first_sample_time = collector->last_sample_time = 0;
	TRY(writer_finish(writer));
	recorder->result.bytes = writer_size(writer);
	recorder->result.uncompressed_bytes = writer_record_bytes(writer);
	recorder->earlier_bytes += writer_size(writer);
	return names_files_by_time(recorder->options) ? rename_by_time(recorder) : NULL;
}

struct error *recorder_switch_file(struct recorder *recorder)
{
	struct collector *collector = &recorder->collector;

	if (collector->meter)
		meter_measure(collector->meter);
	TRY(recorder_end_file(recorder));
	writer_destroy(TAKE(collector->writer));
	TRY(recorder_open_file(recorder));
	TRY(recorder_begin_file(recorder));
	return writer_publish(collector->writer);
}
