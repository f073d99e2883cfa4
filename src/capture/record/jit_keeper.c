#include "capture/record/jit_keeper.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/file.h"
#include "base/file_times.h"
#include "capture/record/mapped_file.h"
#include "capture/record/runtimes.h"
#include "perfdata/write/sections.h"
#include "symbols/cache/file_identity.h"
#include "symbols/jit/dump.h"
#include "symbols/jit/locate.h"
#include "symbols/jit/map.h"
#include "symbols/jit/process.h"

enum { MOST_OPEN_FILES = 256 }; /* further ones are looked for by their paths at the end */
enum { MOST_FORKS = 3 }; /* as from a server to its daemon, and on to the workers */

/* The times of files and of processes both come in ticks. */
#define ROUNDING (50 * NANOSECONDS_PER_MILLISECOND)

struct jit_file {
	char *row_name; /* in the build-id table */
	char *path; /* in `folder`, for a map */
	int descriptor, folder; /* a dump has the first, and a map the second; -1 and AT_FDCWD hold nothing */
	int32_t pid;

	/* The rest is for a map. */
	uint64_t first_mapping,
		later_fork; /* by the records' clock; the second is 0 unless the pid is reused */
	uint64_t start_time; /* of day, of its process */
	uid_t user;
	unsigned forks; /* between it and the process that mapped the code; 0 if it did so itself */
	bool is_map, is_shared; /* by two processes that had the pid */
	bool is_left_over; /* we have a copy, and nobody else asked for it */
};

void jit_keeper_init(struct jit_keeper *keeper, const struct plan *plan, struct copier *copier)
{
	*keeper = (struct jit_keeper){ plan, copier, clock_nanoseconds(CLOCK_REALTIME) };
}

void jit_keeper_deinit(struct jit_keeper *keeper)
{
	VECTOR_FOR_EACH (file, &keeper->files) {
		if ((*file)->is_left_over)
			unlinkat((*file)->folder, (*file)->path, 0);
		free((*file)->row_name);
		free((*file)->path);
		descriptor_close(&(*file)->descriptor);
		descriptor_close(&(*file)->folder);
		free(*file);
	}
	VECTOR_DEINIT(&keeper->files);
	hash_table_deinit(&keeper->by_name);
	hash_table_deinit(&keeper->maps);
}

static void note_dump(struct jit_keeper *keeper, const struct mmap_record *mapping)
{
	AUTO_FREE char *row_name = file_identity_row_name(mapping->path, mapping->major, mapping->minor,
							  mapping->inode, mapping->inode_generation);
	struct jit_file file = { .descriptor = -1, .folder = AT_FDCWD, .pid = mapping->pid };

	if (hash_table_put(&keeper->by_name, hash_bytes(0, row_name, strlen(row_name)), keeper))
		return;
	if (keeper->open_count < MOST_OPEN_FILES)
		file.descriptor = mapped_file_find(mapping, 0).descriptor;
	keeper->open_count += file.descriptor >= 0;
	file.row_name = TAKE(row_name);
	file.path = copy_string(mapping->path);
	VECTOR_PUSH(&keeper->files, copy_bytes(&file, sizeof(file)));
}

/* The process's /tmp, if that is not ours; otherwise AT_FDCWD. It stays usable after its namespace ends. */
static int open_foreign_folder(int32_t tid)
{
	AUTO_FREE char *path = format_string("/proc/%d/root/tmp", tid);
	struct stat theirs, ours;

	if (lstat(path, &theirs) ||
	    (!stat("/tmp", &ours) && theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino))
		return AT_FDCWD;
	int folder = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return folder < 0 ? AT_FDCWD : folder;
}

static void note_map(struct jit_keeper *keeper, const struct mmap_record *mapping, uint64_t time)
{
	struct jit_file *file = hash_table_get(&keeper->maps, (uint32_t)mapping->pid);

	if (file) {
		file->is_shared |= file->later_fork && time > file->later_fork;
		file->forks = 0;
		return;
	}
	AUTO_FREE char *path = jit_map_path(process_inner_pid(mapping->pid));

	file = NEW(struct jit_file);
	*file = (struct jit_file){
		.row_name = jit_map_row_name(mapping->pid),
		.descriptor = -1,
		.folder = keeper->open_count < MOST_OPEN_FILES ? open_foreign_folder(mapping->tid) : AT_FDCWD,
		.pid = mapping->pid,
		.first_mapping = time,
		.start_time = process_start_time(mapping->pid),
		.user = process_user(mapping->pid),
		.is_map = true,
	};
	if (!file->start_time && keeper->plan->starts_at_exec)
		file->start_time = keeper->start_time;
	keeper->open_count += file->folder >= 0;
	file->path = copy_string(file->folder >= 0 ? path_base_name(path) : path);
	VECTOR_PUSH(&keeper->files, file);
	hash_table_add(&keeper->maps, (uint32_t)mapping->pid, file);
}

void jit_keeper_note_mapping(struct jit_keeper *keeper, const struct mmap_record *mapping, uint64_t time)
{
	bool is_dump = jit_dump_has_name(mapping->path);

	if (is_dump && keeper->copier)
		note_dump(keeper, mapping);
	if (is_dump || (mapping->protection & PROT_EXEC && mmap_record_is_anonymous(mapping)))
		note_map(keeper, mapping, time);
}

void jit_keeper_note_fork(struct jit_keeper *keeper, const struct task_record *task)
{
	struct jit_file *file = hash_table_get(&keeper->maps, (uint32_t)task->pid);
	const struct jit_file *parent = hash_table_get(&keeper->maps, (uint32_t)task->parent_pid);

	if (task->pid != task->tid)
		return;
	if (file && !file->forks && file->first_mapping && task->time > file->first_mapping)
		file->later_fork = task->time;
	/* A worker may add to the code that it inherits without mapping anything. */
	if (!file && parent && parent->forks < MOST_FORKS) {
		note_map(keeper, &(struct mmap_record){ .pid = task->pid, .tid = task->tid }, task->time);
		VECTOR_LAST(&keeper->files)->forks = parent->forks + 1;
	}
}

/* Anybody may write to /tmp, and the copy may be sent on: a link must not lead us to some other file. */
static int open_by_path(const struct jit_file *file)
{
	struct stat status;

	if (fstatat(file->folder, file->path, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return -1;
	return openat(file->folder, file->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* A server may have given up its privileges since we first saw it. */
static bool can_be_own_map(const struct jit_file *file, const struct stat *status)
{
	uid_t owner = status->st_uid;

	return timespec_nanoseconds(status->st_mtim) + ROUNDING >= file->start_time &&
	       (!owner || owner == geteuid() || owner == file->user || owner == process_user(file->pid));
}

static struct error *save(const struct jit_keeper *keeper, const struct jit_file *file, int descriptor,
			  struct build_id *id)
{
	AUTO_FREE char *name = file_identity_row_path(file->row_name);
	AUTO_CLOSE int copy = -1;

	if (!keeper->copier)
		return file_identify(descriptor, name, id, NULL);
	/* A process that still runs goes on writing, and a copy in the cache must keep its digest. */
	if (keeper->plan->options->held || !process_start_time(file->pid))
		copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
	if (copy < 0)
		TRY(descriptor_snapshot(descriptor, &copy));
	TRY(file_identify(copy, name, id, NULL));
	copier_add_file(keeper->copier, name, id, CACHED_JIT, copy);
	copy = -1;
	return NULL;
}

static void save_file(const struct jit_keeper *keeper, struct jit_file *file, struct buffer *rows)
{
	AUTO_CLOSE int descriptor = file->descriptor >= 0 ? dup(file->descriptor) : open_by_path(file);
	struct build_id_record row = { -1, PERF_RECORD_MISC_USER, jit_map_refusal_id(), file->row_name };
	struct stat status;

	if (descriptor < 0 || fstat(descriptor, &status))
		return;
	bool is_own = !file->is_map || can_be_own_map(file, &status);
	struct error *error =
		is_own && !file->is_shared ? save(keeper, file, descriptor, &row.build_id) : NULL;

	if (!error)
		section_put_build_id(rows, &row);
	notes_add_error(keeper->plan->notes, error_prefix(error, "no copy was kept of a JIT's names"));
	file->is_left_over = is_own && file->is_map && !error && keeper->plan->runtimes &&
			     runtimes_caused_map(keeper->plan->runtimes, path_base_name(file->path));
}

void jit_keeper_save(const struct jit_keeper *keeper, struct buffer *rows)
{
	VECTOR_FOR_EACH (file, &keeper->files)
		save_file(keeper, *file, rows);
}
