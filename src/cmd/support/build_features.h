/* The optional features of this brisk, by perf's names. */
#pragma once

#include "base/text.h"

struct build_feature {
	const char *name, *meaning;
	bool is_present;
};

struct build_features {
	struct build_feature *items;
	size_t count, capacity;
};

void build_features_list(struct build_features *out);

/* Appends its line of `version --build-options`. */
void build_feature_describe(const struct build_feature *feature, struct buffer *out);
