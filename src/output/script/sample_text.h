/* A sample's line after its start. */
#pragma once

#include "output/script/frame_text.h"

/* The data source's column is as wide as the widest so far, which only an ordered pass can know. */
struct growing_column {
	size_t end; /* in the buffer */
	size_t width; /* 0 if there is no such column */
	size_t cgroup_place; /* in the buffer: the same pass knows the paths of cgroups */
};

/* One worker's. A zeroed one is empty. */
struct sample_text_cache {
	struct recent_stacks stacks;
	uint64_t period; /* of a clock, it is the same every time */
	char period_text[16]; /* empty if there is none */
};

/* For `work` only. */
void sample_text_print(const struct script_style *style, struct sample_text_cache *cache,
		       const struct item *item, struct buffer *out, struct growing_column *column);
