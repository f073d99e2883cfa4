#pragma once

#include "base/buffer.h"

/* Appends "K|Z" for "GFP_KERNEL|__GFP_ZERO". A flag that has no initials keeps its name. */
void page_flags_abbreviate(const char *names, struct buffer *out);
