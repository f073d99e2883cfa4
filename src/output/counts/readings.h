#pragma once

#include "base/sink.h"
#include "perfdata/recording.h"

/* What `script` prints of a `stat record` file: a line for each counter in each round, unscaled. */
MUST_USE struct error *readings_print(struct recording *recording, struct sink *sink);
