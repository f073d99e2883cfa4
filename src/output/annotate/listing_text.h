/* A listing as text. The function is the one that it was counted from. */
#pragma once

#include "output/annotate/style.h"

/* As `perf annotate --stdio`: objdump's text, with addresses. */
void listing_add_plain(struct buffer *out, const struct listing *listing,
		       const struct sampled_function *function, const struct annotation_style *style,
		       bool with_source);

/* As `perf annotate --stdio2`: labels and arrows in place of addresses. */
void listing_add_labelled(struct buffer *out, const struct listing *listing,
			  const struct sampled_function *function, const struct annotation_style *style,
			  bool with_source);

/* As `jit-annotate` shows a function of one event, which ran at `address`. */
void listing_add_counted(struct buffer *out, const struct listing *listing, const char *event_name,
			 const char *name, uint64_t address, bool shows_bytes);

/* The text of a row that is no instruction, escaped. */
void listing_add_row_text(struct buffer *out, const struct listing_row *row);

/* Two columns that say where an instruction leads: "↑ ", "↓ ", "→ " for a call, "← " for a return. */
const char *listing_arrow(const struct listing *listing, const struct instruction *instruction);
