/*
 * Frames as scripts see them. Every worker's frame for the same address leads, through its memo, to
 * one place, on which the plug-in keeps what it derives from it. For `commit` only.
 */
#pragma once

#include "base/string_pool.h"
#include "replay/frame.h"
#include "scripting/plugin.h"

struct place {
	struct script_place shown;
	struct frame frame; /* a copy, without its mapping and memo */
	uint64_t mapping_id;
	uintptr_t serial;
	bool has_source_line;
};

/* A zeroed table is empty. */
struct places {
	VECTOR(struct place *) by_serial;
	uintptr_t forgotten; /* the serials up to this one are stale */
	struct hash_table by_address;
	struct arena arena;
	struct string_pool build_ids;
};

struct place *places_find_or_add(struct places *places, struct frame *frame);

static inline struct place *places_get(struct places *places, struct frame *frame)
{
	uintptr_t serial = (uintptr_t)frame->memo;

	if (LIKELY(serial > places->forgotten))
		return places->by_serial.items[serial - places->forgotten - 1];
	return places_find_or_add(places, frame);
}

/* Sets `shown.source_line`, for a frame of an unwound stack. */
void places_add_source_line(struct places *places, struct place *place);

/* Then it is time to forget them all, which keeps memory bounded. */
static inline bool places_are_many(const struct places *places)
{
	return places->by_serial.count >= 24000;
}

void places_forget(struct places *places, const struct script_language *language, void *interpreter);

/* After places_forget. */
void places_deinit(struct places *places);
