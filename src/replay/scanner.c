#include "replay/scanner.h"

#include "perfdata/sample.h"

/* Bounds the runs that are found ahead in a file whose times keep falling. */
enum { MOST_RUNS_AHEAD = 16384 };

void scanner_init(struct scanner *scanner, struct recording *recording, bool sorts)
{
	const struct event *first = recording->events.items[0];

	/* Sorting samples without the MMAP and COMM records between them would misplace them. */
	*scanner = (struct scanner){ recording, recording->events.count == 1 ? first : NULL,
				     sorts && (first->attribute.sample_id_all || recording->is_pipe_mode),
				     .scanning = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP };
}

void scanner_deinit(struct scanner *scanner)
{
	while (scanner->taken < scanner->given.count)
		block_release(scanner->given.items[scanner->taken++].block);
	VECTOR_FOR_EACH (run, &scanner->found)
		block_release(run->block);
	VECTOR_DEINIT(&scanner->given);
	VECTOR_DEINIT(&scanner->found);
	VECTOR_DEINIT(&scanner->of_block);
	pthread_mutex_destroy(&scanner->scanning);
	error_discard(scanner->error);
}

static inline bool is_damaged(const struct event *event, const struct record *record)
{
	return record->type == PERF_RECORD_SAMPLE && event && !sample_seems_whole(event, record);
}

/* The time by which a record waits, or 0 if it does not. */
static inline uint64_t waiting_time(const struct event *event, const struct record *record)
{
	uint64_t time = !event || is_damaged(event, record) ? NO_TIME : record_time(event, record);

	return time == NO_TIME ? 0 : time;
}

/* The next block is asked for from memory meanwhile, since finding its records would do nothing but wait. */
static inline void prefetch_next_block(const struct record *record, size_t block_size)
{
	prefetch_line((const char *)record + block_size);
}

/* For the commonest case. Returns the first record that is not a whole sample of the event, in order. */
static inline const struct record *skip_samples(struct run *run, const struct record *record,
						const struct event *event, bool has_chain)
{
	size_t time_at = event->offsets.time, least = sizeof(*record) + event->offsets.end + 8 * has_chain;
	size_t block_size = run->block->size;
	const struct record *end = run->end;
	uint64_t latest = run->latest;

	for (; record != end && record->type == PERF_RECORD_SAMPLE && record->size >= least;
	     record = record_after(record)) {
		uint64_t time = load_u64(record->body + time_at);

		if (time < latest || time == NO_TIME ||
		    (has_chain && load_u64((const char *)record + least - 8) > (record->size - least) / 8))
			break;
		latest = time;
		prefetch_next_block(record, block_size);
	}
	run->latest = latest;
	return record;
}

static const struct record *end_of_waiting(const struct scanner *scanner, struct run *run)
{
	const struct event *only = scanner->only_event;
	bool can_skip = only && only->offsets.time != NO_FIELD &&
			!event_has(only, PERF_SAMPLE_READ | PERF_SAMPLE_RAW);
	const struct record *record = record_after(run->next);

	for (uint64_t time;; run->latest = time, record = record_after(record)) {
		if (can_skip)
			record = event_has(only, PERF_SAMPLE_CALLCHAIN) ?
					 skip_samples(run, record, only, true) :
					 skip_samples(run, record, only, false);
		if (record == run->end ||
		    (time = waiting_time(scanner_event_of(scanner, record), record)) < run->latest)
			return record;
		prefetch_next_block(record, run->block->size);
	}
}

static const struct record *end_of_passing(const struct scanner *scanner, const struct run *run)
{
	for (const struct record *record = run->next; record != run->end; record = record_after(record)) {
		const struct event *event = scanner_event_of(scanner, record);

		if (is_damaged(event, record) || (scanner->sorts && waiting_time(event, record)))
			return record;
	}
	return run->end;
}

static struct error *find_runs(struct scanner *scanner, const struct record_stream *stream,
			       struct block *block)
{
	const struct record *end = (const void *)(block->data + block->size);

	for (const struct record *next = (const void *)block->data; next != end;) {
		struct run run = { next, end, scanner_event_of(scanner, next), block, stream };

		run.earliest = run.latest = scanner->sorts ? waiting_time(run.event, next) : 0;
		run.end = run.earliest ? end_of_waiting(scanner, &run) : end_of_passing(scanner, &run);
		if (run.end == run.next)
			return damage_error(record_stream_name(stream), block_offset_of(block, run.next),
					    error_create("a sample is shorter than its fields"));
		run.size = (uint32_t)((const char *)run.end - (const char *)next);

		next = run.end;
		block_retain(block);
		VECTOR_PUSH(&scanner->of_block, run);
	}
	return NULL;
}

static bool has_input(const struct scanner *scanner)
{
	return scanner->stream_index < scanner->recording->streams.count;
}

/* Returns how many runs wait there now. */
static size_t hand_in_runs(struct scanner *scanner)
{
	uint64_t bytes = 0;

	spin_lock(&scanner->is_locked);
	VECTOR_FOR_EACH (run, &scanner->of_block) {
		VECTOR_PUSH(&scanner->found, *run);
		bytes += run->size;
	}
	size_t count = scanner->found.count;

	scanner->found_bytes += bytes;
	spin_unlock(&scanner->is_locked);
	scanner->of_block.count = 0;
	return count;
}

static void note_progress(struct scanner *scanner)
{
	uint64_t read = 0, all = 0;

	VECTOR_FOR_EACH (stream, &scanner->recording->streams) {
		uint64_t done, total;

		record_stream_progress(*stream, &done, &total);
		read += done;
		all += total;
	}
	scanner->read_bytes = read;
	scanner->all_bytes = all;
}

static void scan_block(struct scanner *scanner)
{
	struct record_stream *stream = scanner->recording->streams.items[scanner->stream_index];
	struct block *block;
	struct error *error = record_stream_next(stream, &block);
	bool costs_nothing = block && block_is_in_its_file(block);

	if (block)
		error = find_runs(scanner, stream, block);
	scanner->stream_index += !block || error;
	scanner->error = error_first(scanner->error, error);
	if (block)
		block_release(block);
	note_progress(scanner);
	scanner->may_go_ahead =
		hand_in_runs(scanner) < MOST_RUNS_AHEAD && costs_nothing && has_input(scanner);
}

/* Returns whether there is a run to give. */
static bool fetch_runs(struct scanner *scanner)
{
	if (scanner->taken < scanner->given.count)
		return true;
	struct runs empty = { scanner->given.items, 0, scanner->given.capacity };

	spin_lock(&scanner->is_locked);
	scanner->given = scanner->found;
	scanner->found = empty;
	spin_unlock(&scanner->is_locked);
	scanner->taken = 0;
	return scanner->given.count;
}

bool scanner_next(struct scanner *scanner, struct run *out)
{
	if (!fetch_runs(scanner)) {
		HOLD_LOCK(&scanner->scanning);

		while (!fetch_runs(scanner)) {
			if (!has_input(scanner))
				return false;
			scan_block(scanner);
		}
	}
	*out = scanner->given.items[scanner->taken++];
	return true;
}

bool scanner_would_wait(struct scanner *scanner)
{
	if (fetch_runs(scanner) || scanner->may_go_ahead)
		return false;
	HOLD_LOCK(&scanner->scanning);

	return !fetch_runs(scanner) && has_input(scanner) &&
	       record_stream_would_wait(scanner->recording->streams.items[scanner->stream_index]);
}

struct error *scanner_take_error(struct scanner *scanner)
{
	return TAKE(scanner->error);
}

void scanner_go_ahead(struct scanner *scanner, uint64_t bytes)
{
	while (scanner->may_go_ahead && scanner_found_bytes(scanner) < bytes &&
	       !pthread_mutex_trylock(&scanner->scanning)) {
		if (scanner->may_go_ahead)
			scan_block(scanner);
		pthread_mutex_unlock(&scanner->scanning);
	}
}

void scanner_progress(const struct scanner *scanner, uint64_t *done, uint64_t *total)
{
	*done = scanner->read_bytes;
	*total = scanner->all_bytes;
}
