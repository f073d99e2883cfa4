#include "capture/ftrace/tracing.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/ftrace/pages.h"
#include "capture/ftrace/settings.h"
#include "capture/workload.h"
#include "tracefmt/tracefs.h"

/* A page of the ring buffer is a small part of this, unless someone has made it larger. */
enum { READ_BYTES = 1 << 20, READS_PER_TURN = 256, IDLE_MICROSECONDS = 5000 };

struct run {
	const struct tracing_options *options;
	struct tracing_output *output;
	struct target target;
	struct workload workload;
	bool has_command;
	struct ftrace_instance instance;
	struct return_format format;
	VECTOR(int) pipes;
	struct buffer data;
};

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): set by a signal handler
static volatile sig_atomic_t is_interrupted;

static void note_signal(UNUSED int number)
{
	is_interrupted = true;
}

/* A second signal ends us as usual, and the guardian tidies up. */
static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_handler = note_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART) },
			 earlier;

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (!sigaction(numbers[i], NULL, &earlier) &&
		    (earlier.sa_handler != SIG_IGN || numbers[i] == SIGINT))
			sigaction(numbers[i], &action, NULL);
}

static struct error *add_pipe(struct run *run, const char *name)
{
	int descriptor;

	TRY(ftrace_open(&run->instance, name, &descriptor));
	VECTOR_PUSH(&run->pipes, descriptor);
	return NULL;
}

static struct error *open_pipes(struct run *run)
{
	if (run->output->text) {
		/* While it is empty, this file has only the titles of the columns. */
		TRY(tracefs_read(run->instance.folder, "trace", &run->data));
		return sink_flush(run->output->text, &run->data) ?: add_pipe(run, "trace_pipe");
	}
	TRY(return_format_read(&run->format, run->instance.root));
	VECTOR_FOR_EACH (cpu, &run->target.cpus) {
		AUTO_FREE char *name = format_string("per_cpu/cpu%d/trace_pipe_raw", *cpu);

		TRY(add_pipe(run, name));
	}
	return NULL;
}

static struct error *read_pipe(struct run *run, int pipe, bool *has_more)
{
	struct tracing_output *output = run->output;

	for (int i = 0; i < READS_PER_TURN; i++) {
		char *bytes = buffer_reserve(&run->data, READ_BYTES);
		ssize_t size = read(pipe, bytes, READ_BYTES);

		if (size < 0 && errno != EAGAIN && errno != EINTR)
			return error_system(errno, "cannot read the trace in %s", run->instance.folder);
		if (size <= 0)
			return NULL;
		if (output->text)
			run->data.size += (size_t)size;
		else
			page_add_calls((struct span){ (const uint8_t *)bytes, (size_t)size }, &run->format,
				       output->add_call, output->context);
	}
	*has_more = true;
	return NULL;
}

static struct error *read_pipes(struct run *run, bool *has_more)
{
	*has_more = false;
	VECTOR_FOR_EACH (pipe, &run->pipes)
		TRY(read_pipe(run, *pipe, has_more));
	return run->data.size ? sink_flush(run->output->text, &run->data) : NULL;
}

static bool is_over(const struct run *run)
{
	return is_interrupted || (run->has_command && workload_has_ended(&run->workload)) ||
	       (run->target.is_attached && !target_is_alive(&run->target));
}

static struct error *switch_tracing(struct run *run, bool is_on)
{
	return ftrace_set(&run->instance, SETTING_OF_INSTANCE, "tracing_on", is_on ? "1" : "0");
}

static struct error *begin(struct run *run)
{
	uint64_t delay = run->options->delay_milliseconds, start = clock_nanoseconds(CLOCK_MONOTONIC);

	if (!delay)
		TRY(switch_tracing(run, true));
	if (run->has_command && !is_interrupted)
		TRY(workload_release(&run->workload));
	while (!is_over(run) &&
	       (clock_nanoseconds(CLOCK_MONOTONIC) - start) / NANOSECONDS_PER_MILLISECOND < delay)
		usleep(1000);
	return delay ? switch_tracing(run, true) : NULL;
}

static struct error *follow(struct run *run)
{
	bool has_more = true;

	while (!is_over(run)) {
		TRY(read_pipes(run, &has_more));
		if (!has_more)
			usleep(IDLE_MICROSECONDS);
	}
	TRY(switch_tracing(run, false));
	do
		TRY(read_pipes(run, &has_more));
	while (has_more);
	return NULL;
}

static void count_losses(struct run *run)
{
	static const char *const labels[] = { "\noverrun: ", "\ncommit overrun: ", "\ndropped events: " };
	uint64_t *lost = &run->output->lost_events;

	VECTOR_FOR_EACH (cpu, &run->target.cpus) {
		AUTO_FREE char *name = format_string("per_cpu/cpu%d/stats", *cpu);
		AUTO_BUFFER text = { 0 };

		notes_add_error(run->output->notes, tracefs_read(run->instance.folder, name, &text));
		for (size_t i = 0; i < COUNT_OF(labels); i++) {
			const char *found = strstr(buffer_string(&text), labels[i]);

			*lost += found ? strtoull(found + strlen(labels[i]), NULL, 10) : 0;
		}
	}
	if (*lost)
		notes_add(run->output->notes,
			  "the kernel dropped %" PRIu64 " events, so calls are missing; "
			  "trace fewer functions, or make the buffers larger with -m",
			  *lost);
}

static void note_place(const struct run *run)
{
	notes_add(run->output->notes, "the tracer ran in %s", run->instance.folder);
	VECTOR_FOR_EACH (name, &run->instance.borrowed)
		notes_add(run->output->notes, "%s/%s was borrowed", run->instance.root, *name);
}

static struct error *trace(struct run *run, char *const *command)
{
	TRY(target_init(&run->target, &run->options->target, run->has_command));
	if (run->has_command)
		TRY(workload_prepare(&run->workload, &(struct workload_options){ command }));
	if (!run->target.is_system_wide && !run->target.is_attached)
		target_add_thread(&run->target, run->workload.pid, run->workload.pid);
	catch_signals();
	TRY(tracer_set_up(&run->instance, run->options, &run->target));
	if (run->options->is_verbose)
		note_place(run);
	TRY(open_pipes(run) ?: begin(run) ?: follow(run));
	count_losses(run);
	return NULL;
}

struct error *tracing_run(const struct tracing_options *options, char *const *command,
			  struct tracing_output *output)
{
	struct run run = { options, output, .has_command = command[0], .instance = FTRACE_INSTANCE_EMPTY };
	struct error *error = trace(&run, command);

	VECTOR_FOR_EACH (pipe, &run.pipes)
		close(*pipe);
	struct error *left = ftrace_instance_close(&run.instance);

	/* A reader that went away is no reason to keep quiet about what is left in tracefs. */
	error = left && error && error->kind == ERROR_STOP ? error_first(left, error) :
							     error_first(error, left);
	workload_deinit(&run.workload);
	if (run.workload.pid) {
		bool has_ended = workload_has_ended(&run.workload);

		if (!has_ended)
			kill(run.workload.pid, SIGTERM);
		workload_wait(&run.workload, true);
		output->exit_status = has_ended ? workload_exit_status(&run.workload) : 0;
	}
	VECTOR_DEINIT(&run.pipes);
	buffer_deinit(&run.data);
	arena_deinit(&run.format.arena);
	target_deinit(&run.target);
	return error;
}
