/*
 * An open perf.data: a file, a stream in pipe mode, or a --threads folder.
 *
 * Events and features are complete once it is open, also in pipe mode, and never change
 * afterwards, so any thread may read them. Records come from `record_stream.h`.
 */
#pragma once

#include "base/hash_table.h"
#include "base/notes.h"
#include "perfdata/event.h"
#include "perfdata/features.h"

struct recording {
	char *name; /* for messages */
	bool is_pipe_mode, has_old_magic;
	bool is_foreign_order; /* raw sample data and copied stacks stay in that order */
	bool is_cut_short; /* a file that is truncated, or was never finished */
	bool is_unfinished; /* the latter: the header does not say how much data there is */
	struct file_header header; /* in the host's byte order; zero in pipe mode */
	int64_t modified_seconds; /* 0 for a stream */
	uint64_t created_time, modified_time; /* of day, in nanoseconds; 0 if not known */
	uint32_t owner; /* of the file */
	struct held_files *held; /* or NULL: what names the code of a run that stores nothing; it owns them */
	VECTOR(struct event *) events; /* at least one */
	struct features features;

	/* The rest is private to src/perfdata. */
	struct notes *notes;
	struct error *late_damage; /* in the features: reported after the last record */
	struct hash_table events_by_id;
	/* Ids are mostly consecutive, so their low bits find them without a hash's collisions. */
	struct event_id {
		uint64_t id;
		const struct event *event;
	} events_by_low_bits[2048];
	int sample_id_word, trailer_id_word; /* from the start and from the end, or -1 */
	VECTOR(struct record_stream *) streams; /* one for each file of a folder */
};

/* "-" is standard input. */
MUST_USE struct error *recording_open(const char *path, struct notes *notes, struct recording **out);

/*
 * The same for a descriptor, which the recording takes over, such as a pipe from a live recorder.
 * `consumed` holds bytes that were already read from a stream to see what it is.
 */
MUST_USE struct error *recording_open_descriptor(int descriptor, const char *name, struct span consumed,
						 struct notes *notes, struct recording **out);

void recording_destroy(struct recording *recording);

/* Whether these first bytes of a file, at least eight, are those of a recording. */
bool recording_has_magic(struct span start);

const struct event *recording_event_by_id(const struct recording *recording, uint64_t id);

/* The event that a kernel record belongs to, or NULL if its id is not known. */
const struct event *recording_event_of(const struct recording *recording, const struct record *record);

/* The same, without a call for the usual sample. */
static inline const struct event *recording_event_of_quickly(const struct recording *recording,
							     const struct record *record)
{
	size_t word = (size_t)recording->sample_id_word;

	if (LIKELY(record->type == PERF_RECORD_SAMPLE && word < record_body_size(record) / 8)) {
		uint64_t id = load_u64(record->body + word * 8);
		const struct event_id *likely =
			&recording->events_by_low_bits[id % COUNT_OF(recording->events_by_low_bits)];

		if (LIKELY(id && likely->id == id && recording->events.count > 1))
			return likely->event;
	}
	return recording_event_of(recording, record);
}

/* The same, for a record whose body is still in the other byte order. */
const struct event *recording_event_of_foreign(const struct recording *recording,
					       const struct record *record);

/* The ELF machine (EM_) of the recorded system; ours if the recording does not say. */
unsigned recording_machine(const struct recording *recording);
