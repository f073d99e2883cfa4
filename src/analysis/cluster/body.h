/* The body of a summary: its lists, one after the other. */
#pragma once

#include "analysis/cluster/reduction.h"

void body_put(const struct reduction *reduction, struct buffer *out);

/* Fills a zeroed reduction with copies. Returns what is wrong with the body, or NULL. */
const char *body_take(struct reduction *out, struct span body);
