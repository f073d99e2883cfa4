#pragma once

#include <math.h>

#include "output/sched/columns.h"

/* As "%*.3f" does, for tables with a row for each event or address. */
static inline void add_three_decimals(struct buffer *out, double value, int width)
{
	double thousandths = value * 1000 + 0.5;
	uint64_t rounded = value >= 0 && value < 1e9 ? (uint64_t)thousandths : 0;

	/* Close to a tie, the product is not exact enough to decide. */
	if (UNLIKELY(fabs(thousandths - (double)rounded - 0.5) > 0.499)) {
		buffer_printf(out, "%*.3f", width, value);
		return;
	}
	buffer_add_unsigned(out, rounded / 1000, width - 4);

	char *fraction = buffer_reserve(out, 4);

	out->size += 4;
	fraction[0] = '.';
	store_three_digits(fraction + 1, (uint32_t)(rounded % 1000));
}
