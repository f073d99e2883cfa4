/* The text of `brisk doctor -i FILE`. */
#pragma once

#include "base/buffer.h"
#include "replay/replay.h"

/* The replay must have run with stacks and symbols. */
void diagnosis_print(struct buffer *out, const struct recording *recording, const struct replay *replay);
