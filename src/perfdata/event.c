#include "perfdata/event.h"

const uint64_t sample_fixed_fields[9] = {
	PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,	       PERF_SAMPLE_TID, PERF_SAMPLE_TIME,   PERF_SAMPLE_ADDR,
	PERF_SAMPLE_ID,		PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_CPU, PERF_SAMPLE_PERIOD,
};

const uint64_t trailer_fields[6] = {
	PERF_SAMPLE_TID,       PERF_SAMPLE_TIME, PERF_SAMPLE_ID,
	PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_CPU,	 PERF_SAMPLE_IDENTIFIER,
};

static uint8_t *offset_of_field(struct sample_offsets *offsets, uint64_t field)
{
	switch (field) {
	case PERF_SAMPLE_IP:
		return &offsets->ip;
	case PERF_SAMPLE_TID:
		return &offsets->thread;
	case PERF_SAMPLE_TIME:
		return &offsets->time;
	case PERF_SAMPLE_ADDR:
		return &offsets->address;
	case PERF_SAMPLE_STREAM_ID:
		return &offsets->stream_id;
	case PERF_SAMPLE_CPU:
		return &offsets->cpu;
	case PERF_SAMPLE_PERIOD:
		return &offsets->period;
	default:
		return &offsets->id;
	}
}

static struct sample_offsets lay_out(uint64_t sample_type, const uint64_t *fields, size_t count)
{
	struct sample_offsets offsets;

	memset(&offsets, NO_FIELD, sizeof(offsets));
	offsets.end = 0;
	for (size_t i = 0; i < count; i++) {
		if (!(sample_type & fields[i]))
			continue;
		*offset_of_field(&offsets, fields[i]) = offsets.end;
		offsets.end += 8;
	}
	return offsets;
}

struct event *event_create(const void *attribute, size_t size, unsigned index)
{
	struct event *event = NEW(struct event);

	memcpy(event->attribute_bytes, attribute, MINIMUM(size, sizeof(event->attribute_bytes)));
	uint64_t sample_type = event->attribute.sample_type;

	event->index = index;
	event->leader = event;
	event->group_size = 1;
	event->scale = 1;
	event->offsets = lay_out(sample_type, sample_fixed_fields, COUNT_OF(sample_fixed_fields));
	event->trailer = lay_out(event->attribute.sample_id_all ? sample_type : 0, trailer_fields,
				 COUNT_OF(trailer_fields));
	event->trailer_size = event->trailer.end;
	return event;
}

void event_destroy(struct event *event)
{
	if (!event)
		return;
	free(event->name);
	free(event->group_name);
	free(event->unit);
	VECTOR_DEINIT(&event->ids);
	free(event);
}
