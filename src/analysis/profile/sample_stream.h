/* A recording's samples one by one and in order, each with its entry in a profile that grows as they come. */
#pragma once

#include "analysis/profile/profile.h"
#include "replay/consumer.h"

typedef struct error *sample_receiver(void *context, const struct item *item,
				      const struct profile_entry *entry);

/* A zeroed one is empty. */
struct sample_stream {
	/* Filled when the run ends. It is numbered in order of appearance, unless it is finished. */
	struct profile profile;

	/* The rest is private. */
	struct consumer collector;
	void *collector_state;
	sample_receiver *receive;
	void *context;
};

struct consumer sample_stream_consumer(struct sample_stream *stream, sample_receiver *receive, void *context);
void sample_stream_deinit(struct sample_stream *stream);
