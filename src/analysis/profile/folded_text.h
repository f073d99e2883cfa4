/* Filling a profile from folded stacks: lines such as "main;parse;read_[k] 12". */
#pragma once

#include "analysis/profile/line_reader.h"
#include "analysis/profile/profile.h"

/* Whether the line has the shape of a folded stack. */
bool folded_text_recognises(struct slice line);

/* A bad line is an error, but all the others are read first. */
MUST_USE struct error *folded_text_read(struct line_reader *lines, struct profile *profile);
