#include "profile/timeline.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"

enum { CHUNK_SAMPLES = 1024, CHUNK_BYTES = CHUNK_SAMPLES * sizeof(struct timed_sample) };

static struct error *set_aside(struct timeline *timeline, struct timeline_track *track)
{
	if (!timeline->file_size)
		TRY(file_open_temporary(&timeline->file));
	VECTOR_PUSH(&track->chunk_offsets, timeline->file_size);
	timeline->file_size += CHUNK_BYTES;
	track->latest.count = 0;
	int code = descriptor_write_all(timeline->file, track->latest.items, CHUNK_BYTES);

	return code ? error_append(error_system(code, "cannot set samples aside"),
				   "; set TMPDIR to a folder with more room") :
		      NULL;
}

struct error *timeline_add_sample(void *context, const struct item *item, const struct profile_row *row,
				  UNUSED uint64_t weight)
{
	struct timeline *timeline = context;
	uint64_t time = item->sample.time == NO_TIME ? 0 : item->sample.time;

	timeline->first_time = timeline->tracks.count ? MINIMUM(timeline->first_time, time) : time;
	timeline->last_time = MAXIMUM(timeline->last_time, time);
	if (row->thread >= timeline->tracks.count)
		VECTOR_RESIZE(&timeline->tracks, (size_t)row->thread + 1);
	struct timeline_track *track = &timeline->tracks.items[row->thread];

	VECTOR_PUSH(&track->latest, (struct timed_sample){ time, item->sample.period, row });
	return track->latest.count == CHUNK_SAMPLES ? set_aside(timeline, track) : NULL;
}

struct error *timeline_visit(const struct timeline *timeline, uint32_t thread,
			     struct error *(*visit)(void *context, const struct timed_sample *sample),
			     void *context)
{
	const struct timeline_track *track = &timeline->tracks.items[thread];
	AUTO_FREE struct timed_sample *chunk = allocate(CHUNK_BYTES);

	VECTOR_FOR_EACH (offset, &track->chunk_offsets) {
		if (pread(timeline->file, chunk, CHUNK_BYTES, (off_t)*offset) != CHUNK_BYTES)
			return error_system(errno, "cannot read back the samples that were set aside");
		for (size_t i = 0; i < CHUNK_SAMPLES; i++)
			TRY(visit(context, &chunk[i]));
	}
	VECTOR_FOR_EACH (sample, &track->latest)
		TRY(visit(context, sample));
	return NULL;
}

void timeline_deinit(struct timeline *timeline)
{
	VECTOR_FOR_EACH (track, &timeline->tracks) {
		VECTOR_DEINIT(&track->chunk_offsets);
		VECTOR_DEINIT(&track->latest);
	}
	VECTOR_DEINIT(&timeline->tracks);
	if (timeline->file_size)
		close(timeline->file);
}
