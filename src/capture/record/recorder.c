#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/parallel.h"
#include "capture/record/kernel_copy.h"
#include "capture/record/readings.h"
#include "capture/record/state.h"
#include "perfdata/write/records.h"

void recorder_announce(const struct recorder *recorder, const char *format, ...)
{
	va_list arguments;

	if (!recorder->context.announce)
		return;
	va_start(arguments, format);
	AUTO_FREE char *line = format_string_v(format, arguments);
	va_end(arguments);
	recorder->context.announce(line);
}

static struct error *prepare_command(struct recorder *recorder)
{
	const char *output = recorder->options->output;
	struct workload_options options = {
		.arguments = recorder->context.command,
		.output_to_errors = !recorder->context.descriptor && output &&
				    (text_equal(output, "-") || text_equal(output, "/dev/stdout")),
		.avoids_terminal = recorder->options->command_avoids_terminal,
		.agent = python_sampler_invite(recorder->python),
	};

	TRY(heap_tracker_invite(recorder->heap, options.arguments[0], &options.agent));
	if (recorder->options->adds_jit_flags)
		TRY(runtimes_prepare(&recorder->runtimes, recorder->options, recorder->context.notes,
				     &options));
	TRY(workload_prepare(&recorder->workload, &options));
	if (recorder->plan.starts_at_exec)
		target_add_thread(&recorder->target, recorder->workload.pid, recorder->workload.pid);
	return NULL;
}

static struct error *open_events(struct recorder *recorder)
{
	TRY(plan_open(&recorder->plan, &recorder->target));
	TRY(channels_init(&recorder->channels, &recorder->plan));
	recorder->result.buffer_bytes = recorder->channels.sizes.usual;
	recorder->result.other_buffer_bytes = recorder->channels.sizes.elsewhere;
	VECTOR_FOR_EACH (channel, &recorder->channels)
		recorder->has_backward_rings |= (*channel)->kind == CHANNEL_BACKWARD;
	if (!recorder->plan.starts_at_exec)
		return NULL;
	if (plan_counts_inherited_threads(&recorder->plan))
		TRY(workload_descend(&recorder->workload));
	recorder->followed_command = recorder->workload.pid;
	return NULL;
}

static struct error *set_up(struct recorder *recorder, struct record_options *options)
{
	const struct record_context *context = &recorder->context;
	bool has_command = context->command && *context->command;

	TRY(record_options_check(options));
	if (options->copies_kernel)
		TRY(kernel_copy_check());
	TRY(target_init(&recorder->target, &options->target, has_command));
	TRY(plan_init(&recorder->plan, options, &recorder->target, context->notes));
	if (options->adds_jit_flags && (!has_command || recorder->target.is_attached))
		return error_usage("--jit-flags needs a command to start, and no -p, -t or -u");
	recorder->plan.runtimes = &recorder->runtimes;
	TRY(control_open(&recorder->control, options->control));
	recorder->python = python_sampler_create(&recorder->plan);
	recorder->heap = heap_tracker_create(&recorder->plan, recorder->python);
	/* Before anything else changes that it would inherit. */
	if (has_command)
		TRY(prepare_command(recorder));
	TRY(inbox_open(&recorder->inbox));
	TRY(open_events(recorder));
	collector_init(&recorder->collector, &recorder->plan, recorder->python, context->cache_folder);
	recorder->collector.heap = recorder->heap;
	if (!options->no_totals)
		recorder->collector.meter = meter_create(&recorder->plan, recorder->followed_command,
							 &recorder->collector.records);
	return recorder_open_file(recorder);
}

struct error *recorder_create(struct record_options *options, const struct record_context *context,
			      struct recorder **out)
{
	AUTO_RECORDER *recorder = NEW(struct recorder);

	recorder->options = options;
	recorder->context = *context;
	recorder->inbox = INBOX_CLOSED;
	recorder->control = (struct control){ .commands = -1, .answers = -1 };
	TRY(set_up(recorder, options));
	*out = TAKE(recorder);
	return NULL;
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	workload_deinit(&recorder->workload);
	writer_destroy(recorder->collector.writer);
	meter_destroy(recorder->collector.meter);
	heap_tracker_destroy(recorder->heap);
	python_sampler_destroy(recorder->python);
	collector_deinit(&recorder->collector);
	channels_deinit(&recorder->channels);
	plan_deinit(&recorder->plan);
	runtimes_deinit(&recorder->runtimes);
	inbox_close(&recorder->inbox);
	control_close(&recorder->control);
	target_deinit(&recorder->target);
	string_list_deinit(&recorder->finished_paths);
	free(recorder);
}

/* A LOST record is written only before the next record that fits, so the last losses have none. */
static void account_for_losses(struct recorder *recorder)
{
	struct collector *collector = &recorder->collector;
	uint64_t lost = 0;

	VECTOR_FOR_EACH (slot, &recorder->plan.events) {
		const struct planned_event *event = *slot;
		uint64_t own =
			event->stored && !event->attribute.write_backward ? reading_of_event(event).lost : 0;

		lost += own;
		/* The kernel's sum is over the whole run. */
		if (!own || recorder->file_count > 1)
			continue;

		size_t start = record_begin(&collector->records, PERF_RECORD_LOST_SAMPLES, 0);
		put_u64(&collector->records, own);
		record_put_trailer(&collector->records,
				   &(struct trailer){ event->stored, .id = event->stored->ids.items[0] });
		record_end(&collector->records, start);
	}
	recorder->result.lost = MAXIMUM(lost, collector->lost);
}

/* The largest ring of samples that has been full, or NULL. */
static const struct channel *find_filled_channel(const struct recorder *recorder)
{
	const struct channel *found = NULL;

	VECTOR_FOR_EACH (channel, &recorder->channels) {
		const struct ring *ring = &(*channel)->ring;

		if ((*channel)->kind == CHANNEL_DATA && ring->most_filled &&
		    ring->most_filled + UINT16_MAX > ring->size && (!found || ring->size > found->ring.size))
			found = *channel;
	}
	return found;
}

/* The commands that follow tracepoints need every one of them, and may have other meanings for -F and -c. */
static char *way_to_fewer_samples(const struct record_options *options)
{
	VECTOR_FOR_EACH (request, &options->events)
		if ((*request)->attribute.type != PERF_TYPE_TRACEPOINT)
			return format_string("sample less with %s", options->rate_option ?: "-F or -c");
	return copy_string("record fewer events");
}

static void describe_cause_of_losses(const struct recorder *recorder, struct buffer *cause)
{
	const struct record_options *options = recorder->options;
	const struct channel *filled = find_filled_channel(recorder);
	size_t usual = recorder->channels.sizes.usual, size = filled ? filled->ring.size : usual;
	unsigned threads = recorder->result.threads;

	if (recorder->collector.lost_while_busy > recorder->collector.lost / 2) {
		buffer_printf(cause, "because they came faster than %u thread%s could store them;", threads,
			      threads == 1 ? "" : "s");
		if (options->threads && options->threads < parallel_default_jobs())
			buffer_add_string(cause, " raise --threads, or");
	} else if (filled || recorder->collector.lost > recorder->result.lost / 2) {
		buffer_printf(cause, "because the buffers of %zu KiB filled up%s;", size / 1024,
			      size < usual ? " on CPUs to which the program was not bound at the start" : "");
		if (!options->lacks_buffer_option)
			buffer_printf(cause, " enlarge them with -m %zuK, or", 4 * size / 1024);
	} else {
		/* Some kernels also count as lost the periods that a clock overran. */
		buffer_add_string(cause, "although the buffers had room: the kernel could not keep up;");
	}
}

static void explain_losses(const struct recorder *recorder, const char *remedy)
{
	uint64_t lost = recorder->result.lost;
	AUTO_BUFFER cause = { 0 };

	describe_cause_of_losses(recorder, &cause);
	notes_add(recorder->context.notes, "%" PRIu64 " records were lost (%.1f%%), %s %s", lost,
		  100.0 * (double)lost / (double)(lost + recorder->collector.samples), buffer_string(&cause),
		  remedy);
}

static void explain_gaps(const struct recorder *recorder)
{
	const struct collector *collector = &recorder->collector;
	struct notes *notes = recorder->context.notes;
	AUTO_FREE char *remedy = way_to_fewer_samples(recorder->options);

	if (recorder->result.lost)
		explain_losses(recorder, remedy);
	if (collector->throttles > 1 && collector->throttles * 10000 > collector->samples)
		notes_add(notes,
			  "the kernel paused sampling %" PRIu64 " times, for being above "
			  "kernel.perf_event_max_sample_rate; %s",
			  collector->throttles, remedy);
	if (collector->stacks)
		live_stacks_explain(collector->stacks, notes);
	waits_explain(collector->waits, notes);
	python_sampler_explain(recorder->python, notes);
}

static void disable_events(struct recorder *recorder)
{
	VECTOR_FOR_EACH (event, &recorder->plan.events)
		if ((*event)->leader == *event)
			opened_event_control(&(*event)->opened, PERF_EVENT_IOC_DISABLE);
	python_sampler_switch(recorder->python, false);
}

static struct error *finish(struct recorder *recorder)
{
	struct collector *collector = &recorder->collector;
	bool command_has_ended = recorder->workload.pid && workload_has_ended(&recorder->workload);

	if (collector->meter)
		meter_measure(collector->meter);
	/* Twice, since a drain in order may leave the latest records. */
	TRY(collector_drain(collector, &recorder->channels));
	TRY(collector_drain(collector, &recorder->channels));
	collector_finish_heap(collector);
	if (collector->meter)
		meter_finish(collector->meter);
	if (command_has_ended && workload_wait(&recorder->workload, true) && collector->meter)
		meter_add_usage(collector->meter, &recorder->workload.usage);
	account_for_losses(recorder);
	TRY(recorder_end_file(recorder));
	recorder->result.samples = collector->samples;
	recorder->result.threads = conveyor_thread_count(collector->conveyor);
	explain_gaps(recorder);
	return NULL;
}

static struct error *raise_priority(int priority)
{
	if (priority &&
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = priority }))
		return error_system(errno, "cannot take the real-time priority %d", priority);
	return NULL;
}

static struct error *explain_what_is_left(const struct recorder *recorder, struct error *error)
{
	const struct writer *writer = recorder->collector.writer;

	if (!error || error->kind == ERROR_STOP || !recorder->result.path || !writer ||
	    writer_has_temporary_name(writer))
		return error;
	return error_append(error,
			    "; recording has stopped. brisk reads what was written, and 'brisk repair' "
			    "makes a file of it that perf reads");
}

struct error *recorder_run(struct recorder *recorder)
{
	struct error *error = raise_priority(recorder->options->realtime_priority) ?: recorder_loop(recorder);

	disable_events(recorder);
	error = explain_what_is_left(recorder, error ?: finish(recorder));
	if (!error && recorder->options->copies_kernel)
		error = kernel_copy_add(recorder->result.path);
	/* Readers need the copies, and a reader of the pipe is about to see its end. */
	keeper_destroy(TAKE(recorder->collector.keeper));
	runtimes_deinit(&recorder->runtimes);
	if (!recorder->options->held)
		inbox_stop_listening(&recorder->inbox);
	return error;
}

void recorder_stop(struct recorder *recorder)
{
	inbox_post(&recorder->inbox);
}

bool recorder_command_is_running(const struct recorder *recorder)
{
	return recorder->workload.channel < 0 && !workload_has_ended(&recorder->workload);
}

int recorder_wait(struct recorder *recorder)
{
	inbox_stop_listening(&recorder->inbox);
	workload_deinit(&recorder->workload);
	workload_wait(&recorder->workload, true);
	if (recorder->stop_signal)
		return 128 + recorder->stop_signal;
	return recorder->has_ended_command ? 0 : workload_exit_status(&recorder->workload);
}

struct record_result recorder_result(const struct recorder *recorder)
{
	return recorder->result;
}

void recorder_describe_events(const struct recorder *recorder, struct buffer *out)
{
	static const char *const roles[] = {
		[ROLE_SAMPLED] = "sampled",
		[ROLE_WAITS] = "for --off-cpu",
		[ROLE_MADE] = "for --off-cpu",
		[ROLE_WAKES] = "for --off-cpu",
		[ROLE_HEAP] = "for --heap",
		[ROLE_TRACKING] = "for tasks and mappings",
		[ROLE_COUNTED] = "counted",
		[ROLE_TWIN] = "counted for each thread",
		[ROLE_CLOCK] = "for CPU time",
		[ROLE_WATCH] = "for binaries",
		[ROLE_ANCHOR] = "to keep counts apart",
	};

	VECTOR_FOR_EACH (slot, &recorder->plan.events) {
		const struct planned_event *event = *slot;
		const struct perf_event_attr *attribute = &event->attribute;

		if (event->role == ROLE_TWIN && !event->opened.descriptors.count)
			continue;
		buffer_printf(out,
			      "%s, %s: type %u, config %#llx, %s %llu, precise_ip %u, sample_type %#llx, "
			      "%u bytes of stack, %zu descriptors\n",
			      event->request->name, roles[event->role], attribute->type,
			      (unsigned long long)attribute->config, attribute->freq ? "frequency" : "period",
			      (unsigned long long)attribute->sample_period, (unsigned)attribute->precise_ip,
			      (unsigned long long)attribute->sample_type, attribute->sample_stack_user,
			      event->opened.descriptors.count);
	}
}
