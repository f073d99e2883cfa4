#include "replay/jit_timeline.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "perfdata/sample.h"
#include "symbols/jit/locate.h"
#include "symbols/jit/map.h"

#define POLL_INTERVAL (50 * NANOSECONDS_PER_MILLISECOND)

/* One dump of one process. */
struct jit_source {
	int32_t pid, tid;
	char *name, *path; /* as recorded, and where it is read */
	struct file_facts facts;
	uint64_t next_offset, file_size;
	uint64_t next_poll; /* NO_TIME unless the recording is live, so that the file may grow */
	VECTOR(struct jit_change) changes;
	size_t taken;
	struct hash_table loads; /* by the runtime's index, the place in `changes` plus one */
};

void jit_timeline_init(struct jit_timeline *timeline, const struct perf_event_attr *attribute, bool is_live,
		       struct binary_store *binaries)
{
	*timeline = (struct jit_timeline){ NO_TIME, attribute, is_live, binaries };
}

static void source_destroy(struct jit_source *source)
{
	free(source->name);
	free(source->path);
	VECTOR_DEINIT(&source->changes);
	hash_table_deinit(&source->loads);
	free(source);
}

void jit_timeline_deinit(struct jit_timeline *timeline)
{
	VECTOR_FOR_EACH (source, &timeline->sources)
		source_destroy(*source);
	VECTOR_FOR_EACH (dump, &timeline->dumps)
		jit_dump_destroy(*dump);
	VECTOR_DEINIT(&timeline->sources);
	VECTOR_DEINIT(&timeline->dumps);
}

static bool clocks_agree(const struct jit_timeline *timeline, const struct jit_dump *dump)
{
	const struct perf_event_attr *attribute = timeline->attribute;

	if (!(attribute->sample_type & PERF_SAMPLE_TIME))
		return false;
	if (dump->has_counter_times)
		return !attribute->use_clockid && timeline->conversion.is_known;
	return attribute->use_clockid && attribute->clockid == CLOCK_MONOTONIC;
}

/* As <linux/perf_event.h> gives it for cap_user_time_zero. */
static uint64_t convert_counter(const struct counter_conversion *conversion, uint64_t counter)
{
	uint64_t high = counter >> conversion->shift, low = counter - (high << conversion->shift);

	return conversion->zero + high * conversion->multiplier +
	       (low * conversion->multiplier >> conversion->shift);
}

static void add_changes(struct jit_timeline *timeline, struct jit_source *source, struct jit_dump *dump)
{
	struct binary *binary = jit_dump_binary(timeline->binaries, dump, source->name, &source->facts);
	bool may_move = dump->has_moves || timeline->is_live;

	VECTOR_RESERVE(&source->changes, source->changes.count + dump->events.count);
	VECTOR_FOR_EACH (event, &dump->events) {
		struct jit_change change = { source->pid, source->tid, .binary = binary };
		bool is_move = event->code == JIT_EVENT_IS_MOVE;
		uintptr_t load = (uintptr_t)hash_table_get(&source->loads, event->index);

		if (is_move && !load)
			continue;
		if (is_move) {
			change = source->changes.items[load - 1];
			change.old_address = event->old_address;
		} else {
			change.code = &dump->codes.items[event->code];
			if (may_move)
				hash_table_put(&source->loads, event->index,
					       (void *)(source->changes.count + 1));
		}
		change.address = event->address;
		change.size = change.code->size;
		change.time = dump->has_counter_times ? convert_counter(&timeline->conversion, event->time) :
							event->time;
		if (MAXIMUM(change.address, change.old_address) <= UINT64_MAX - change.code->size)
			VECTOR_PUSH(&source->changes, change);
	}
}

static int compare_addresses(const void *first, const void *second)
{
	const struct jit_change *a = first, *b = second;

	return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->time, b->time);
}

/* Without times, only an address that held one function can be named. Returns how many are left out. */
static size_t keep_unambiguous(struct jit_source *source, size_t first)
{
	struct jit_change *changes = source->changes.items;
	size_t count = source->changes.count, kept = first;
	uint64_t reach = 0;

	if (first == count)
		return 0;
	qsort(changes + first, count - first, sizeof(*changes), compare_addresses);
	for (size_t i = first; i < count; i++) {
		uint64_t end = changes[i].address + changes[i].code->size;
		bool is_shared =
			changes[i].address < reach || (i + 1 < count && changes[i + 1].address < end);

		reach = MAXIMUM(reach, end);
		changes[i].time = changes[i].old_address = 0;
		if (!is_shared)
			changes[kept++] = changes[i];
	}
	source->changes.count = kept;
	hash_table_deinit(&source->loads);
	return count - kept;
}

/* A map names what a dump cannot, so with one there is nothing to say. */
static void explain_lack(struct jit_timeline *timeline, const struct jit_source *source, struct error *error)
{
	AUTO_FREE char *map = NULL;

	if (error_discard(jit_map_locate(timeline->binaries, source->pid, BORN_BEFORE_RECORDING, &map)))
		notes_add(binary_store_notes(timeline->binaries), "JIT code of process %d has no names: %s",
			  source->pid, error->message);
	error_discard(error);
}

/* V8 buffers megabytes of its dump, and uses addresses again all the time. Other runtimes lack a record at most. */
static void withdraw_all_code(struct jit_timeline *timeline, struct jit_source *source,
			      const struct jit_dump *dump, struct jit_change change)
{
	bool withdraws = text_starts_with(dump->codes.items[0].name, "Builtin:") &&
			 !binary_store_options(timeline->binaries)->force;

	change.size = INT64_MAX;
	if (withdraws)
		VECTOR_PUSH(&source->changes, change);
	notes_add(binary_store_notes(timeline->binaries),
		  "%s lacks its end, so %s; let the runtime exit by itself, or have it write a map too%s",
		  source->name,
		  withdraws ? "its code has no names from there on" : "the latest code has no name",
		  withdraws ? "; --force keeps the names that the addresses had last" : "");
}

/*
 * A runtime that is killed loses the end of its dump, and with it the word that new code took the place of
 * old. If it wrote a map too, the lines after the dump's last function say where. That is left to the map.
 */
static void withdraw_replaced_code(struct jit_timeline *timeline, struct jit_source *source,
				   const struct jit_dump *dump)
{
	CLEANUP(symbol_table_deinit) struct symbol_table lines = { 0 };
	const struct jit_code *last = &VECTOR_LAST(&dump->codes);
	struct jit_change change = { source->pid, source->tid, VECTOR_LAST(&source->changes).time };
	AUTO_FREE char *path = NULL;
	size_t first = 0;

	if (error_discard(jit_map_locate(timeline->binaries, source->pid, BORN_BEFORE_RECORDING, &path)) ||
	    error_discard(jit_map_read(path, &lines))) {
		withdraw_all_code(timeline, source, dump, change);
		return;
	}
	for (size_t i = 0; i < lines.symbols.count && !first; i++)
		if (lines.symbols.items[i].start == last->address &&
		    text_equal(lines.symbols.items[i].raw_name, last->name))
			first = i + 1;
	for (size_t i = first; i < lines.symbols.count; i++) {
		change.address = lines.symbols.items[i].start;
		change.size = lines.symbols.items[i].end - change.address;
		VECTOR_PUSH(&source->changes, change);
	}
}

static void read_more(struct jit_timeline *timeline, struct jit_source *source)
{
	struct notes *notes = binary_store_notes(timeline->binaries);
	size_t first = source->changes.count;
	struct jit_dump *dump;
	struct error *error = jit_dump_read(source->path, source->next_offset, notes, &dump);

	if (error) {
		/* A live runtime may map the file before it has written the header. */
		if (source->next_poll == NO_TIME)
			explain_lack(timeline, source, TAKE(error));
		error_discard(error);
		return;
	}
	source->next_offset = dump->next_offset;
	if (!dump->events.count) {
		jit_dump_destroy(dump);
		return;
	}
	VECTOR_PUSH(&timeline->dumps, dump);
	add_changes(timeline, source, dump);
	VECTOR_DEINIT(&dump->events);
	if (!clocks_agree(timeline, dump) && keep_unambiguous(source, first))
		notes_add(
			notes,
			"%s: functions that shared an address have no names, because the recording has another "
			"clock; record with brisk, or with perf record -k 1",
			source->name);
	if (dump->is_cut_short && source->next_poll == NO_TIME && source->changes.count && dump->codes.count)
		withdraw_replaced_code(timeline, source, dump);
}

static uint64_t time_of_next_change(const struct jit_source *source)
{
	return source->taken < source->changes.count ? source->changes.items[source->taken].time : NO_TIME;
}

static void update_next_time(struct jit_timeline *timeline)
{
	timeline->next_time = NO_TIME;
	VECTOR_FOR_EACH (source, &timeline->sources) {
		uint64_t time = MINIMUM(time_of_next_change(*source), (*source)->next_poll);

		timeline->next_time = MINIMUM(timeline->next_time, time);
	}
}

static void open_source(struct jit_timeline *timeline, const struct mmap_record *mmap, uint64_t time)
{
	struct binary_identity identity = {
		.path = mmap->path,
		.major = mmap->major,
		.minor = mmap->minor,
		.inode = mmap->inode,
		.inode_generation = mmap->inode_generation,
		.pid = mmap->pid,
		/* A mapping that was there before the recording has no time. */
		.birth = time && time != NO_TIME ? BORN_DURING_RECORDING : BORN_BEFORE_RECORDING,
	};

	VECTOR_FOR_EACH (source, &timeline->sources) {
		if ((*source)->pid == mmap->pid && text_equal((*source)->name, mmap->path))
			return;
	}
	struct jit_source source = {
		.pid = mmap->pid,
		.tid = mmap->tid,
		.facts = mmap->facts,
		.next_poll = timeline->is_live ? 0 : NO_TIME,
	};
	struct error *error = jit_dump_locate(timeline->binaries, &identity, &source.path);

	if (error) {
		explain_lack(timeline, &source, error);
		return;
	}
	source.name = copy_string(mmap->path);
	VECTOR_PUSH(&timeline->sources, copy_bytes(&source, sizeof(source)));
	read_more(timeline, VECTOR_LAST(&timeline->sources));
	update_next_time(timeline);
}

static void close_sources(struct jit_timeline *timeline, int32_t pid)
{
	size_t kept = 0;

	VECTOR_FOR_EACH (source, &timeline->sources) {
		if ((*source)->pid == pid)
			source_destroy(*source);
		else
			timeline->sources.items[kept++] = *source;
	}
	timeline->sources.count = kept;
	update_next_time(timeline);
}

static bool has_changes_left(const struct jit_timeline *timeline, int32_t pid)
{
	VECTOR_FOR_EACH (source, &timeline->sources) {
		if ((*source)->pid == pid && time_of_next_change(*source) != NO_TIME)
			return true;
	}
	return false;
}

bool jit_timeline_has_dump(const struct jit_timeline *timeline, int32_t pid)
{
	VECTOR_FOR_EACH (source, &timeline->sources) {
		if ((*source)->pid == pid)
			return true;
	}
	return false;
}

static void read_conversion(struct jit_timeline *timeline, const struct record *record)
{
	if (record_body_size(record) < 3 * sizeof(uint64_t) || load_u64(record->body) >= 64)
		return;
	timeline->conversion =
		(struct counter_conversion){ true, load_u64(record->body), load_u64(record->body + 8),
					     load_u64(record->body + 16) };
}

void jit_timeline_observe(struct jit_timeline *timeline, const struct record *record, uint64_t time)
{
	struct mmap_record mmap;
	struct comm_record comm;
	struct task_record task;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (!error_discard(mmap_record_decode(record, &mmap)) && jit_dump_has_name(mmap.path))
			open_source(timeline, &mmap, time);
		break;
	case PERF_RECORD_COMM:
		if (!error_discard(comm_record_decode(record, &comm)) && comm.is_exec)
			close_sources(timeline, comm.pid);
		break;
	case PERF_RECORD_EXIT:
		/* Other threads can outlive the main one, and go on compiling. */
		if (!error_discard(task_record_decode(record, &task)) && task.pid == task.tid &&
		    !has_changes_left(timeline, task.pid))
			close_sources(timeline, task.pid);
		break;
	case PERF_RECORD_FORK:
		if (!error_discard(task_record_decode(record, &task)) && task.pid == task.tid)
			close_sources(timeline, task.pid);
		break;
	case RECORD_TIME_CONV:
		read_conversion(timeline, record);
		break;
	}
}

static void poll_source(struct jit_timeline *timeline, struct jit_source *source, uint64_t time)
{
	struct stat status;

	/* A later sample may be of code that is not in the file yet. */
	uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);

	source->next_poll = now > time ? MINIMUM(now, time + POLL_INTERVAL) : time + POLL_INTERVAL;
	if (stat(source->path, &status) || (uint64_t)status.st_size == source->file_size)
		return;
	source->file_size = (uint64_t)status.st_size;
	read_more(timeline, source);
}

/* A move refers to its load, so only a dump without moves can do without what has been taken. */
static void forget_taken(struct jit_source *source)
{
	enum { LEAST_WORTHWHILE = 4096 };
	size_t left = source->changes.count - source->taken;

	if (source->taken < LEAST_WORTHWHILE || source->taken < left || source->loads.count)
		return;
	memmove(source->changes.items, source->changes.items + source->taken,
		left * sizeof(struct jit_change));
	source->changes.items = reallocate(source->changes.items, left, sizeof(struct jit_change));
	source->changes.count = source->changes.capacity = left;
	source->taken = 0;
}

bool jit_timeline_take(struct jit_timeline *timeline, uint64_t time, struct jit_change *out)
{
	struct jit_source *earliest = NULL;

	VECTOR_FOR_EACH (source, &timeline->sources) {
		if ((*source)->next_poll <= time && time < NO_TIME - POLL_INTERVAL)
			poll_source(timeline, *source, time);
		if (time_of_next_change(*source) < (earliest ? time_of_next_change(earliest) : NO_TIME))
			earliest = *source;
	}
	if (!earliest || time_of_next_change(earliest) > time) {
		update_next_time(timeline);
		return false;
	}
	*out = earliest->changes.items[earliest->taken++];
	forget_taken(earliest);
	return true;
}
