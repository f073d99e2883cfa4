/* ocount's layouts. */
#pragma once

#include "analysis/counts/table.h"
#include "base/buffer.h"

/* `subject` is such as "/bin/ls" or "the whole system". `is_interval` adds the time of day. */
void ocount_add_table(struct buffer *out, const struct count_table *table, const char *subject,
		      bool is_interval);
void ocount_add_brief(struct buffer *out, const struct count_table *table, bool is_interval);
