/* The field `metric`: the ratios that `stat` prints, for the counts that one sample of a group read. */
#pragma once

#include "analysis/counts/table.h"
#include "replay/consumer.h"

/* For the commit stage. A zeroed one is empty. */
struct group_reading {
	const struct record *record; /* the sample whose members are being gathered, or NULL */
	struct buffer line_start;
	struct count_table table;
	VECTOR(struct count_value) values;
};

/* Adds a member's count. `line_start` is what its line began with. */
void group_reading_add(struct group_reading *reading, const struct item *item, struct span line_start);

/* Prints a line for each ratio that the gathered counts give, and forgets them. */
void group_reading_flush(struct group_reading *reading, struct buffer *out);

void group_reading_deinit(struct group_reading *reading);
