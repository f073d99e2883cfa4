/*
 * A flame graph as one SVG file. It holds the picture twice: drawn, for viewers that run no scripts,
 * and as data, from which flame.js draws it again to the window's width and at every zoom.
 */
#pragma once

#include "analysis/comparison/flame_change.h"

struct flame_picture {
	const char *title;
	const char *event_name; /* may be empty */
	bool is_icicle; /* the root is at the top */
	bool is_reversed; /* only said in the subtitle */
	const struct flame_change *change; /* or NULL; colours the boxes by how their shares changed */
};

/* Appends the document. The tree must have been laid out. */
void flame_svg_write(const struct flame_tree *tree, const struct flame_picture *picture, struct buffer *out);
