/* Sort keys that read a binary's line table. */
#pragma once

#include "analysis/histogram/sort_key.h"

/* Appends "FILE:LINE". Returns false, and appends nothing, if that is not known. */
bool place_source_line(const struct profile_frame *place, bool is_full_path, struct buffer *out);

void describe_source_line(const struct key_subject *subject, struct buffer *out);
void describe_source_file(const struct key_subject *subject, struct buffer *out);
