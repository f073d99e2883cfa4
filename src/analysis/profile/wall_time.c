#include "analysis/profile/wall_time.h"

#include "perfdata/off_cpu.h"

static const struct profile_stack *with_waiting_frame(struct profile *profile,
						      const struct profile_stack *stack)
{
	AUTO_FREE const struct profile_frame **frames =
		NEW_ARRAY(const struct profile_frame *, stack->depth + 1);

	memcpy(frames, stack->frames, stack->depth * sizeof(const struct profile_frame *));
	frames[stack->depth] =
		profile_frame(profile, (struct profile_frame){ profile_string(profile, WAITING_FRAME_NAME) });
	return profile_stack(profile, frames, stack->depth + 1);
}

bool profile_add_wall_time(struct profile *profile)
{
	const struct profile_event *waits = NULL, *clock = NULL;

	VECTOR_FOR_EACH (event, &profile->events) {
		const char *name = (*event)->name;

		if (text_equal(name, OFF_CPU_EVENT_NAME))
			waits = *event;
		else if (!clock &&
			 (text_starts_with(name, "cpu-clock") || text_starts_with(name, "task-clock")))
			clock = *event;
	}
	if (!waits || (!clock && profile->events.count > 1))
		return false;

	const struct profile_event *both =
		profile_event(profile, profile_string(profile, WALL_TIME_EVENT_NAME), UINT64_MAX);
	for (size_t i = 0, count = profile->entries.count; i < count; i++) {
		struct profile_entry entry = *profile->entries.items[i];

		if (entry.event == waits)
			entry.stack = with_waiting_frame(profile, entry.stack);
		if (entry.event == waits || entry.event == clock)
			tally_add(&profile_entry(profile, both, entry.thread, entry.stack)->tally,
				  entry.tally);
	}
	profile_finish(profile);
	return true;
}
