/* One recorded event: its attribute, its name, and where the fields of its records lie. */
#pragma once

#include "base/vector.h"
#include "perfdata/format.h"

/* Offsets into a sample's body, or NO_FIELD. These fields precede every one of variable size. */
struct sample_offsets {
	uint8_t id, ip, thread, time, address, stream_id, cpu, period;
	uint8_t end;
};

enum { NO_FIELD = UINT8_MAX };

/* The PERF_SAMPLE_ bits of those fields, and of the ids that end other records, in stored order. */
extern const uint64_t sample_fixed_fields[9];
extern const uint64_t trailer_fields[6];

struct event {
	unsigned index; /* in the recording */
	char *name; /* as perf prints it, such as "cycles:ppp" or "sched:sched_switch" */
	union {
		struct perf_event_attr attribute;
		uint8_t attribute_bytes[ATTRIBUTE_MOST_BYTES]; /* zero beyond attribute.size */
	};
	VECTOR(uint64_t) ids;

	struct event *leader; /* itself, outside a group */
	unsigned group_size; /* of a leader, with itself; 1 outside a group */
	char *group_name; /* of a leader, or NULL */

	char *unit; /* or NULL */
	double scale;

	struct sample_offsets offsets;
	/* The ids that end other kernel records. Offsets count from the first of them. */
	struct sample_offsets trailer;
	uint8_t trailer_size;
};

/* Takes the attribute in the host's byte order. The name starts as NULL. */
struct event *event_create(const void *attribute, size_t size, unsigned index);
void event_destroy(struct event *event);

static inline bool event_has(const struct event *event, uint64_t sample_type_bits)
{
	return event->attribute.sample_type & sample_type_bits;
}

/* The name that perf derives from an attribute alone, with modifiers. The caller frees it. */
MUST_USE char *event_name_from_attribute(const struct perf_event_attr *attribute);

/* "cycles:u" for "cpu_atom/cycles/u". NULL unless the name begins with the PMU of one kind of core. The caller frees it. */
MUST_USE char *event_name_for_all_cores(const char *name);
