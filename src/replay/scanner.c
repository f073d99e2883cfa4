#include "replay/scanner.h"

#include "perfdata/sample.h"

/* Bounds the runs that are found ahead in a file whose times keep falling. */
enum { MOST_RUNS_AHEAD = 16384 };

void scanner_init(struct scanner *scanner, struct recording *recording, bool sorts)
{
	const struct event *first = recording->events.items[0];

	/* Sorting samples without the MMAP and COMM records between them would misplace them. */
	*scanner = (struct scanner){ recording, recording->events.count == 1 ? first : NULL,
				     sorts && (first->attribute.sample_id_all || recording->is_pipe_mode) };
}

void scanner_deinit(struct scanner *scanner)
{
	while (scanner->taken < scanner->found.count)
		block_release(scanner->found.items[scanner->taken++].block);
	VECTOR_DEINIT(&scanner->found);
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
		scanner->found_bytes += run.size;
		next = run.end;
		block_retain(block);
		VECTOR_PUSH(&scanner->found, run);
	}
	return NULL;
}

static bool has_input(const struct scanner *scanner)
{
	return scanner->stream_index < scanner->recording->streams.count;
}

static size_t scan_block(struct scanner *scanner)
{
	struct record_stream *stream = scanner->recording->streams.items[scanner->stream_index];
	struct block *block;
	struct error *error = record_stream_next(stream, &block);
	size_t size = block ? block->size : 0;

	if (scanner->taken > scanner->found.count / 2) {
		scanner->found.count -= scanner->taken;
		memmove(scanner->found.items, scanner->found.items + scanner->taken,
			scanner->found.count * sizeof(struct run));
		scanner->taken = 0;
	}
	scanner->reads_mapping = block && block_is_in_its_file(block);
	if (block) {
		error = find_runs(scanner, stream, block);
		block_release(block);
	}
	scanner->stream_index += !size || error;
	scanner->error = error_first(scanner->error, error);
	return size;
}

bool scanner_next(struct scanner *scanner, struct run *out)
{
	while (scanner->taken == scanner->found.count && has_input(scanner))
		scan_block(scanner);
	if (scanner->taken == scanner->found.count)
		return false;
	*out = scanner->found.items[scanner->taken++];
	return true;
}

bool scanner_would_wait(const struct scanner *scanner)
{
	return scanner->taken == scanner->found.count && has_input(scanner) &&
	       record_stream_would_wait(scanner->recording->streams.items[scanner->stream_index]);
}

size_t scanner_go_ahead(struct scanner *scanner)
{
	return scanner->reads_mapping && has_input(scanner) &&
			       scanner->found.count - scanner->taken < MOST_RUNS_AHEAD ?
		       scan_block(scanner) :
		       0;
}
