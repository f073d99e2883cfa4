#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "capture/record/state.h"

enum {
	TICK_MILLISECONDS = 100,
	/* After the watch has woken us it is silenced for this long, which bounds a fork storm's cost. */
	WATCH_REST_MILLISECONDS = 2,
	/* Without a watch we look for mappings this often: the longer there has been none, the more rarely. */
	SHORTEST_GLANCE_MILLISECONDS = 2,
	LONGEST_GLANCE_MILLISECONDS = 20,
	QUIET_GLANCES = 8,
	/* The rings of many busy CPUs wake us all the time, and one drain serves them all. */
	LONGEST_REST_MICROSECONDS = 1000,
	RESTS_PER_RING = 16,
	/* How long a command that was told to end is still recorded. */
	GRACE_MILLISECONDS = 1000,
	ROUND_BYTES = 1 << 20,
};

enum { INBOX_SLOT, CONTROL_SLOT, AGENT_SLOT, FIRST_CHANNEL_SLOT };

#define NEVER UINT64_MAX

/* Times are those of CLOCK_MONOTONIC. */
struct loop {
	struct recorder *recorder;
	struct pollfd *slots;
	uint64_t now, start, tick_length, ticks;
	uint64_t enable_at, switch_at, stop_at, watch_rests_until;
	uint64_t last_news_time, news_count; /* of tasks and mappings */
	uint64_t longest_glance; /* or 0 for no glances */
	uint64_t rest_length, rests_until;
	bool wants_switch, is_done;
};

static uint64_t after(const struct loop *loop, uint64_t milliseconds)
{
	return loop->now + milliseconds * NANOSECONDS_PER_MILLISECOND;
}

/* Returns whether any event has that name. An empty name is all of them. */
static bool switch_events(struct recorder *recorder, const char *name, bool enable)
{
	struct meter *meter = *name && !enable ? NULL : recorder->collector.meter;
	bool is_known = false;

	if (meter && enable)
		meter_pause(meter, false);
	VECTOR_FOR_EACH (slot, &recorder->plan.events) {
		struct planned_event *event = *slot;

		if (!planned_event_measures(event) || (*name && !text_equal(name, event->request->name)))
			continue;
		/* Members are on from the start, and count while their leader is. */
		if (*name || event->leader == event)
			opened_event_control(&event->opened,
					     enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
		is_known = true;
	}
	python_sampler_switch(recorder->python, enable);
	if (enable && is_known)
		waits_switch(recorder->collector.waits, true);
	if (meter && !enable)
		meter_pause(meter, true);
	return is_known;
}

static void end_command(struct recorder *recorder)
{
	if (!recorder->has_ended_command && !workload_has_ended(&recorder->workload)) {
		kill(recorder->workload.pid, SIGTERM);
		recorder->has_ended_command = true;
	}
}

static void stop_now(struct loop *loop)
{
	end_command(loop->recorder);
	loop->is_done = true;
}

/* A command's last moments, and its resource usage, belong in the recording. */
static void stop_after_command(struct loop *loop, bool command_knows)
{
	if (!loop->recorder->followed_command || loop->stop_at != NEVER) {
		stop_now(loop);
		return;
	}
	if (!command_knows)
		end_command(loop->recorder);
	loop->stop_at = after(loop, GRACE_MILLISECONDS);
}

static void read_inbox(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;

	for (struct inbox_message message; inbox_take(&recorder->inbox, &message);) {
		if (message.signal_number == SIGUSR2) {
			loop->wants_switch |= recorder->options->switching.on_signal;
		} else if (!message.signal_number) {
			stop_now(loop);
		} else if (message.signal_number != SIGCHLD) {
			recorder->stop_signal = message.signal_number;
			stop_after_command(loop, message.is_from_terminal);
		}
	}
}

static struct error *obey_switch(struct loop *loop, const char *name, bool enable)
{
	struct recorder *recorder = loop->recorder;
	const char *state = enable ? "enabled" : "disabled";

	loop->enable_at = NEVER;
	if (!switch_events(recorder, name, enable))
		recorder_announce(recorder, "There is no event '%s'", name);
	else if (*name)
		recorder_announce(recorder, "Event %s %s", name, state);
	else
		recorder_announce(recorder, "Events %s", state);
	if (enable || *name)
		return NULL;
	TRY(collector_drain(&recorder->collector, &recorder->channels));
	collector_cut_waits(&recorder->collector);
	waits_switch(recorder->collector.waits, false);
	return NULL;
}

static struct error *obey(struct loop *loop, struct control_command command)
{
	struct recorder *recorder = loop->recorder;

	if (command.kind == CONTROL_ENABLE || command.kind == CONTROL_DISABLE)
		return obey_switch(loop, command.argument, command.kind == CONTROL_ENABLE);
	if (command.kind == CONTROL_STOP)
		stop_now(loop);
	if (command.kind == CONTROL_LIST_EVENTS)
		VECTOR_FOR_EACH (event, &recorder->plan.stored)
			recorder_announce(recorder, "%s", (*event)->name);
	if (command.kind == CONTROL_SNAPSHOT)
		recorder_announce(recorder, "'snapshot' is for hardware traces, which are not recorded");
	if (command.kind == CONTROL_UNKNOWN)
		recorder_announce(recorder, "'%s' is not a control command", command.argument);
	return NULL;
}

static struct error *read_control(struct loop *loop)
{
	struct control *control = &loop->recorder->control;

	control_receive(control);
	for (struct control_command command; control_next(control, &command); control_acknowledge(control))
		TRY(obey(loop, command));
	return NULL;
}

static uint64_t next_tick(const struct loop *loop)
{
	return loop->start + (loop->ticks + 1) * loop->tick_length;
}

static uint64_t next_glance(struct loop *loop)
{
	uint64_t count = loop->recorder->collector.new_tasks_and_mappings;

	if (count != loop->news_count)
		loop->last_news_time = loop->now;
	loop->news_count = count;

	uint64_t wait = MAXIMUM((loop->now - loop->last_news_time) / QUIET_GLANCES,
				SHORTEST_GLANCE_MILLISECONDS * NANOSECONDS_PER_MILLISECOND);
	return loop->longest_glance ? loop->now + MINIMUM(wait, loop->longest_glance) : NEVER;
}

static struct timespec time_until(uint64_t until)
{
	uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC), wait = until > now ? until - now : 0;

	return (struct timespec){ (time_t)(wait / NANOSECONDS_PER_SECOND),
				  (long)(wait % NANOSECONDS_PER_SECOND) };
}

static void rest(const struct loop *loop)
{
	struct timespec length = time_until(loop->rests_until);

	if (length.tv_nsec)
		nanosleep(&length, NULL);
}

static struct error *sleep_until_needed(struct loop *loop)
{
	const struct recorder *recorder = loop->recorder;
	uint64_t until =
		MINIMUM(MINIMUM(next_tick(loop), loop->enable_at), MINIMUM(loop->switch_at, loop->stop_at));
	bool watch_rests = loop->now < loop->watch_rests_until;
	size_t count = FIRST_CHANNEL_SLOT;

	loop->slots[INBOX_SLOT] = (struct pollfd){ recorder->inbox.ends[0], POLLIN };
	loop->slots[CONTROL_SLOT] = (struct pollfd){ recorder->control.commands, POLLIN };
	loop->slots[AGENT_SLOT] = (struct pollfd){ python_sampler_descriptor(recorder->python), POLLIN };
	until = MINIMUM(until, python_sampler_next_drain(recorder->python));
	until = MINIMUM(until, heap_tracker_next_drain(recorder->heap));
	until = MINIMUM(until, waits_next_look(recorder->collector.waits));
	VECTOR_FOR_EACH (channel, &recorder->channels) {
		enum channel_kind kind = (*channel)->kind;

		/* A backward ring is polled only to hear that its threads have ended. */
		loop->slots[count++] =
			(struct pollfd){ kind == CHANNEL_WATCH && watch_rests ? -1 :
										channel_descriptor(*channel),
					 kind == CHANNEL_BACKWARD ? 0 : POLLIN };
	}
	if (watch_rests)
		until = MINIMUM(until, loop->watch_rests_until);

	rest(loop);

	uint64_t glance = next_glance(loop);
	struct timespec timeout = time_until(MINIMUM(until, glance));
	if (ppoll(loop->slots, count, &timeout, NULL) < 0 && errno != EINTR)
		return error_system(errno, "cannot wait for the events");
	loop->now = clock_nanoseconds(CLOCK_MONOTONIC);
	return NULL;
}

/* Before the drain, so that whatever the drain misses wakes us. */
static void end_rest_of_watch(const struct loop *loop)
{
	VECTOR_FOR_EACH (channel, &loop->recorder->channels)
		if ((*channel)->kind == CHANNEL_WATCH && loop->now >= loop->watch_rests_until)
			ring_pause(&(*channel)->ring, false);
}

static void review_channels(struct loop *loop)
{
	const struct pollfd *slot = loop->slots + FIRST_CHANNEL_SLOT;
	bool has_thread = false;

	VECTOR_FOR_EACH (channel, &loop->recorder->channels) {
		if ((*channel)->kind == CHANNEL_WATCH && slot->revents & POLLIN) {
			loop->watch_rests_until = after(loop, WATCH_REST_MILLISECONDS);
			ring_pause(&(*channel)->ring, true);
		}
		if ((*channel)->kind == CHANNEL_DATA && slot->revents & POLLIN)
			loop->rests_until = loop->now + loop->rest_length;
		if (slot++->revents & (POLLHUP | POLLERR | POLLNVAL))
			(*channel)->ended++;
		has_thread |= channel_descriptor(*channel) >= 0;
	}
	if (!has_thread && loop->recorder->target.is_attached)
		stop_now(loop);
}

static struct error *pass_time(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;
	struct collector *collector = &recorder->collector;
	bool is_tick = loop->now >= next_tick(loop);

	if (is_tick) {
		loop->ticks = (loop->now - loop->start) / loop->tick_length;
		if (collector->meter)
			meter_tick(collector->meter, loop->ticks);
	}

	uint64_t news = writer_record_bytes(collector->writer) + collector->records.size -
			recorder->bytes_at_last_round;
	if (news >= ROUND_BYTES || (is_tick && (news || recorder->context.round_milliseconds)) ||
	    (news && recorder->options->no_buffering))
		TRY(recorder_end_round(recorder));
	if (loop->now >= loop->enable_at)
		TRY(obey_switch(loop, "", true));
	if (loop->now >= loop->stop_at)
		stop_now(loop);
	return NULL;
}

static struct error *watch_size(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;
	const struct record_options *options = recorder->options;
	uint64_t size = writer_size(recorder->collector.writer);

	if (options->most_bytes && recorder->earlier_bytes + size >= options->most_bytes) {
		recorder_announce(recorder, "The size limit of %" PRIu64 " KB is reached; stopping",
				  options->most_bytes / 1024);
		stop_now(loop);
	}
	if (loop->now >= loop->switch_at) {
		loop->switch_at += options->switching.nanoseconds;
		loop->wants_switch = true;
	}
	if (loop->is_done ||
	    !(loop->wants_switch || (options->switching.bytes && size >= options->switching.bytes)))
		return NULL;
	loop->wants_switch = false;
	return recorder_switch_file(recorder);
}

static struct error *go_round(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;

	TRY(sleep_until_needed(loop));
	recorder->result.wakeups++;
	end_rest_of_watch(loop);
	TRY(collector_drain(&recorder->collector, &recorder->channels));
	review_channels(loop);
	if (loop->slots[INBOX_SLOT].revents)
		read_inbox(loop);
	if (loop->slots[CONTROL_SLOT].revents)
		TRY(read_control(loop));
	if (recorder->workload.pid && workload_has_ended(&recorder->workload)) {
		/* Ctrl-C reaches us and the command at once. */
		read_inbox(loop);
		loop->is_done = true;
	}
	TRY(pass_time(loop));
	return watch_size(loop);
}

static struct error *start(struct loop *loop)
{
	struct recorder *recorder = loop->recorder;
	const struct plan *plan = &recorder->plan;
	int delay = recorder->options->delay_milliseconds;

	/* Listen first and look at /proc afterwards, or what happens in between would be in neither. */
	VECTOR_FOR_EACH (event, &plan->events)
		if (!plan->starts_at_exec && ((*event)->attribute.mmap || (*event)->role == ROLE_CLOCK))
			opened_event_control(&(*event)->opened, PERF_EVENT_IOC_ENABLE);
	if (delay && recorder->collector.meter)
		meter_pause(recorder->collector.meter, true);
	TRY(recorder_begin_file(recorder));
	loop->now = loop->start = clock_nanoseconds(CLOCK_MONOTONIC);
	if (!plan->starts_at_exec && !delay)
		switch_events(recorder, "", true);
	if (recorder->workload.pid)
		TRY(workload_release(&recorder->workload));
	if (recorder->context.on_start)
		recorder->context.on_start(recorder->workload.pid != 0);
	if (delay)
		recorder_announce(recorder, "Events disabled");
	return writer_publish(recorder->collector.writer);
}

/* A file must be copied before it is gone. A watch on the target's usual CPUs leaves only the rare move to us. */
static uint64_t choose_longest_glance(const struct recorder *recorder, uint64_t tick_length)
{
	size_t watches = 0;

	VECTOR_FOR_EACH (channel, &recorder->channels)
		watches += (*channel)->kind == CHANNEL_WATCH;
	if (!recorder->collector.keeper || watches == recorder->plan.online_cpus.count)
		return 0;
	return watches ? tick_length : LONGEST_GLANCE_MILLISECONDS * NANOSECONDS_PER_MILLISECOND;
}

static uint64_t choose_rest_length(const struct recorder *recorder)
{
	uint64_t ring_time = buffer_size_nanoseconds(&recorder->plan, recorder->channels.sizes.elsewhere);

	if (!recorder->collector.stacks || recorder->options->no_buffering)
		return 0;
	return MINIMUM(ring_time / RESTS_PER_RING, LONGEST_REST_MICROSECONDS * NANOSECONDS_PER_MICROSECOND);
}

struct error *recorder_loop(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	AUTO_FREE struct pollfd *slots =
		NEW_ARRAY(struct pollfd, FIRST_CHANNEL_SLOT + recorder->channels.count);
	struct loop loop = {
		.recorder = recorder,
		.slots = slots,
		.tick_length = (recorder->context.round_milliseconds ?: TICK_MILLISECONDS) *
			       NANOSECONDS_PER_MILLISECOND,
		.stop_at = NEVER,
	};
	struct error *error = start(&loop);

	loop.last_news_time = loop.now;
	loop.longest_glance = choose_longest_glance(recorder, loop.tick_length);
	loop.rest_length = choose_rest_length(recorder);
	loop.enable_at =
		options->delay_milliseconds > 0 ? after(&loop, (uint64_t)options->delay_milliseconds) : NEVER;
	loop.switch_at = options->switching.nanoseconds ? loop.now + options->switching.nanoseconds : NEVER;
	while (!error && !loop.is_done)
		error = go_round(&loop);
	/* If nobody reads any more, nobody wants the command either. */
	if (error && error->kind == ERROR_STOP)
		end_command(recorder);
	return error;
}
