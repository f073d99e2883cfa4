#include "cmd/support/guest_options.h"

static const char *const names[] = { [SIDE_HOST] = "host", [SIDE_GUEST] = "guest", [SIDE_BOTH] = "both" };

struct error *side_option(void *field, const char *value)
{
	for (enum side side = SIDE_HOST; side <= SIDE_BOTH; side++) {
		if (text_equal(value, names[side])) {
			*(enum side *)field = side;
			return NULL;
		}
	}
	return error_usage("'%s' is none of host, guest and both", value);
}

const char *side_name(enum side side)
{
	return names[side];
}
