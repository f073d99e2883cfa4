/* Encoding the header's feature sections, in the host's byte order. Each function appends to `out`. */
#pragma once

#include "base/buffer.h"
#include "perfdata/event.h"
#include "perfdata/side_band.h"

static inline void put_u16(struct buffer *out, uint16_t value)
{
	buffer_add(out, &value, sizeof(value));
}

static inline void put_u32(struct buffer *out, uint32_t value)
{
	buffer_add(out, &value, sizeof(value));
}

static inline void put_u64(struct buffer *out, uint64_t value)
{
	buffer_add(out, &value, sizeof(value));
}

/* The text, a NUL, and zeros up to a multiple of `alignment`. */
void put_padded_text(struct buffer *out, const char *text, size_t alignment);

/* A string as sections store it: a length, then padded text. */
void section_put_string(struct buffer *out, const char *text);

/* FEATURE_EVENT_DESC */
void section_put_events(struct buffer *out, struct event *const *events, size_t count);

/* FEATURE_GROUP_DESC. Appends nothing if there is no group. */
void section_put_groups(struct buffer *out, struct event *const *events, size_t count);

/* One row of FEATURE_BUILD_ID, which is also a whole HEADER_BUILD_ID record. */
void section_put_build_id(struct buffer *out, const struct build_id_record *entry);
