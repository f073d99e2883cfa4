/* Machine code in `script`'s text. For `work` only. */
#pragma once

#include "output/script/style.h"

/* The fields insn and insnlen: the sampled instruction. */
void code_text_print_instruction(const struct script_style *style, const struct item *item,
				 struct buffer *out);

/* The field brstackinsn: every instruction from the oldest recorded branch to the sample. */
void code_text_print_path(const struct script_style *style, const struct item *item, struct buffer *out);
