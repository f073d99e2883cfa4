#include "capture/waits/probe.h"

#include <sys/ioctl.h>

#include "base/file.h"
#include "capture/ring.h"

enum { PERIOD_NANOSECONDS = 20000, RING_BYTES = 64 * 1024, MOST_COPIED_BYTES = 56 * 1024 };

struct stack_probe {
	const struct event *stored;
	int descriptor;
	struct ring ring;
	bool is_set;
};

struct stack_probe *stack_probe_create(const struct planned_event *event, pid_t tid)
{
	struct perf_event_attr attribute = event->attribute;
	struct stack_probe *probe = NEW(struct stack_probe);

	attribute.config = PERF_COUNT_SW_CPU_CLOCK;
	attribute.sample_period = PERIOD_NANOSECONDS;
	attribute.sample_stack_user = MINIMUM(attribute.sample_stack_user, (uint32_t)MOST_COPIED_BYTES);
	attribute.read_format = attribute.inherit = attribute.inherit_stat = attribute.enable_on_exec = 0;
	attribute.disabled = attribute.exclude_kernel = attribute.exclude_hv =
		attribute.exclude_callchain_kernel = 1;
	*probe = (struct stack_probe){ event->stored, event_open_once(&attribute, tid, -1, -1, 0) };
	if (probe->descriptor >= 0 && !ring_map(&probe->ring, probe->descriptor, RING_BYTES, false))
		return probe;
	stack_probe_destroy(probe);
	return NULL;
}

void stack_probe_destroy(struct stack_probe *probe)
{
	if (!probe)
		return;
	ring_unmap(&probe->ring);
	descriptor_close(&probe->descriptor);
	free(probe);
}

void stack_probe_set(struct stack_probe *probe)
{
	if (!probe->is_set)
		probe->is_set = !ioctl(probe->descriptor, PERF_EVENT_IOC_REFRESH, 1);
}

void stack_probe_collect(struct stack_probe *probe, struct buffer *out)
{
	if (!probe->is_set)
		return;
	ring_refresh(&probe->ring);
	for (const struct record *record; (record = ring_peek(&probe->ring));
	     ring_advance(&probe->ring, record)) {
		size_t body = out->size + sizeof(*record);

		if (record->type != PERF_RECORD_SAMPLE)
			continue;
		buffer_add(out, record, record->size);
		store_u64(out->data + body + probe->stored->offsets.id, probe->stored->ids.items[0]);
		probe->is_set = false;
	}
	ring_give_back(&probe->ring, probe->ring.tail);
}
