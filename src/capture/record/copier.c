#include "capture/record/copier.h"

#include "base/file.h"
#include "base/parallel.h"
#include "symbols/cache/build_id_cache.h"

struct job {
	struct job *next;
	enum cached_file kind;
	struct build_id id;
	char *name;
	int descriptor;
};

struct copier {
	char *folder;
	struct notes *notes;
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct job *first, **end;
	bool is_closing, has_failed;
};

struct copier *copier_create(const char *cache_folder, struct notes *notes)
{
	struct copier *copier = NEW(struct copier);

	*copier = (struct copier){ .folder = build_id_cache_folder(cache_folder),
				   .notes = notes,
				   .end = &copier->first };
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

static struct job *wait_for_job(struct copier *copier)
{
	HOLD_LOCK(&copier->lock);
	while (!copier->first && !copier->is_closing)
		pthread_cond_wait(&copier->changed, &copier->lock);

	struct job *job = copier->first;
	if (job && !(copier->first = job->next))
		copier->end = &copier->first;
	return job;
}

static void *run_jobs(void *copier)
{
	for (struct job *job; (job = wait_for_job(copier));)
		run_job(copier, job);
	return NULL;
}

static void add_job(struct copier *copier, struct job wanted, bool waits)
{
	struct job *job = copy_bytes(&wanted, sizeof(wanted));

	if (!waits && !copier->has_thread)
		copier->has_thread = !pthread_create(&copier->thread, NULL, run_jobs, copier);
	if (waits || !copier->has_thread) {
		run_job(copier, job);
		return;
	}

	HOLD_LOCK(&copier->lock);
	*copier->end = job;
	copier->end = &job->next;
	pthread_cond_signal(&copier->changed);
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
	pthread_cond_signal(&copier->changed);
	pthread_mutex_unlock(&copier->lock);
	if (copier->has_thread)
		pthread_join(copier->thread, NULL);
	pthread_mutex_destroy(&copier->lock);
	pthread_cond_destroy(&copier->changed);
	free(copier->folder);
	free(copier);
}
