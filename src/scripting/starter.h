/* --gen-script: a script that prints every sample of a recording, for the user to start from. */
#pragma once

#include "scripting/languages.h"
#include "tracefmt/catalog.h"

void starter_write(struct buffer *out, const struct language *language, const struct recording *recording,
		   const struct trace_catalog *catalog);
