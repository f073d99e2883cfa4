#include "job.h"

#include <errno.h>
#include <time.h>

#include "base/clock.h"
#include "base/parallel.h"

/* Of Python's stable ABI, and all of it that is needed. */
void *PyCapsule_GetPointer(void *capsule, const char *name);

enum { BATCH_ROWS = 1 << 16, MOST_JOBS = 1024 };

static struct error *check_cancelled(void *context, UNUSED struct buffer *output)
{
	return ((struct job *)context)->is_cancelled ? error_stop() : NULL;
}

struct consumer job_canceller(struct job *job)
{
	return (struct consumer){ job, .commit_output = check_cancelled };
}

static struct error *hand_over(struct job *job)
{
	HOLD_LOCK(&job->lock);

	while (job->batch.release && !job->is_cancelled)
		pthread_cond_wait(&job->changed, &job->lock);
	TRY(check_cancelled(job, NULL));
	columns_take_batch(&job->columns, &job->batch);
	pthread_cond_broadcast(&job->changed);
	return NULL;
}

struct error *job_end_row(struct job *job)
{
	return job->is_one_batch || job->columns.rows < BATCH_ROWS ? check_cancelled(job, NULL) :
								     hand_over(job);
}

static struct error *set_number(const char *name, const char *value, uint64_t most, uint32_t *out)
{
	uint64_t number;

	if (!text_to_unsigned(value, 10, &number) || !number || number > most)
		return error_usage("%s: '%s' is not a number from 1 to %u", name, value, (unsigned)most);
	*out = (uint32_t)number;
	return NULL;
}

static struct error *set(struct job *job, const char *name, const char *value)
{
	struct reader_settings *settings = &job->settings;
	struct filter *filter = &settings->filter;
	const struct {
		const char *name, **text;
		struct string_list *names;
		struct number_ranges *numbers;
		uint32_t *number, most;
	} options[] = {
		{ "table", &job->table },
		{ "path", &settings->input },
		{ "event", &job->event },
		{ "time", &settings->times },
		{ "symfs", &settings->symbols.symfs },
		{ "kallsyms", &settings->symbols.kallsyms },
		{ "vmlinux", &settings->symbols.vmlinux },
		{ "comms", .names = &filter->comms },
		{ "process", .names = &filter->processes },
		{ "dsos", .names = &filter->binaries },
		{ "symbols", .names = &filter->symbols },
		{ "pid", .numbers = &filter->pids },
		{ "tid", .numbers = &filter->tids },
		{ "cpu", .numbers = &filter->cpus },
		{ "jobs", .number = (uint32_t *)&settings->jobs, MOST_JOBS },
		{ "max_stack", .number = &settings->stacks.most_frames, UINT32_MAX },
	};

	for (size_t i = 0; i < COUNT_OF(options); i++) {
		if (!text_equal(name, options[i].name))
			continue;
		if (options[i].text)
			*options[i].text = value;
		if (options[i].names)
			string_list_add(options[i].names, value);
		if (options[i].numbers)
			return error_prefix(number_ranges_parse(options[i].numbers, value), "%s", name);
		return options[i].number ? set_number(name, value, options[i].most, options[i].number) : NULL;
	}
	if (text_equal(name, "lines"))
		job->counting.keeps_source_lines = settings->stacks.places_calls = text_equal(value, "True");
	else if (text_equal(name, "inline"))
		settings->stacks.inlines = text_equal(value, "True") ? INLINE_ALWAYS : INLINE_NEVER;
	else
		return error_usage("there is no option '%s'", name);
	return NULL;
}

static void *run(void *context)
{
	struct job *job = context;
	struct error *error = NULL;

	for (size_t i = 0; i + 1 < job->words.count && !error; i += 2)
		error = set(job, job->words.items[i], job->words.items[i + 1]);
	error = error ?: job_fill_table(job) ?: hand_over(job);
	HOLD_LOCK(&job->lock);

	job->error = error;
	job->has_ended = true;
	pthread_cond_broadcast(&job->changed);
	return NULL;
}

static void wait_for_batch(struct job *job)
{
	while (!job->batch.release && !job->has_ended)
		pthread_cond_wait(&job->changed, &job->lock);
}

/* The columns are defined before the first batch. */
static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
	struct job *job = stream->private_data;
	HOLD_LOCK(&job->lock);

	wait_for_batch(job);
	if (job->error && !job->batch.release)
		return EIO;
	columns_describe(&job->columns, out);
	return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
	struct job *job = stream->private_data;
	HOLD_LOCK(&job->lock);

	wait_for_batch(job);
	*out = job->batch;
	job->batch.release = NULL;
	pthread_cond_broadcast(&job->changed);
	return !out->release && job->error ? EIO : 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
	const struct job *job = stream->private_data;

	return job->error ? job->error->message : NULL;
}

static void release(struct ArrowArrayStream *stream)
{
	struct job *job = stream->private_data;

	pthread_mutex_lock(&job->lock);
	job->is_cancelled = true;
	pthread_cond_broadcast(&job->changed);
	pthread_mutex_unlock(&job->lock);
	if (job->has_thread)
		pthread_join(job->thread, NULL);
	if (job->batch.release)
		job->batch.release(&job->batch);
	columns_deinit(&job->columns);
	reader_deinit(&job->reader);
	reader_settings_deinit(&job->settings);
	notes_deinit(&job->notes);
	string_list_deinit(&job->words);
	error_discard(job->error);
	free(job);
	stream->release = NULL;
}

void brisk_start(const char *const *words, bool is_one_batch, struct ArrowArrayStream *out)
{
	struct job *job = NEW(struct job);

	*job = (struct job){ .is_one_batch = is_one_batch,
			     .lock = PTHREAD_MUTEX_INITIALIZER,
			     .changed = PTHREAD_COND_INITIALIZER };
	*out = (struct ArrowArrayStream){ get_schema, get_next, get_last_error, release, job };
	for (; *words; words++)
		string_list_add(&job->words, *words);
	reader_settings_init(&job->settings);
	notes_init(&job->notes);
	job->has_thread = parallel_start(&job->thread, run, job);
	if (job->has_thread)
		return;
	job->error = error_create("cannot start a thread; raise 'ulimit -u'");
	job->has_ended = true;
}

bool brisk_wait(struct ArrowArrayStream *stream, int milliseconds)
{
	struct job *job = stream->private_data;
	uint64_t end =
		clock_nanoseconds(CLOCK_REALTIME) + (uint64_t)milliseconds * NANOSECONDS_PER_MILLISECOND;
	HOLD_LOCK(&job->lock);

	if (!job->batch.release && !job->has_ended)
		pthread_cond_timedwait(&job->changed, &job->lock,
				       &(struct timespec){ (time_t)(end / NANOSECONDS_PER_SECOND),
							   (long)(end % NANOSECONDS_PER_SECOND) });
	return job->batch.release || job->has_ended;
}

const char *brisk_take_note(struct ArrowArrayStream *stream)
{
	return notes_take(&((struct job *)stream->private_data)->notes);
}

struct ArrowArrayStream *brisk_move(struct ArrowArrayStream *stream)
{
	struct ArrowArrayStream *moved = copy_bytes(stream, sizeof(*stream));

	stream->release = NULL;
	return moved;
}

void brisk_destroy_capsule(void *capsule)
{
	AUTO_FREE struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");

	if (stream->release)
		stream->release(stream);
}
