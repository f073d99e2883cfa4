#include "capture/record/mapped_file.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/file.h"
#include "base/file_times.h"
#include "base/folder.h"
#include "capture/proc.h"
#include "symbols/cache/mapped_inode.h"
#include "symbols/debug_file.h"
#include "symbols/jit/dump.h"
#include "symbols/zip_member.h"

/* How a path is known to lead to the mapped file. */
enum way { BY_NAME, BY_NAME_IN_ITS_ROOT, BY_PROCESS };

struct search {
	const struct mmap_record *mapping;
	uint64_t mapped_at;
	struct found_file file;
};

static bool was_changed_since(const struct stat *status, enum way way, uint64_t mapped_at)
{
	/* Deleting or linking a file changes its ctime, but not its contents. */
	uint64_t changed_at = timespec_nanoseconds(status->st_nlink && way != BY_PROCESS ? status->st_ctim :
											   status->st_mtim);

	/* A time in the future comes from a file server's clock, and says nothing. */
	return mapped_at && changed_at > mapped_at && changed_at <= clock_nanoseconds(CLOCK_REALTIME);
}

static bool is_the_mapped_file(const struct search *search, enum way way)
{
	const struct mmap_record *mapping = search->mapping;
	const struct found_file *file = &search->file;
	struct build_id id;

	if (was_changed_since(&file->status, way, search->mapped_at))
		return false;
	if (mapping->build_id.size)
		return !error_discard(elf_read_build_id(file->descriptor, mapping->path, &id)) &&
		       build_id_equal(&id, &mapping->build_id);
	/* Not the device: btrfs and overlayfs give stat another than they give the record. */
	if (inode_when_mapped(file->descriptor) == mapping->inode)
		return true;
	/* There a record and /proc can differ too, but the path has led to this file since it was mapped. */
	return (search->mapped_at || jit_dump_has_name(mapping->path)) && is_on_overlay(file->descriptor) &&
	       (file->status.st_ino == mapping->inode || way == BY_NAME_IN_ITS_ROOT);
}

PRINTF_LIKE(3) static bool try_path(struct search *search, enum way way, const char *format, ...)
{
	struct found_file *file = &search->file;
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *path = format_string_v(format, arguments);

	va_end(arguments);
	if (!error_discard(file_open_regular(path, &file->descriptor)) &&
	    !fstat(file->descriptor, &file->status) && is_the_mapped_file(search, way))
		return true;
	descriptor_close(&file->descriptor);
	return false;
}

/* Without privileges, this is the only way to a deleted file that is not the program. */
static bool try_open_files(struct search *search, pid_t tid)
{
	AUTO_FREE char *folder = format_string("/proc/%d/fd", tid);
	const char *path = search->mapping->path;
	AUTO_STRING_LIST numbers = { 0 };
	size_t length = strlen(path);
	AUTO_FREE char *target = allocate(length);

	folder_list(folder, &numbers);
	VECTOR_FOR_EACH (number, &numbers) {
		AUTO_FREE char *link = format_string("%s/%s", folder, *number);

		/* The link ends in " (deleted)", and the path may not. */
		if (readlink(link, target, length) == (ssize_t)length && !memcmp(target, path, length) &&
		    try_path(search, BY_PROCESS, "%s", link))
			return true;
	}
	return false;
}

/* /proc shows nothing of a process through a thread that has ended, and that may be its main one. */
static pid_t living_thread(const struct mmap_record *mapping)
{
	struct pid_list tids = { 0 };
	struct task_status status;
	pid_t found = 0;

	if (proc_task_status(mapping->pid, mapping->tid, &status) && status.state != 'Z')
		return mapping->tid;
	proc_list_threads(mapping->pid, &tids);
	VECTOR_FOR_EACH (tid, &tids)
		if (!found && proc_task_status(mapping->pid, *tid, &status) && status.state != 'Z')
			found = *tid;
	VECTOR_DEINIT(&tids);
	return found;
}

static bool try_through_process(struct search *search)
{
	const struct mmap_record *mapping = search->mapping;
	pid_t tid = living_thread(mapping);

	/* The first needs privileges. */
	return tid && (try_path(search, BY_PROCESS, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
				mapping->start, mapping->start + mapping->length) ||
		       try_path(search, BY_NAME_IN_ITS_ROOT, "/proc/%d/root%s", tid, mapping->path) ||
		       try_path(search, BY_PROCESS, "/proc/%d/exe", tid) || try_open_files(search, tid));
}

static struct found_file find_whole_file(const struct mmap_record *mapping, uint64_t mapped_at)
{
	struct search search = { mapping, mapped_at, { .descriptor = -1 } };

	/* Its own root comes first, since ours may have another build with the same id at that path. */
	if (try_path(&search, BY_NAME_IN_ITS_ROOT, "/proc/%d/root%s", mapping->tid, mapping->path) ||
	    try_path(&search, BY_NAME, "%s", mapping->path) || try_through_process(&search))
		return search.file;
	return (struct found_file){ .descriptor = -1 };
}

/* A nameless copy of the member, with the archive's status. */
static struct found_file find_in_zip(const struct mmap_record *member, const char *archive_path,
				     uint64_t mapped_at)
{
	struct mmap_record whole = *member;
	AUTO_BUFFER bytes = { 0 };

	whole.path = archive_path;
	whole.build_id.size = 0;
	struct found_file found = find_whole_file(&whole, mapped_at);
	AUTO_CLOSE int archive = found.descriptor;

	found.descriptor = -1;
	if (archive < 0 ||
	    error_discard(zip_read_member(archive, member->path, &bytes) ?:
				  file_open_temporary(&found.descriptor)) ||
	    descriptor_write_all(found.descriptor, bytes.data, bytes.size))
		descriptor_close(&found.descriptor);
	return found;
}

struct found_file mapped_file_find(const struct mmap_record *mapping, uint64_t mapped_at)
{
	AUTO_FREE char *archive = zip_archive_path(mapping->path);

	return archive ? find_in_zip(mapping, archive, mapped_at) : find_whole_file(mapping, mapped_at);
}

static bool is_as_ours(pid_t tid, const char *name)
{
	AUTO_FREE char *theirs = format_string("/proc/%d/%s", tid, name);
	AUTO_FREE char *ours = format_string("/proc/self/%s", name);
	struct stat a, b;

	return stat(theirs, &a) || stat(ours, &b) || (a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

int mapped_file_open_debug_file(const struct mmap_record *mapping, int descriptor)
{
	pid_t tid = living_thread(mapping);
	AUTO_FREE char *root = format_string("/proc/%d/root", tid);
	AUTO_FREE char *path = descriptor_path(descriptor);
	AUTO_ELF_IMAGE *image = NULL;
	int found = -1;

	if (!tid || (is_as_ours(tid, "ns/mnt") && is_as_ours(tid, "root")) ||
	    error_discard(elf_image_open(path, &image)) || elf_image_has_dwarf(image))
		return -1;
	/* No cache: the question is what the process has. */
	AUTO_ELF_IMAGE *debug = debug_file_find(&(struct debug_search){ root, NULL, mapping->path }, image);

	if (debug)
		error_discard(elf_image_reopen(debug, &found));
	return found;
}
