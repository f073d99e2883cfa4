/* Schedules the stages on threads. */
#pragma once

#include "replay/sequencer.h"

MUST_USE struct error *pipeline_run(struct sequencer *sequencer, const struct consumer *consumer,
				    const struct replay_options *options, struct quality *quality);
