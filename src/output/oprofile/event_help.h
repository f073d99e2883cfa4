/* ophelp's lists. */
#pragma once

#include "base/buffer.h"
#include "events/oprofile_events.h"

void ophelp_add_text(struct buffer *out, const struct masked_events *known, const char *cpu_type);
void ophelp_add_xml(struct buffer *out, const struct masked_events *known, const char *cpu_type);
