/* The source lines of one function as text. The sheet is finished, and holds only that function. */
#pragma once

#include "output/annotate/style.h"

/* What -l puts first: the lines with a notable share, the hottest first. Nothing if there are none. */
void sheet_add_summary(struct buffer *out, const struct source_sheet *sheet,
		       const struct sampled_function *function, const struct annotation_style *style);

/* The function's own lines, and then the sampled lines of what was inlined from other files. */
void sheet_add_source(struct buffer *out, const struct source_sheet *sheet,
		      const struct sampled_function *function, const struct annotation_style *style);
