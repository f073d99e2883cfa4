#include "capture/record/copier.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/descriptor.h"
#include "base/file.h"
#include "base/parallel.h"
#include "symbols/same_file.h"

/* A small program can be overwritten within milliseconds, so it must not queue behind a large library. */
enum { QUICK_LANE, SLOW_LANE, LANE_COUNT };
enum { QUICKLY_COPIED_BYTES = 1 << 20 };

/* A snapshot is a copy in $TMPDIR of a file that may never be needed. */
enum { LARGEST_SNAPSHOT = 64 << 20, MOST_SNAPSHOT_BYTES = 256 << 20 };

/* So many, and that share, never hold files: identifying, unwinding and copying need some too. */
enum { FREE_DESCRIPTORS = 32, FREE_SHARE = 8 };

/* Once it is made, only its lane touches it. */
struct guarded_file {
	struct lane *lane;
	enum cached_file kind;
	struct build_id id;
	char *name;
	struct stat status;
	int descriptor; /* that of `held` */
	struct held_file *held; /* NULL if the cache has the file already */
	bool is_snapshot;
};

typedef struct error *job_action(struct copier *copier, struct guarded_file *file);

struct job {
	struct job *next;
	job_action *action;
	struct guarded_file *file;
};

struct lane {
	struct copier *copier;
	pthread_t thread;
	bool has_thread;
	struct job *first, **end;
};

struct copier {
	char *folder;
	struct held_files *held;
	bool fills_cache;
	struct notes *notes;
	atomic_llong snapshot_bytes;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct lane lanes[LANE_COUNT];
	bool is_closing, has_failed;
};

struct copier *copier_create(const char *cache_folder, struct held_files *held, bool fills_cache,
			     struct notes *notes)
{
	struct copier *copier = NEW(struct copier);

	*copier = (struct copier){ build_id_cache_folder(cache_folder), held, fills_cache, notes };
	for (struct lane *lane = copier->lanes; lane < copier->lanes + LANE_COUNT; lane++)
		*lane = (struct lane){ .copier = copier, .end = &lane->first };
	pthread_mutex_init(&copier->lock, NULL);
	pthread_cond_init(&copier->changed, NULL);
	return copier;
}

static void close_file(struct copier *copier, struct guarded_file *file)
{
	held_files_remove(copier->held, TAKE(file->held));
	copier->snapshot_bytes -= file->is_snapshot ? file->status.st_size : 0;
	file->is_snapshot = false;
}

/* Holding the file itself guards it from `rm`, but not from `cp`, and keeps NFS from removing its folder. */
static struct error *guard(struct copier *copier, struct guarded_file *file)
{
	off_t size = file->status.st_size;
	int snapshot;

	if (build_id_cache_has(copier->folder, &file->id, file->kind, file->descriptor)) {
		close_file(copier, file);
		return NULL;
	}
	if (size > LARGEST_SNAPSHOT || copier->snapshot_bytes + size > MOST_SNAPSHOT_BYTES ||
	    file_is_packaged(file->name, &file->status) ||
	    error_discard(descriptor_snapshot(file->descriptor, &snapshot)))
		return NULL;
	struct held_file *held =
		held_files_add(copier->held, &file->id, cached_file_name(file->kind), snapshot);

	close_file(copier, file);
	file->held = held;
	file->descriptor = snapshot;
	file->is_snapshot = true;
	copier->snapshot_bytes += size;
	return NULL;
}

static void file_destroy(struct guarded_file *file)
{
	free(file->name);
	free(file);
}

static struct error *let_go(struct copier *copier, struct guarded_file *file)
{
	close_file(copier, file);
	file_destroy(file);
	return NULL;
}

static struct error *keep(struct copier *copier, struct guarded_file *file)
{
	if (!copier->fills_cache) {
		file_destroy(file);
		return NULL;
	}
	struct error *error = file->held ? build_id_cache_add(copier->folder, file->name, &file->id,
							      file->kind, file->descriptor) :
					   NULL;

	build_id_cache_touch(copier->folder, &file->id);
	return error_first(error, let_go(copier, file));
}

static struct error *keep_kallsyms(struct copier *copier, struct guarded_file *file)
{
	struct error *error = build_id_cache_add_kallsyms(copier->folder, &file->id);

	file_destroy(file);
	return error;
}

static void run_job(struct copier *copier, struct job *job)
{
	struct error *error = job->action(copier, job->file);

	free(job);
	if (!error)
		return;

	HOLD_LOCK(&copier->lock);
	/* A cache that is full or read-only fails for every file: say it once. */
	if (!copier->has_failed || !error->system_code)
		notes_add(copier->notes, "no copy was kept, so names will be lost if the binary changes: %s",
			  error->message);
	copier->has_failed |= error->system_code != 0;
	error_discard(error);
}

static struct job *wait_for_job(struct lane *lane)
{
	struct copier *copier = lane->copier;

	HOLD_LOCK(&copier->lock);
	while (!lane->first && !copier->is_closing)
		pthread_cond_wait(&copier->changed, &copier->lock);

	struct job *job = lane->first;
	if (job && !(lane->first = job->next))
		lane->end = &lane->first;
	return job;
}

static void *run_jobs(void *context)
{
	struct lane *lane = context;

	for (struct job *job; (job = wait_for_job(lane));)
		run_job(lane->copier, job);
	return NULL;
}

static void add_job(struct copier *copier, job_action *action, struct guarded_file *file)
{
	struct job *job = copy_bytes(&(struct job){ NULL, action, file }, sizeof(*job));
	struct lane *lane = file->lane;

	if (!lane->has_thread)
		lane->has_thread = !pthread_create(&lane->thread, NULL, run_jobs, lane);
	if (!lane->has_thread) {
		run_job(copier, job);
		return;
	}

	HOLD_LOCK(&copier->lock);
	*lane->end = job;
	lane->end = &job->next;
	pthread_cond_broadcast(&copier->changed);
}

static struct guarded_file *hold(struct copier *copier, const char *name, const struct build_id *id,
				 enum cached_file kind, int descriptor)
{
	struct guarded_file *file = NEW(struct guarded_file);

	*file = (struct guarded_file){ NULL, kind, *id, copy_string(name), .descriptor = descriptor };
	fstat(descriptor, &file->status);
	file->lane = &copier->lanes[file->status.st_size <= QUICKLY_COPIED_BYTES ? QUICK_LANE : SLOW_LANE];
	file->held = held_files_add(copier->held, id, cached_file_name(kind), descriptor);
	return file;
}

/* The kernel gives out the lowest free number. */
static bool is_among_last(int descriptor)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) &&
	       (rlim_t)descriptor + FREE_DESCRIPTORS >= limit.rlim_cur - limit.rlim_cur / FREE_SHARE;
}

static void keep_at_once(struct copier *copier, struct guarded_file *file)
{
	run_job(copier, copy_bytes(&(struct job){ NULL, copier->fills_cache ? keep : let_go, file },
				   sizeof(struct job)));
}

struct guarded_file *copier_guard(struct copier *copier, const char *name, const struct build_id *id,
				  enum cached_file kind, int descriptor)
{
	struct guarded_file *file = hold(copier, name, id, kind, descriptor);

	if (is_among_last(descriptor))
		keep_at_once(copier, TAKE(file));
	else
		add_job(copier, guard, file);
	return file;
}

void copier_keep(struct copier *copier, struct guarded_file *file)
{
	if (file)
		add_job(copier, keep, file);
}

void copier_let_go(struct copier *copier, struct guarded_file *file)
{
	if (file)
		add_job(copier, let_go, file);
}

void copier_add_file(struct copier *copier, const char *name, const struct build_id *id,
		     enum cached_file kind, int descriptor)
{
	struct guarded_file *file = hold(copier, name, id, kind, descriptor);

	if (is_among_last(descriptor))
		keep_at_once(copier, file);
	else
		copier_keep(copier, file);
}

void copier_add_kallsyms(struct copier *copier, const struct build_id *id)
{
	struct guarded_file file = { &copier->lanes[SLOW_LANE], CACHED_KALLSYMS, *id };

	/* A run that stores nothing is read at once, with the running kernel's list. */
	if (copier->fills_cache)
		add_job(copier, keep_kallsyms, copy_bytes(&file, sizeof(file)));
}

void copier_destroy(struct copier *copier)
{
	if (!copier)
		return;
	pthread_mutex_lock(&copier->lock);
	copier->is_closing = true;
	pthread_cond_broadcast(&copier->changed);
	pthread_mutex_unlock(&copier->lock);
	for (struct lane *lane = copier->lanes; lane < copier->lanes + LANE_COUNT; lane++)
		if (lane->has_thread)
			pthread_join(lane->thread, NULL);
	pthread_mutex_destroy(&copier->lock);
	pthread_cond_destroy(&copier->changed);
	free(copier->folder);
	free(copier);
}
