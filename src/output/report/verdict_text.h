/* The costs before and after, for a person, for a pull request or for a program. */
#pragma once

#include "analysis/comparison/verdict.h"

enum verdict_form { VERDICT_AS_TEXT, VERDICT_AS_MARKDOWN, VERDICT_AS_JSON };

void verdict_add(const struct verdict *verdict, enum verdict_form form, struct buffer *out);
