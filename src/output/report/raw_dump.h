/* Every record of a recording, as bytes and decoded: `report -D`. */
#pragma once

#include "analysis/event_statistics.h"
#include "base/sink.h"

struct raw_dump {
	const struct recording *recording;
	struct event_statistics *by_event; /* is filled on the way */
	struct sink *sink;

	const struct record *last_record; /* private; only compared */
	uint64_t last_offset; /* private */
};

struct consumer raw_dump_consumer(struct raw_dump *dump);
