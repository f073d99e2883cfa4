#include "capture/record/mapped_file.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "symbols/elf/image.h"

enum place { AT_PATH, IN_MAP_FILES, IN_ITS_ROOT, AS_ITS_PROGRAM, PLACE_COUNT };

static char *path_at(enum place place, const struct mmap_record *mapping)
{
	switch (place) {
	case AT_PATH:
		return copy_string(mapping->path);
	case IN_MAP_FILES: /* needs privileges, and finds deleted libraries too */
		return format_string("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->pid, mapping->start,
				     mapping->start + mapping->length);
	case IN_ITS_ROOT:
		return format_string("/proc/%d/root%s", mapping->tid, mapping->path);
	default:
		return format_string("/proc/%d/exe", mapping->tid);
	}
}

static bool was_changed_since(const struct stat *status, uint64_t mapped_at)
{
	/* Deleting a file changes its ctime, but not its contents. */
	struct timespec time = status->st_nlink ? status->st_ctim : status->st_mtim;
	uint64_t changed_at = (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;

	/* A time in the future comes from a file server's clock, and says nothing. */
	return mapped_at && changed_at > mapped_at && changed_at <= clock_nanoseconds(CLOCK_REALTIME);
}

static bool is_the_mapped_file(const struct found_file *file, const struct mmap_record *mapping,
			       uint64_t mapped_at)
{
	struct build_id id;

	/* Not the device: btrfs and overlayfs give stat another than they give the record. */
	if (!mapping->build_id.size)
		return file->status.st_ino == mapping->inode && !was_changed_since(&file->status, mapped_at);
	return !error_discard(elf_read_build_id(file->descriptor, mapping->path, &id)) &&
	       build_id_equal(&id, &mapping->build_id);
}

struct found_file mapped_file_find(const struct mmap_record *mapping, uint64_t mapped_at)
{
	for (enum place place = 0; place < PLACE_COUNT; place++) {
		AUTO_FREE char *path = path_at(place, mapping);
		struct found_file file = { .descriptor = -1, .is_at_its_path = place == AT_PATH };

		if (!error_discard(file_open_regular(path, &file.descriptor)) &&
		    !fstat(file.descriptor, &file.status) && is_the_mapped_file(&file, mapping, mapped_at))
			return file;
		descriptor_close(&file.descriptor);
	}
	return (struct found_file){ .descriptor = -1 };
}
