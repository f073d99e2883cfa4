/* Rewrites a recording that was cut short, damaged or streamed as a finished file, which perf reads. */
#pragma once

#include "perfdata/recording.h"

/* Damage in the input is a note: what precedes it is written. */
MUST_USE struct error *repair_recording(struct recording *recording, const char *output_path,
					struct notes *notes, uint64_t *samples);
