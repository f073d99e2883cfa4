/* The body of a summary: its lists, one after the other. docs/cluster.md specifies them. */
#pragma once

#include "profile/summary/reduction.h"

enum { SUMMARY_VERSION = 2 };
enum { EVENT_IS_TIME = 1, EVENT_HAS_STACKS = 2, EVENT_FLAG_LIMIT = 4 };
enum { FRAME_KIND_MASK = 3, FRAME_IS_INLINED = 4, FRAME_NAME_IS_PLACE = 8, FRAME_FLAG_LIMIT = 16 };

/* The reduction must have been made here, not read. Equal ones give equal bytes. */
void body_put(const struct reduction *reduction, struct buffer *out);

/* Fills a zeroed reduction with copies. Returns what is wrong with the body, or NULL. */
const char *body_take(struct reduction *out, struct span body, uint32_t version);
