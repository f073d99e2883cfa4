#include "capture/python/timer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/agent/launch.h"
#include "capture/proc.h"

enum {
	SHORTEST_PERIOD = 100000, /* a snapshot costs its thread some 20 microseconds */
	/* With the event's very period, the event could fall into the handler every time. */
	PERIOD_SKEW = 256,
	CREDIT_PERIODS = 8,
	STATUS_BYTES = 16384,
	SPARE_QUEUED_SIGNALS = 1024,
	SPARE_DESCRIPTORS = 64, /* the recorder has files to open too */
};

#define FIRST_REST (10 * NANOSECONDS_PER_MILLISECOND)
#define LONGEST_REST (4 * NANOSECONDS_PER_SECOND)

static bool is_clock(const struct perf_event_attr *attribute)
{
	return attribute->type == PERF_TYPE_SOFTWARE && (attribute->config == PERF_COUNT_SW_CPU_CLOCK ||
							 attribute->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* The upper half of the number may name one kind of core. */
static bool is_cycles(const struct perf_event_attr *attribute)
{
	return attribute->type == PERF_TYPE_HARDWARE &&
	       (uint32_t)attribute->config == PERF_COUNT_HW_CPU_CYCLES;
}

static bool can_replace(const struct planned_event *event)
{
	const uint64_t fields = (SAMPLE_FIXED_FIELDS & ~(uint64_t)PERF_SAMPLE_ADDR) | PERF_SAMPLE_CALLCHAIN |
				PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	const struct perf_event_attr *attribute = &event->attribute;

	if (event->role != ROLE_SAMPLED || event->call_graph.mode != CALL_GRAPH_UNWIND || event->cgroup ||
	    attribute->exclude_user || attribute->sample_type & ~fields || !attribute->sample_period)
		return false;
	if (attribute->freq && attribute->sample_type & PERF_SAMPLE_PERIOD)
		return is_clock(attribute) || is_cycles(attribute);
	return is_clock(attribute) && (attribute->freq ? NANOSECONDS_PER_SECOND / attribute->sample_freq :
							 attribute->sample_period) >= SHORTEST_PERIOD;
}

const struct planned_event *python_timer_replaced_event(const struct plan *plan)
{
	/* A timer follows its thread to every CPU, and a snapshot has only the registers that unwinding needs. */
	if (plan->target->has_cpu_list || plan->options->user_registers)
		return NULL;
	VECTOR_FOR_EACH (event, &plan->events)
		if (can_replace(*event))
			return *event;
	return NULL;
}

bool python_timer_replaces(const struct plan *plan, const struct planned_event *event)
{
	const struct planned_event *first = python_timer_replaced_event(plan);

	return event == first || (first && is_cycles(&first->attribute) && is_cycles(&event->attribute) &&
				  first->attribute.config != event->attribute.config && can_replace(event));
}

static uint64_t period_for(const struct perf_event_attr *attribute)
{
	uint64_t period =
		attribute->freq ? NANOSECONDS_PER_SECOND / attribute->sample_freq : attribute->sample_period;

	period = MAXIMUM(period, (uint64_t)SHORTEST_PERIOD);
	return period + period / PERIOD_SKEW;
}

static uint64_t status_number(const char *status, const char *key, int base, char **end)
{
	const char *line = strstr(status, key);

	return strtoull(line ? line + strlen(key) : "", end, base);
}

/* Half of the queue takes a program several drains to fill. */
static bool has_queue_room(const char *status)
{
	char *slash;
	uint64_t queued = status_number(status, "\nSigQ:", 10, &slash);

	return *slash == '/' &&
	       strtoull(slash + 1, NULL, 10) >= queued + MAXIMUM(queued, (uint64_t)SPARE_QUEUED_SIGNALS);
}

bool python_timers_have_queue_room(void)
{
	char status[STATUS_BYTES];

	return proc_read(status, sizeof(status), "/proc/self/status") && has_queue_room(status);
}

/* Without a handler the signal would end the program, and a debugger would stop at each. */
static bool can_take_signal(int32_t pid, int32_t tid)
{
	const uint64_t bit = UINT64_C(1) << (AGENT_SIGNAL - 1);
	char status[STATUS_BYTES];

	if (!proc_read(status, sizeof(status), "/proc/%d/task/%d/status", pid, tid))
		return false;
	return status_number(status, "\nSigCgt:", 16, NULL) & bit &&
	       !(status_number(status, "\nSigBlk:", 16, NULL) & bit) &&
	       !status_number(status, "\nTracerPid:", 10, NULL) &&
	       status_number(status, "\nSeccomp_filters:", 10, NULL) <= agent_count_seccomp_filters() &&
	       has_queue_room(status);
}

static bool direct_signal(int descriptor, int32_t tid)
{
	return !fcntl(descriptor, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid }) &&
	       !fcntl(descriptor, F_SETSIG, AGENT_SIGNAL) && !fcntl(descriptor, F_SETFL, O_ASYNC);
}

struct error *python_timer_start(struct python_timer *timer, const struct plan *plan, int32_t pid,
				 int32_t tid)
{
	const struct planned_event *event = python_timer_replaced_event(plan);

	if (!event)
		return NULL;
	struct perf_event_attr attribute = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attribute),
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = period_for(&event->attribute),
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.remove_on_exec = 1,
	};
	int descriptor = event_open_once(&attribute, tid, -1, -1, 0);

	/* An exec before the opening has taken the handler away, and a later one takes the timer. */
	timer->descriptor = MAXIMUM(descriptor, -1);
	if (descriptor >= 0 && descriptor < getdtablesize() - SPARE_DESCRIPTORS &&
	    can_take_signal(pid, tid) && direct_signal(descriptor, tid) &&
	    !ioctl(descriptor, PERF_EVENT_IOC_ENABLE, 0)) {
		timer->start_time = clock_nanoseconds(plan->clock_id);
		timer->unanswered = timer->empty = 0;
		timer->credit = 0;
		timer->event = event;
		return NULL;
	}
	python_timer_rest(timer, clock_nanoseconds(plan->clock_id), FIRST_REST);
	return descriptor == -EINVAL ? error_create("the agent needs Linux 5.13") : NULL;
}

void python_timer_rest(struct python_timer *timer, uint64_t time, uint64_t least)
{
	descriptor_close(&timer->descriptor);
	timer->retry_wait = MAXIMUM(MINIMUM(4 * timer->retry_wait, LONGEST_REST), least);
	timer->retry_time = time + timer->retry_wait;
}

void python_timer_give_up(struct python_timer *timer, const struct planned_event *event, uint64_t period)
{
	timer->event = event;
	timer->credit += timer->credit ? period : CREDIT_PERIODS * period;
}

/* The kernel keeps changing the period of cycles. So the snapshots share out those that were counted. */
uint64_t python_timer_take_period(struct python_timer *timer)
{
	uint64_t period = timer->credit / CREDIT_PERIODS;

	timer->credit -= period;
	return is_clock(&timer->event->attribute) ? period_for(&timer->event->attribute) : period;
}
