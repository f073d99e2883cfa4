/* `brisk waits`, for a person and as JSON. */
#pragma once

#include "analysis/waits/causes.h"
#include "base/json.h"

struct waits_style {
	uint64_t most_causes; /* of contention, and again of the rest */
	uint64_t most_stacks; /* of each cause's waiters, and again of its holders */
};

#define WAITS_USUAL_STYLE ((struct waits_style){ 10, 3 })

/* Names are escaped for a terminal. */
void waits_add_text(const struct wait_causes *causes, struct waits_style style, struct buffer *out);
void waits_add_json(const struct wait_causes *causes, struct waits_style style, const char *key,
		    struct json *json);
