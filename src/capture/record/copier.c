#include "capture/record/copier.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/parallel.h"
#include "symbols/cache/build_id_cache.h"

/* A small program can be overwritten within milliseconds, so it must not queue behind a large library. */
enum { QUICK_LANE, SLOW_LANE, LANE_COUNT };
enum { QUICKLY_COPIED_BYTES = 1 << 20 };

struct job {
	struct job *next;
	enum cached_file kind;
	struct build_id id;
	char *name;
	int descriptor;
};

struct lane {
	struct copier *copier;
	pthread_t thread;
	bool has_thread;
	struct job *first, **end;
};

struct copier {
	char *folder;
	struct notes *notes;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct lane lanes[LANE_COUNT];
	bool is_closing, has_failed;
};

struct copier *copier_create(const char *cache_folder, struct notes *notes)
{
	struct copier *copier = NEW(struct copier);

	*copier = (struct copier){ .folder = build_id_cache_folder(cache_folder), .notes = notes };
	for (struct lane *lane = copier->lanes; lane < copier->lanes + LANE_COUNT; lane++)
		*lane = (struct lane){ .copier = copier, .end = &lane->first };
	pthread_mutex_init(&copier->lock, NULL);
	pthread_cond_init(&copier->changed, NULL);
	return copier;
}

static struct error *copy(const struct copier *copier, const struct job *job)
{
	if (job->kind == CACHED_KALLSYMS)
		return build_id_cache_add_kallsyms(copier->folder, &job->id);
	if (job->kind == CACHED_VDSO)
		return build_id_cache_add_vdso(copier->folder, &job->id);
	return build_id_cache_add(copier->folder, job->name, &job->id, job->kind, job->descriptor);
}

static void run_job(struct copier *copier, struct job *job)
{
	struct error *error = copy(copier, job);

	descriptor_close(&job->descriptor);
	free(job->name);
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

static void add_job(struct copier *copier, struct job wanted, bool waits)
{
	struct job *job = copy_bytes(&wanted, sizeof(wanted));
	struct stat status;
	bool is_small = job->descriptor >= 0 && !fstat(job->descriptor, &status) &&
			status.st_size <= QUICKLY_COPIED_BYTES;
	struct lane *lane = &copier->lanes[is_small ? QUICK_LANE : SLOW_LANE];

	if (!waits && !lane->has_thread)
		lane->has_thread = !pthread_create(&lane->thread, NULL, run_jobs, lane);
	if (waits || !lane->has_thread) {
		run_job(copier, job);
		return;
	}

	HOLD_LOCK(&copier->lock);
	*lane->end = job;
	lane->end = &job->next;
	pthread_cond_broadcast(&copier->changed);
}

void copier_add_file(struct copier *copier, const char *name, const struct build_id *id, int descriptor,
		     bool waits)
{
	add_job(copier, (struct job){ NULL, CACHED_ELF, *id, copy_string(name), descriptor }, waits);
}

void copier_add_kallsyms(struct copier *copier, const struct build_id *id)
{
	add_job(copier, (struct job){ NULL, CACHED_KALLSYMS, *id, NULL, -1 }, false);
}

void copier_add_vdso(struct copier *copier, const struct build_id *id)
{
	add_job(copier, (struct job){ NULL, CACHED_VDSO, *id, NULL, -1 }, false);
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
