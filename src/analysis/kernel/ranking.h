/* Sorting by figures that the user names. A row is any structure that begins with its array of uint64_t figures. */
#pragma once

#include "base/text.h"

enum { MOST_RANKING_KEYS = 16, RISING = 0x80 };

struct figure_name {
	const char *name; /* NULL ends a table */
	uint8_t key; /* the figure's index; the largest comes first, unless RISING is added */
};

/* A zeroed ranking is empty. */
struct ranking {
	uint8_t keys[MOST_RANKING_KEYS];
	size_t count;
};

/* Does nothing if it has that figure already. */
void ranking_add(struct ranking *ranking, uint8_t key);

/* Adds the figures that a list between commas names. */
MUST_USE struct error *ranking_parse(struct ranking *ranking, const struct figure_name *names,
				     const char *list);

/* Sorts an array of pointers to rows. Only the first `wanted` need to be right afterwards. */
void ranking_sort(const struct ranking *ranking, void *rows, size_t count, size_t wanted);
