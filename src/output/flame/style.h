/* How a flame graph's boxes look, in any medium. */
#pragma once

#include "profile/flame_tree.h"

/* What a box's colour tells. */
enum flame_kind {
	FLAME_USER,
	FLAME_KERNEL,
	FLAME_JIT,
	FLAME_INTERPRETED,
	FLAME_INLINED,
	FLAME_UNKNOWN,
	FLAME_THREAD,
	FLAME_WAITING,
	FLAME_RUNNABLE,
	FLAME_KIND_COUNT
};

enum flame_kind flame_kind_of(const struct profile_frame *label);

/* The kind's name in a legend. */
const char *flame_kind_name(enum flame_kind kind);

/* 0xRRGGBB, light enough for black text. A name has the same colour in every graph. */
uint32_t flame_colour(const struct profile_frame *label);
uint32_t flame_kind_colour(enum flame_kind kind);

/* From blue at -1, through grey, to red at 1. */
uint32_t flame_change_colour(double strength);

/* A label's name, and shorter forms of it for narrow boxes. */
struct flame_caption {
	const char *name;
	const char *brief; /* without the insides of its brackets: "std::vector<…>::at(…)" */
	const char *unqualified; /* the end of `brief`, without class and namespace: "at(…)" */
};

/* `brief` is kept in `room`, which it empties first. */
struct flame_caption flame_caption_of(const struct profile_frame *label, struct buffer *room);

/* Appends the most telling form that fits in that many columns of a fixed-width font. */
void flame_caption_fit(const struct flame_caption *caption, size_t columns, struct buffer *out);

/* Appends any text, with "…" for its end if it needs more than that many columns. */
void flame_text_fit(const char *text, size_t columns, struct buffer *out);
