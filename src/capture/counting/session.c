#include "capture/counting/session.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/proc.h"
#include "capture/workload.h"

#define NEVER UINT64_MAX
#define LIVENESS_PERIOD (50 * NANOSECONDS_PER_MILLISECOND)

struct session {
	const struct counting_options *options;
	struct counting_observer observer;
	struct notes *notes;
	struct counting_result *result;
	struct target target;
	struct workload workload;
	struct counters counters;
	int signals;
	uint64_t start; /* of counting; all of these are times of the monotonic clock */
	uint64_t enable_at, interval_at, stop_at;
	uint64_t intervals;
	bool watches_target, is_over;
};

static uint64_t now(void)
{
	return clock_nanoseconds(CLOCK_MONOTONIC);
}

static uint64_t milliseconds_after(uint64_t time, uint64_t milliseconds)
{
	bool is_reachable = milliseconds < (NEVER - time) / NANOSECONDS_PER_MILLISECOND;

	return milliseconds && is_reachable ? time + milliseconds * NANOSECONDS_PER_MILLISECOND : NEVER;
}

static struct error *catch_signals(struct session *session)
{
	struct sigaction on_hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	if (sigaction(SIGHUP, NULL, &on_hangup) || on_hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	session->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return session->signals < 0 ? error_system(errno, "cannot watch for signals") : NULL;
}

static void follow_every_thread(struct target *target)
{
	struct pid_list pids = { 0 }, tids = { 0 };

	target->is_system_wide = false;
	target->is_attached = true;
	proc_list_processes(&pids);
	VECTOR_FOR_EACH (pid, &pids) {
		tids.count = 0;
		proc_list_threads(*pid, &tids);
		VECTOR_FOR_EACH (tid, &tids)
			target_add_thread(target, *pid, *tid);
	}
	VECTOR_DEINIT(&pids);
	VECTOR_DEINIT(&tids);
}

struct opening {
	struct session *session;
	const struct event_list *events;
	const struct counter_options *options;
};

static struct error *open_counters(void *context)
{
	const struct opening *opening = context;
	struct session *session = opening->session;

	return counters_open(&session->counters, opening->events, &session->target, opening->options,
			     session->notes);
}

static void close_counters(void *context)
{
	counters_deinit(&((struct opening *)context)->session->counters);
}

static struct error *prepare(struct session *session, const struct event_list *events)
{
	const struct counting_options *options = session->options;
	struct counter_options counter_options = options->counters;
	struct target *target = &session->target;

	TRY(target_init(target, &options->target, options->command));
	session->watches_target = target->is_attached && !options->command;
	if (options->every_thread && target->is_system_wide) {
		follow_every_thread(target);
		/* Otherwise a new thread would be counted as the one that made it. */
		counter_options.no_inherit = true;
	}
	TRY(catch_signals(session));
	if (options->command) {
		struct workload_options workload = { options->command, options->command_output_to_errors };

		TRY(workload_prepare(&session->workload, &workload));
	}
	if (!target->is_system_wide && !target->is_attached) {
		target_add_thread(target, session->workload.pid, session->workload.pid);
		counter_options.starts_at_exec = !options->delay_milliseconds;
	}
	VECTOR_FOR_EACH (warning, &events->warnings)
		notes_add(session->notes, "%s", *warning);
	struct opening opening = { session, events, &counter_options };

	return target_open(target, &options->target,
			   (struct target_opener){ &opening, open_counters, close_counters }, session->notes);
}

static void start_clock(struct session *session)
{
	session->start = now();
	session->enable_at = NEVER;
	session->interval_at = milliseconds_after(session->start, session->options->interval_milliseconds);
	session->stop_at = milliseconds_after(session->start, session->options->timeout_milliseconds);
}

static struct error *start(struct session *session)
{
	int delay = session->options->delay_milliseconds;

	if (!delay)
		counters_enable(&session->counters, true);
	start_clock(session);
	if (delay > 0) {
		session->enable_at = milliseconds_after(session->start, (uint64_t)delay);
		session->interval_at = session->stop_at = NEVER;
	}
	return session->options->command ? workload_release(&session->workload) : NULL;
}

static struct error *observe(struct session *session, enum counting_moment moment)
{
	return session->observer.observe(session->observer.context, moment, &session->counters.sheet);
}

static void read_counters(struct session *session)
{
	session->result->times.elapsed = now() - session->start;
	counters_read(&session->counters, &session->result->times);
}

/* With a workload, the first signal asks it to end, and only a second stops waiting for that. */
static void take_signals(struct session *session)
{
	struct signalfd_siginfo signal;

	while (read(session->signals, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGCHLD)
			continue;
		/* The terminal has sent it to the workload as well. */
		if (session->workload.pid && signal.ssi_code != SI_KERNEL)
			kill(session->workload.pid, SIGTERM);
		session->is_over |= !session->workload.pid || session->result->was_interrupted;
		session->result->was_interrupted = true;
	}
}

static void take_commands(struct session *session, struct control *control)
{
	struct control_command command;

	control_receive(control);
	while (control_next(control, &command)) {
		bool is_plain = !*command.argument;

		if (command.kind == CONTROL_ENABLE && is_plain)
			counters_enable(&session->counters, false);
		else if (command.kind == CONTROL_DISABLE && is_plain)
			counters_disable(&session->counters);
		else if (command.kind == CONTROL_STOP)
			session->is_over = session->result->was_interrupted = true;
		else if (command.kind != CONTROL_PING)
			notes_add(session->notes,
				  "a control command was ignored: counting takes only enable, "
				  "disable, stop and ping, without arguments");
		control_acknowledge(control);
	}
}

static void wait_for_news(struct session *session)
{
	struct control *control = session->options->control;
	struct pollfd watched[] = { { session->signals, POLLIN },
				    { control ? control->commands : -1, POLLIN } };
	uint64_t time = now(),
		 until = MINIMUM(session->enable_at, MINIMUM(session->interval_at, session->stop_at));
	uint64_t left = until > time ? until - time : 0;

	if (session->watches_target)
		left = MINIMUM(left, LIVENESS_PERIOD);
	struct timespec timeout = { (time_t)(left / NANOSECONDS_PER_SECOND),
				    (long)(left % NANOSECONDS_PER_SECOND) };

	if (ppoll(watched, COUNT_OF(watched), &timeout, NULL) <= 0)
		return;
	if (watched[0].revents)
		take_signals(session);
	if (watched[1].revents)
		take_commands(session, control);
}

static struct error *end_interval(struct session *session)
{
	read_counters(session);
	/* Intervals keep to their grid, and those that were slept through are joined to this one. */
	for (uint64_t time = now(); session->interval_at <= time;)
		session->interval_at =
			milliseconds_after(session->interval_at, session->options->interval_milliseconds);
	session->intervals++;
	return observe(session, COUNTING_INTERVAL);
}

static bool has_all_intervals(const struct session *session)
{
	return session->intervals && session->intervals == session->options->most_intervals;
}

static struct error *count(struct session *session)
{
	while (!session->is_over) {
		wait_for_news(session);
		if (session->options->command ? workload_wait(&session->workload, false) :
						session->watches_target && !target_is_alive(&session->target))
			return NULL;
		uint64_t time = now();

		if (time >= session->enable_at) {
			counters_enable(&session->counters, false);
			start_clock(session);
		} else if (time >= session->interval_at) {
			TRY(end_interval(session));
		}
		if (time >= session->stop_at || has_all_intervals(session))
			session->is_over = true;
	}
	return NULL;
}

static void note_workload_end(struct session *session)
{
	const struct workload *workload = &session->workload;
	struct counting_result *result = session->result;

	result->exit_status = workload_exit_status(workload);
	if (WIFSIGNALED(workload->wait_status) && !result->was_interrupted)
		result->fatal_signal = WTERMSIG(workload->wait_status);
	/* Beside another target, the command only says how long to count. */
	result->times.has_usage = !session->target.is_system_wide && !session->target.is_attached;
	result->times.user = proc_usage_nanoseconds(workload->usage.ru_utime);
	result->times.system = proc_usage_nanoseconds(workload->usage.ru_stime);
}

static bool request_needs_core_counter(const struct event_request *request)
{
	uint32_t type = request->attribute.type;

	return request->pmu ?
		       request->pmu->is_core :
		       type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
}

static bool has_run(const struct counted_event *event)
{
	VECTOR_FOR_EACH (cell, &event->cells)
		if (cell->total.running)
			return true;
	return false;
}

/* An event of one kind of core also waits while the target runs on another kind. */
static bool waited_in_vain(const struct count_sheet *sheet, const struct counted_event *event)
{
	bool was_enabled = false;

	VECTOR_FOR_EACH (cell, &event->cells)
		was_enabled |= cell->total.enabled != 0;
	if (!was_enabled || has_run(event))
		return false;
	bool ran_on_other_kind = false;

	VECTOR_FOR_EACH (other, &sheet->events) {
		if (!counted_event_name_within_core(other) || !has_run(other))
			continue;
		if (text_equal(other->pmu_name ?: "", event->pmu_name ?: ""))
			return true;
		ran_on_other_kind = true;
	}
	return !ran_on_other_kind || event->cells.items[0].cpu >= 0;
}

static void explain_uncounted(const struct session *session)
{
	const struct count_sheet *sheet = &session->counters.sheet;

	for (size_t i = 0; i < sheet->events.count; i++) {
		const struct event_request *request = session->counters.events->items[i];

		if (!request_needs_core_counter(request) || !waited_in_vain(sheet, &sheet->events.items[i]))
			continue;
		if (proc_kernel_setting("nmi_watchdog", 0))
			notes_add(
				session->notes,
				"%s never got a counter. The NMI watchdog holds one: run 'sysctl kernel.nmi_watchdog=0' "
				"as root, or count fewer events at once",
				request->name);
		return;
	}
}

static struct error *finish(struct session *session)
{
	if (session->options->command && !session->workload.pid)
		note_workload_end(session);
	if (!has_all_intervals(session)) {
		counters_disable(&session->counters);
		read_counters(session);
		if (session->options->interval_milliseconds)
			TRY(observe(session, COUNTING_INTERVAL));
	}
	explain_uncounted(session);
	return observe(session, COUNTING_END);
}

struct error *counting_run(const struct event_list *events, const struct counting_options *options,
			   struct counting_observer observer, struct notes *notes,
			   struct counting_result *result)
{
	struct session session = { options, observer, notes, result, .signals = -1 };

	*result = (struct counting_result){ 0 };
	struct error *error = prepare(&session, events)			?:
				      observe(&session, COUNTING_READY) ?:
				      start(&session)			?:
				      count(&session)			?:
									  finish(&session);

	workload_deinit(&session.workload);
	if (session.workload.pid)
		kill(session.workload.pid, SIGTERM);
	counters_deinit(&session.counters);
	target_deinit(&session.target);
	descriptor_close(&session.signals);
	return error;
}
