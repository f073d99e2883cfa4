/* Encoding the header's feature sections, in the host's byte order. Each function appends to `out`. */
#pragma once

#include "perfdata/write/records.h"

/* A string as sections store it: a length, then padded text. */
void section_put_string(struct buffer *out, const char *text);

/* FEATURE_EVENT_DESC */
void section_put_events(struct buffer *out, struct event *const *events, size_t count);

/* FEATURE_GROUP_DESC. Appends nothing if there is no group. */
void section_put_groups(struct buffer *out, struct event *const *events, size_t count);

/* One row of FEATURE_BUILD_ID, which is also a whole HEADER_BUILD_ID record. */
void section_put_build_id(struct buffer *out, const struct build_id_record *entry);
