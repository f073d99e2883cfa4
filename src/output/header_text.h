/* The comment block that describes a recording. */
#pragma once

#include "perfdata/recording.h"

/* `in_full` adds the machine's topology. */
void header_text_print(const struct recording *recording, bool in_full, struct buffer *out);

/* Appends a group's name, if it has one, and its events in braces. */
void group_text_print(const struct recording *recording, const struct event *leader, struct buffer *out);
