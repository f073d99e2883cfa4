/* Rewrites a recording that was cut short, damaged or streamed as a finished file, which perf reads. */
#pragma once

#include "perfdata/recording.h"

/* Damage in the input is a note: what precedes it is written. */
MUST_USE struct error *repair_recording(struct recording *recording, const char *output_path,
					struct notes *notes, uint64_t *samples);

/*
 * Writes the samples of two runs as one recording, without their exact totals. The output may be
 * the file of either. Events that are alike become one. Damage is an error here.
 */
MUST_USE struct error *join_recordings(struct recording *first, struct recording *second,
				       const char *output_path, struct notes *notes, uint64_t *samples);
