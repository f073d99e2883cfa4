/*
 * A flame graph as one SVG file. It holds the picture twice: drawn, for viewers that run no scripts,
 * and as data, from which flame.js draws it again to the window's width and at every zoom.
 */
#pragma once

#include "analysis/comparison/flame_change.h"
#include "base/sink.h"

struct flame_picture {
	const char *title;
	const struct profile_event *event;
	bool is_icicle; /* the root is at the top */
	bool is_reversed; /* only said in the subtitle */
	const struct flame_change *change; /* or NULL; colours the boxes by how their shares changed */
};

MUST_USE struct error *flame_svg_write(const struct flame_tree *tree, const struct flame_picture *picture,
				       unsigned jobs, struct sink *sink);
