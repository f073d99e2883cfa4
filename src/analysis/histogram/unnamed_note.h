#pragma once

#include "profile/profile.h"
#include "replay/quality.h"

/*
 * Findings count the samples of all events alike, but a table weighs those of one. Where that gives code without
 * names another share, this adds a note with both and returns true.
 */
bool note_unnamed_share(const struct profile *profile, uint32_t event, const struct quality *quality,
			struct notes *notes);
