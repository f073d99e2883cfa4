#include "capture/record/jit_keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/record/mapped_file.h"
#include "perfdata/write/sections.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/file_identity.h"
#include "symbols/jit/binaries.h"
#include "symbols/jit/map.h"
#include "symbols/jit/process.h"

enum { MOST_OPEN_FILES = 256 }; /* further ones are looked for by their paths at the end */

static void note_dump(struct jit_keeper *keeper, const struct mmap_record *mapping)
{
	AUTO_FREE char *row_name = file_identity_row_name(mapping->path, mapping->major, mapping->minor,
							  mapping->inode, mapping->inode_generation);
	struct jit_file file = { .descriptor = -1, .folder = AT_FDCWD };

	VECTOR_FOR_EACH (known, &keeper->files) {
		if (text_equal(known->row_name, row_name))
			return;
	}
	if (keeper->open_count < MOST_OPEN_FILES)
		file.descriptor = mapped_file_find(mapping, 0).descriptor;
	keeper->open_count += file.descriptor >= 0;
	file.row_name = TAKE(row_name);
	file.path = copy_string(mapping->path);
	VECTOR_PUSH(&keeper->files, file);
}

/* The process's /tmp, if that is not ours; otherwise AT_FDCWD. It stays usable after its namespace ends. */
static int open_foreign_folder(int32_t pid)
{
	AUTO_FREE char *path = format_string("/proc/%d/root/tmp", pid);
	struct stat theirs, ours;

	if (lstat(path, &theirs) ||
	    (!stat("/tmp", &ours) && theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino))
		return AT_FDCWD;
	int folder = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return folder < 0 ? AT_FDCWD : folder;
}

static void note_map(struct jit_keeper *keeper, int32_t pid)
{
	if (hash_table_put(&keeper->pids, (uint32_t)pid, keeper))
		return;
	AUTO_FREE char *path = jit_map_path(process_inner_pid(pid));
	struct jit_file file = {
		.row_name = jit_map_row_name(pid),
		.descriptor = -1,
		.folder = keeper->open_count < MOST_OPEN_FILES ? open_foreign_folder(pid) : AT_FDCWD,
		.start_seconds = process_start_seconds(pid),
	};

	keeper->open_count += file.folder >= 0;
	file.path = copy_string(file.folder >= 0 ? path_base_name(path) : path);
	VECTOR_PUSH(&keeper->files, file);
}

void jit_keeper_note_mapping(struct jit_keeper *keeper, const struct mmap_record *mapping)
{
	if (jit_dump_has_name(mapping->path))
		note_dump(keeper, mapping);
	else if (mapping->protection & PROT_EXEC && mmap_record_is_anonymous(mapping))
		note_map(keeper, mapping->pid);
}

/* Anybody may write to /tmp, and the copy may be sent on: a link must not lead us to some other file. */
static int open_by_path(const struct jit_file *file)
{
	struct stat status;

	if (fstatat(file->folder, file->path, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return -1;
	return openat(file->folder, file->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static struct error *add_to_cache(const char *cache_folder, const char *name, int descriptor,
				  struct build_id *id)
{
	TRY(file_identify(descriptor, name, id, NULL));
	return build_id_cache_add(cache_folder, name, id, CACHED_JIT, descriptor);
}

static struct error *save(const struct jit_file *file, int descriptor, const char *cache_folder,
			  struct build_id *id)
{
	AUTO_FREE char *name = file_identity_row_path(file->row_name);
	AUTO_CLOSE int snapshot = -1;
	struct stat status;

	if (fstat(descriptor, &status))
		return error_system(errno, "%s", name);
	/* An earlier process with the same pid left it. An empty copy keeps readers from using it. */
	bool is_stale = status.st_mtime + 1 < file->start_seconds;

	if (!is_stale && !error_discard(add_to_cache(cache_folder, name, descriptor, id)))
		return NULL;
	/* It may have grown while it was copied. */
	TRY(file_open_temporary(&snapshot));
	for (off_t offset = 0; !is_stale && offset < status.st_size;) {
		ssize_t copied = sendfile(snapshot, descriptor, &offset, (size_t)(status.st_size - offset));

		if (copied <= 0)
			return error_system(copied ? errno : ENODATA, "cannot copy %s", name);
	}
	return add_to_cache(cache_folder, name, snapshot, id);
}

void jit_keeper_save(const struct jit_keeper *keeper, const char *cache_folder, struct notes *notes,
		     struct buffer *rows)
{
	VECTOR_FOR_EACH (file, &keeper->files) {
		AUTO_CLOSE int descriptor =
			file->descriptor >= 0 ? dup(file->descriptor) : open_by_path(file);
		struct build_id_record row = { -1, PERF_RECORD_MISC_USER, .path = file->row_name };

		if (descriptor < 0)
			continue;
		struct error *error = save(file, descriptor, cache_folder, &row.build_id);

		if (!error)
			section_put_build_id(rows, &row);
		notes_add_error(notes, error_prefix(error, "no copy was kept of a JIT's names"));
	}
}

void jit_keeper_deinit(struct jit_keeper *keeper)
{
	VECTOR_FOR_EACH (file, &keeper->files) {
		free(file->row_name);
		free(file->path);
		descriptor_close(&file->descriptor);
		descriptor_close(&file->folder);
	}
	VECTOR_DEINIT(&keeper->files);
	hash_table_deinit(&keeper->pids);
}
