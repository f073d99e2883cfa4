#pragma once

#include "base/buffer.h"
#include "perfdata/format.h"

/* As record_text_print, with the contents of the records that only a raw dump decodes. */
void record_details_print(const struct record *record, struct buffer *out);
