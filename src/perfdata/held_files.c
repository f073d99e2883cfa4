#include "perfdata/held_files.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/parallel.h"

enum { MOST_FILES = 4096, SHARE_OF_LIMIT = 4 };

struct held_file {
	struct build_id id;
	const char *kind;
	int descriptor;
	bool is_lent;
};

struct held_files {
	pthread_mutex_t lock;
	VECTOR(struct held_file *) files; /* the oldest first */
};

struct held_files *held_files_create(void)
{
	struct held_files *held = NEW(struct held_files);

	pthread_mutex_init(&held->lock, NULL);
	return held;
}

static void file_destroy(struct held_file *file)
{
	close(file->descriptor);
	free(file);
}

void held_files_destroy(struct held_files *held)
{
	if (!held)
		return;
	VECTOR_FOR_EACH (file, &held->files)
		file_destroy(*file);
	VECTOR_DEINIT(&held->files);
	pthread_mutex_destroy(&held->lock);
	free(held);
}

struct held_file *held_files_add(struct held_files *held, const struct build_id *id, const char *kind,
				 int descriptor)
{
	struct held_file *file = NEW(struct held_file);
	HOLD_LOCK(&held->lock);

	*file = (struct held_file){ *id, kind, descriptor };
	VECTOR_PUSH(&held->files, file);
	return file;
}

void held_files_remove(struct held_files *held, struct held_file *file)
{
	HOLD_LOCK(&held->lock);
	size_t kept = 0;

	if (!file || file->is_lent)
		return;
	VECTOR_FOR_EACH (other, &held->files)
		if (*other != file)
			held->files.items[kept++] = *other;
	held->files.count = kept;
	file_destroy(file);
}

void held_files_list(struct held_files *held, const struct build_id *id, const char *kind,
		     struct string_list *paths)
{
	if (!held)
		return;
	HOLD_LOCK(&held->lock);

	VECTOR_FOR_EACH (file, &held->files) {
		if (!build_id_equal(&(*file)->id, id) || !text_equal((*file)->kind, kind))
			continue;
		(*file)->is_lent = true;
		VECTOR_PUSH(paths, descriptor_path((*file)->descriptor));
	}
}

bool held_files_have_room(struct held_files *held)
{
	struct rlimit limit = { 0 };
	HOLD_LOCK(&held->lock);

	getrlimit(RLIMIT_NOFILE, &limit);
	return held->files.count < MINIMUM(limit.rlim_cur / SHARE_OF_LIMIT, MOST_FILES);
}
