/* A sample's line after its start. */
#pragma once

#include "output/script/frame_text.h"

/* The data source's column is as wide as the widest so far, which only an ordered pass can know. */
struct growing_column {
	size_t end; /* in the buffer */
	size_t width; /* 0 if there is no such column */
	size_t cgroup_place; /* in the buffer: the same pass knows the paths of cgroups */
};

/* For `work` only. */
void sample_text_print(const struct script_style *style, struct recent_stacks *recent, const struct item *item, struct buffer *out,
		       struct growing_column *column);
