/* Lists such as "0,2-5", as CPUs are written on command lines and in sysfs. */
#pragma once

#include "base/vector.h"

struct number_range {
	uint32_t first, last;
};

struct number_ranges {
	struct number_range *items;
	size_t count, capacity;
};

/* Adds to what the list holds. */
MUST_USE struct error *number_ranges_parse(struct number_ranges *ranges, const char *text);
bool number_ranges_contain(const struct number_ranges *ranges, uint32_t number);
void number_ranges_deinit(struct number_ranges *ranges);
