#include "analysis/histogram/unnamed_note.h"

#include <math.h>

#include "analysis/findings.h"

static double share_of_samples(const struct quality *quality)
{
	uint64_t unnamed = quality->unmapped;

	VECTOR_FOR_EACH (row, &quality->binaries)
		unnamed += row->unnamed;
	return (double)unnamed / (double)MAXIMUM(quality->samples, 1);
}

bool note_unnamed_share(const struct profile *profile, uint32_t event, const struct quality *quality,
			struct notes *notes)
{
	const struct profile_event *shown = &profile->events.items[event];
	double counted = share_of_samples(quality), weight = 0;

	VECTOR_FOR_EACH (each, &profile->rows) {
		const struct profile_row *row = *each;

		if (row->event == event && (!row->place->name || row->place->name_is_place))
			weight += (double)row->tally.weight;
	}
	if (!shown->total.weight)
		return false;
	double weighed = weight / (double)shown->total.weight;

	if (!counted || fabs(weighed - counted) <= LEAST_SHARE_THAT_MATTERS)
		return false;
	notes_add(
		notes,
		"code without names has %.1f%% of the table of %s, which weighs that event's samples by period, "
		"and %.1f%% of the samples of all events",
		100 * weighed, shown->name, 100 * counted);
	return true;
}
