/* The library is loaded on demand: with curl and its TLS libraries it takes longer than a short run. */
#include "symbols/debuginfod.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/linkage.h"
#include "base/parallel.h"

enum { ATTEMPTS = 3, THREADS_AHEAD = 8 };

#define QUIET_TIME (500 * NANOSECONDS_PER_MILLISECOND)
#define DRAWING_INTERVAL (100 * NANOSECONDS_PER_MILLISECOND)

struct download {
	struct downloads *downloads;
	enum download_kind kind;
	struct build_id id;
	char *source, *path; /* either may be NULL */
	uint64_t bytes;
	bool is_finished;
};

struct downloads {
	bool is_offline;
	download_display *show;
	struct notes *notes;

	pthread_mutex_t lock; /* for the rest, and for the members of a download that change */
	pthread_cond_t finished;
	VECTOR(struct download *) all;
	size_t under_way;
	uint64_t next_drawing;
	bool is_shown, is_closing, is_claimed, has_thread;

	pthread_t thread;
	size_t count_ahead;
	void (*run_ahead)(void *context, size_t index);
	void *context_ahead;
};

static bool has_servers(void)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	return servers && *servers;
}

static struct error *open_library(struct shared_library **out)
{
	TRY(linkage_require_dynamic("ask debuginfod servers"));
	return error_append(shared_library_open(DEBUGINFOD_LIBRARY, LIBRARY_OF_SYSTEM, out),
			    "; install libdebuginfod (libdebuginfod1 on Debian)");
}

struct error *debuginfod_check_library(void)
{
	struct shared_library *library = NULL;
	struct error *error = has_servers() ? open_library(&library) : NULL;

	shared_library_close(library);
	return error;
}

struct downloads *downloads_create(bool is_offline, download_display *show, struct notes *notes)
{
	struct downloads *downloads = NEW(struct downloads);

	*downloads = (struct downloads){ is_offline, show, notes };
	pthread_mutex_init(&downloads->lock, NULL);
	pthread_cond_init(&downloads->finished, NULL);
	return downloads;
}

void downloads_destroy(struct downloads *downloads)
{
	pthread_mutex_lock(&downloads->lock);
	downloads->is_closing = true;
	pthread_mutex_unlock(&downloads->lock);
	if (downloads->has_thread)
		pthread_join(downloads->thread, NULL);
	VECTOR_FOR_EACH (download, &downloads->all) {
		free((*download)->source);
		free((*download)->path);
		free(*download);
	}
	VECTOR_DEINIT(&downloads->all);
	pthread_mutex_destroy(&downloads->lock);
	pthread_cond_destroy(&downloads->finished);
	free(downloads);
}

/* Under the lock. */
static void show_progress(struct downloads *downloads)
{
	struct download_progress progress = { .files = downloads->all.count,
					      .finished_files = downloads->all.count - downloads->under_way,
					      .is_first = !downloads->is_shown,
					      .is_over = !downloads->under_way || downloads->is_closing };
	uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);

	if (!downloads->show || (progress.is_over ? !downloads->is_shown : now < downloads->next_drawing))
		return;
	VECTOR_FOR_EACH (download, &downloads->all)
		progress.bytes += (*download)->bytes;
	downloads->is_shown = !progress.is_over;
	downloads->next_drawing = now + DRAWING_INTERVAL;
	downloads->show(&progress);
}

/* The client's callback gets no context but the client, and runs on the thread that asks. */
/* NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables) */
static _Thread_local struct download *own_download;

/* Returns whether to give up. */
static int note_progress(UNUSED void *client, long bytes, UNUSED long total)
{
	struct downloads *downloads = own_download->downloads;
	HOLD_LOCK(&downloads->lock);

	own_download->bytes = (uint64_t)MAXIMUM(bytes, 0);
	show_progress(downloads);
	return downloads->is_closing || interrupt_is_requested();
}

static char *ask(struct shared_library *library, struct download *download)
{
	static const char *const functions[] = { [DOWNLOAD_BINARY] = "debuginfod_find_executable",
						 [DOWNLOAD_DEBUG_FILE] = "debuginfod_find_debuginfo",
						 [DOWNLOAD_SOURCE] = "debuginfod_find_source" };
	void *(*begin)(void) = shared_library_find(library, "debuginfod_begin");
	void (*end)(void *) = shared_library_find(library, "debuginfod_end");
	void (*listen)(void *, int (*)(void *, long, long)) =
		shared_library_find(library, "debuginfod_set_progressfn");
	int (*find)(void *, const uint8_t *, int, char **) =
		shared_library_find(library, functions[download->kind]);
	int (*find_source)(void *, const uint8_t *, int, const char *, char **) =
		shared_library_find(library, functions[download->kind]);
	void *client = begin && end && listen && find ? begin() : NULL;
	const struct build_id *id = &download->id;
	int descriptor = -EEXIST;
	char *path = NULL;

	if (!client)
		return NULL;
	own_download = download;
	listen(client, note_progress);
	/* Two threads may be creating the client's cache at once. */
	for (int attempt = 0; attempt < ATTEMPTS && descriptor == -EEXIST; attempt++)
		descriptor = download->source ?
				     find_source(client, id->bytes, id->size, download->source, &path) :
				     find(client, id->bytes, id->size, &path);
	end(client);
	if (descriptor < 0)
		return NULL;
	close(descriptor);
	return path;
}

/* The places are those that debuginfod-client-config(7) gives. */
static char *find_fetched_earlier(const struct download *download)
{
	const char *own = getenv("DEBUGINFOD_CACHE_PATH"), *shared = getenv("XDG_CACHE_HOME");
	AUTO_FREE char *folder = own	? copy_string(own) :
				 shared ? format_string("%s/debuginfod_client", shared) :
					  format_string("%s/.cache/debuginfod_client", getenv("HOME") ?: "");
	char text[BUILD_ID_TEXT_SIZE];
	AUTO_FREE char *path = format_string("%s/%s/%s", folder, build_id_format(&download->id, text),
					     download->kind == DOWNLOAD_BINARY ? "executable" : "debuginfo");
	struct stat status;

	/* An empty file stands for one that the servers lack. */
	return !download->source && !stat(path, &status) && status.st_size ? TAKE(path) : NULL;
}

static char *fetch(struct download *download)
{
	struct downloads *downloads = download->downloads;
	struct shared_library *library = NULL;
	struct error *error = downloads->is_offline ? NULL : open_library(&library);
	char *path = library ? ask(library, download) : find_fetched_earlier(download);

	shared_library_close(library);
	notes_add_error(downloads->notes, error_prefix(error, "DEBUGINFOD_URLS is not used"));
	if (!path && downloads->is_offline)
		notes_add(downloads->notes,
			  "debuginfod is not asked while recording; record into a file, and read that");
	return path;
}

/* Under the lock. */
static struct download *find_download(const struct downloads *downloads, const struct download *wanted)
{
	VECTOR_FOR_EACH (download, &downloads->all)
		if ((*download)->kind == wanted->kind && build_id_equal(&(*download)->id, &wanted->id) &&
		    text_equal((*download)->source ?: "", wanted->source ?: ""))
			return *download;
	return NULL;
}

/* Under the lock, which it lets go of meanwhile. */
static struct download *run_download(struct downloads *downloads, const struct download *wanted)
{
	struct download *download = copy_bytes(wanted, sizeof(*wanted));

	download->downloads = downloads;
	download->source = wanted->source ? copy_string(wanted->source) : NULL;
	VECTOR_PUSH(&downloads->all, download);
	if (!downloads->under_way++)
		downloads->next_drawing = clock_nanoseconds(CLOCK_MONOTONIC) + QUIET_TIME;
	pthread_mutex_unlock(&downloads->lock);
	char *path = fetch(download);

	pthread_mutex_lock(&downloads->lock);
	download->path = path;
	download->is_finished = true;
	downloads->under_way--;
	show_progress(downloads);
	pthread_cond_broadcast(&downloads->finished);
	return download;
}

static char *wait_for(struct downloads *downloads, const struct download *wanted)
{
	HOLD_LOCK(&downloads->lock);

	if (downloads->is_closing)
		return NULL;
	struct download *download = find_download(downloads, wanted) ?: run_download(downloads, wanted);

	while (!download->is_finished)
		pthread_cond_wait(&downloads->finished, &downloads->lock);
	return download->path ? copy_string(download->path) : NULL;
}

static char *get(struct downloads *shared, struct download wanted)
{
	if (!wanted.id.size || !has_servers())
		return NULL;
	struct downloads *downloads = shared ?: downloads_create(false, NULL, NULL);
	char *path = wait_for(downloads, &wanted);

	if (!shared)
		downloads_destroy(downloads);
	return path;
}

char *downloads_get(struct downloads *downloads, enum download_kind kind, const struct build_id *id)
{
	return get(downloads, (struct download){ .kind = kind, .id = *id });
}

char *downloads_get_source(struct downloads *downloads, const struct build_id *id, const char *path)
{
	struct download wanted = { .kind = DOWNLOAD_SOURCE, .id = *id, .source = (char *)path };

	return *path == '/' ? get(downloads, wanted) : NULL;
}

bool downloads_claim_running_ahead(struct downloads *downloads)
{
	HOLD_LOCK(&downloads->lock);
	bool is_first = !downloads->is_claimed;

	downloads->is_claimed = true;
	return is_first && !downloads->is_offline && has_servers();
}

static void *run_all_ahead(void *context)
{
	struct downloads *downloads = context;

	parallel_for(THREADS_AHEAD, downloads->count_ahead, downloads->run_ahead, downloads->context_ahead);
	return NULL;
}

void downloads_run_ahead(struct downloads *downloads, size_t count, void (*run)(void *context, size_t index),
			 void *context)
{
	downloads->count_ahead = count;
	downloads->run_ahead = run;
	downloads->context_ahead = context;
	downloads->has_thread = !pthread_create(&downloads->thread, NULL, run_all_ahead, downloads);
}
