#include "capture/python/process.h"

#include <errno.h>

#include "base/clock.h"
#include "base/file.h"

/* Until the dynamic linker has done its work, the interpreter's data is not what it will be. */
enum { MOST_LOOKS = 5 };
#define LOOKING_PACE (5 * NANOSECONDS_PER_MILLISECOND)

struct python_process *python_process_create(struct python_functions *functions, int32_t pid)
{
	struct python_process *process = NEW(struct python_process);

	process->pid = pid;
	process->codes = (struct python_codes){ functions, pid };
	process->needs_look = true;
	return process;
}

static void destroy_thread(struct python_thread *thread)
{
	if (!thread)
		return;
	descriptor_close(&thread->timer.descriptor);
	buffer_deinit(&thread->wait);
	free(thread);
}

void python_process_forget_readings(struct python_process *process)
{
	VECTOR_FOR_EACH (reading, &process->readings)
		free(*reading);
	process->readings.count = 0;
}

void python_process_destroy(struct python_process *process)
{
	HASH_TABLE_FOR_EACH (slot, &process->threads)
		destroy_thread(slot->value);
	hash_table_deinit(&process->threads);
	hash_table_deinit(&process->tids_by_timer);
	python_process_forget_readings(process);
	VECTOR_DEINIT(&process->readings);
	agent_link_destroy(process->link);
	sightings_deinit(&process->sightings);
	python_codes_deinit(&process->codes);
	free(process->walk);
	free(process);
}

struct python_thread *python_process_thread(struct python_process *process, int32_t tid)
{
	struct python_thread *thread = hash_table_get(&process->threads, (uint32_t)tid);

	if (!thread) {
		thread = copy_bytes(&(struct python_thread){ tid, PYTHON_TIMER_OFF }, sizeof(*thread));
		hash_table_add(&process->threads, (uint32_t)tid, thread);
	}
	return thread;
}

void python_process_end_thread(struct python_process *process, int32_t tid)
{
	destroy_thread(hash_table_remove(&process->threads, (uint32_t)tid));
}

void python_process_note_timer(struct python_process *process, const struct python_thread *thread)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	hash_table_put(&process->tids_by_timer, (uint32_t)thread->timer.descriptor,
		       (void *)(uintptr_t)thread->tid);
}

struct python_thread *python_process_thread_of_timer(const struct python_process *process, int descriptor)
{
	uintptr_t tid = (uintptr_t)hash_table_get(&process->tids_by_timer, (uint32_t)descriptor);
	struct python_thread *thread = hash_table_get(&process->threads, tid);

	return thread && thread->timer.descriptor == descriptor ? thread : NULL;
}

static void explain_unknown_version(const struct python_process *process, struct notes *notes)
{
	const char *path = binary_name(process->interpreter->binary);
	unsigned minor = process->layout.minor;

	if (python_is_known_version(minor))
		notes_add(notes, "no Python frames for %s: it is not laid out as a release of 3.%u is", path,
			  minor);
	else
		notes_add(
			notes,
			"no Python frames for %s: it is %s than the versions that brisk knows, 3.%d to 3.%d",
			path, minor ? "newer" : "older", PYTHON_OLDEST, PYTHON_NEWEST);
}

void python_process_look(struct python_process *process, struct python_interpreters *interpreters,
			 const struct thread_view *thread, uint64_t now, struct notes *notes)
{
	uint64_t bias;

	process->needs_look = false;
	process->had_program = thread->program;
	process->interpreter = python_interpreter_find(interpreters, thread, &bias);
	if (!process->interpreter)
		return;
	process->walk = process->walk ?: NEW(struct python_walk);
	process->walk->peeker.pid = process->pid;

	enum python_finding finding = python_interpreter_read_layout(
		process->interpreter, bias, &process->walk->peeker, &process->layout);
	process->is_readable = finding == PYTHON_FOUND;
	if (process->is_readable)
		return;
	/* The version is in the file, so no later look would find another. */
	if ((finding != PYTHON_UNKNOWN_VERSION || python_is_known_version(process->layout.minor)) &&
	    ++process->failed_looks < MOST_LOOKS) {
		process->needs_look = true;
		process->next_read_time = now + (LOOKING_PACE << process->failed_looks);
	} else if (finding == PYTHON_UNKNOWN_VERSION)
		explain_unknown_version(process, notes);
	else if (finding == PYTHON_UNREADABLE && errno == EPERM && !process->link)
		notes_add(notes,
			  "no Python frames for a process whose memory we may not read; let brisk start it, "
			  "or see kernel.yama.ptrace_scope");
}

struct outside_describer {
	struct python_codes *codes;
	struct buffer description;
};

static struct python_description *reserve_description(void *context, size_t size)
{
	struct buffer *description = &((struct outside_describer *)context)->description;

	description->size = 0;
	buffer_add_repeated(description, 0, size);
	return (struct python_description *)description->data;
}

static void commit_description(void *context, struct python_description *description, size_t size)
{
	python_codes_add(((struct outside_describer *)context)->codes, description, size);
}

/* A running thread changes while it is read. This counts the outer frames on which two readings agree. */
static uint32_t count_steady_frames(const struct python_reading *reading, const struct python_walk *again)
{
	uint32_t same = 0;

	for (; same < MINIMUM(reading->count, again->count); same++) {
		const struct python_frame *a = &reading->frames[reading->count - 1 - same],
					  *b = &again->frames[again->count - 1 - same];

		if (a->address != b->address || a->code != b->code || a->anchor != b->anchor ||
		    (same && a[1].offset != b[1].offset))
			break;
	}
	return same;
}

static void read_thread(struct python_process *process, const struct python_threads *thread,
			const struct python_describer *describer)
{
	struct python_walk *walk = process->walk;

	if (!python_walk_thread(walk, &process->layout, thread->state, thread->thread_id, describer))
		return;
	struct python_reading *reading = allocate(sizeof(*reading) + walk->count * sizeof(*walk->frames));

	reading->count = walk->count;
	memcpy(reading->frames, walk->frames, walk->count * sizeof(*walk->frames));
	python_walk_thread(walk, &process->layout, thread->state, thread->thread_id, describer);

	uint32_t steady = count_steady_frames(reading, walk);
	sightings_add(&process->sightings, &process->codes, reading->frames, reading->count, steady);
	if (walk->count > steady)
		sightings_add(&process->sightings, &process->codes, walk->frames, walk->count, steady);
	VECTOR_PUSH(&process->readings, reading);
}

void python_process_read(struct python_process *process)
{
	struct outside_describer own = { &process->codes };
	struct python_describer describer = { reserve_description, commit_description, &own };

	python_process_forget_readings(process);
	for (struct python_threads threads = { 0 };
	     process->is_readable && python_threads_next(&threads, process->walk, &process->layout);)
		read_thread(process, &threads, &describer);
	buffer_deinit(&own.description);
}
