/* What describes the events: features, and the records that stand for a header in pipe mode. */
#pragma once

#include "perfdata/recording.h"

/* Whether a record of this type shows that the description is complete. */
static inline bool ends_prelude(uint32_t type)
{
	return type == PERF_RECORD_SAMPLE || type == RECORD_FINISHED_INIT || type == RECORD_STAT ||
	       type == RECORD_STAT_ROUND;
}

/* Passes over records of other types. */
MUST_USE struct error *header_record_apply(struct recording *recording, const struct record *record);

/* Adds a feature, and applies what it says about the events' names and groups. */
MUST_USE struct error *header_feature_apply(struct recording *recording, unsigned feature,
					    struct span section);

/* Names the tracepoints with this id, as recordings before Linux 3.11 do. */
void header_name_tracepoints(struct recording *recording, uint64_t id, const char *name, size_t most);

/* Adds an event, from an attribute and ids in the recording's byte order. */
MUST_USE struct error *recording_add_event(struct recording *recording, struct span attribute,
					   struct span ids);
