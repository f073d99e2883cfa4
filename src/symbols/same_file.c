#include "symbols/same_file.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "base/file_times.h"
#include "base/folder.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/file_identity.h"
#include "symbols/cache/fingerprint.h"
#include "symbols/cache/mapped_inode.h"
#include "symbols/private.h"

#define ROUNDING (3 * NANOSECONDS_PER_SECOND)

enum inode_verdict { SAME_INODE, OTHER_INODE, UNKNOWN_INODE };

/* File systems use an inode's number again, but with a new generation. */
static bool has_other_generation(int descriptor, uint64_t recorded)
{
	long generation = 0;

	return recorded && !ioctl(descriptor, FS_IOC_GETVERSION, &generation) &&
	       (uint32_t)generation != (uint32_t)recorded;
}

static enum inode_verdict compare_inodes(const struct binary_identity *identity,
					 const struct elf_image *image)
{
	AUTO_CLOSE int descriptor = -1;

	error_discard(elf_image_reopen(image, &descriptor));
	/* Its numbers say nothing, but its times do. */
	if (is_on_overlay(descriptor))
		return SAME_INODE;
	if (image->status.st_ino == identity->inode)
		return has_other_generation(descriptor, identity->inode_generation) ? OTHER_INODE :
										      SAME_INODE;
	/* A file on another device may be a copy, of which nothing is known. */
	return image->status.st_dev == makedev(identity->major, identity->minor) ? OTHER_INODE :
										   UNKNOWN_INODE;
}

bool file_is_packaged(const char *path, const struct stat *status)
{
	/* Packages give times in whole seconds, and a linker does not. */
	return !status->st_uid && !status->st_mtim.tv_nsec &&
	       (text_starts_with(path, "/usr/") || text_starts_with(path, "/lib"));
}

/* Whether perf linked the file into its cache when it was another build. */
static bool was_linked_as_other_build(const struct binary *binary, const struct elf_image *image)
{
	AUTO_FREE char *folder = format_string("%s%s", binary->store->cache_folder, binary->name);
	AUTO_STRING_LIST ids = { 0 };
	struct build_id id;

	folder_list(folder, &ids);
	VECTOR_FOR_EACH (text, &ids) {
		AUTO_FREE char *path = format_string("%s/%s/%s", folder, *text, cached_file_name(CACHED_ELF));

		if (build_id_parse(*text, &id) && !build_id_equal(&id, &image->build_id) &&
		    file_is_same(path, image->path))
			return true;
	}
	return false;
}

/*
 * `cp -p` sets the time of modification back, but not that of change. However, perf's cache also
 * changes the latter, with its hard links to files that have a build-id.
 */
static uint64_t last_change(const struct binary *binary, const struct elf_image *image)
{
	const struct stat *status = &image->status;
	uint64_t modified = timespec_nanoseconds(status->st_mtim);

	if (image->build_id.size && (file_is_packaged(binary->name, status) ||
				     (status->st_nlink > 1 && !was_linked_as_other_build(binary, image))))
		return modified;
	return MAXIMUM(modified, timespec_nanoseconds(status->st_ctim));
}

/* A recording that was copied has a later time than its last sample. */
static bool changed_after_run(const struct binary *binary, const struct elf_image *image)
{
	const struct recorded_system *system = &binary->store->system;
	uint64_t last_sample = system->clock_zero + system->first_sample_time + system->nanoseconds;
	uint64_t end = system->end_time;

	if (system->clock_zero && system->first_sample_time)
		end = MINIMUM(end, last_sample + ROUNDING);
	return end && last_change(binary, image) > end;
}

/* For recordings that give no id. */
static bool was_rewritten(const struct binary *binary, const struct elf_image *image)
{
	if (!binary->identity.inode || !binary_store_is_local(binary->store))
		return false;
	enum inode_verdict verdict = compare_inodes(&binary->identity, image);

	return verdict == OTHER_INODE || (verdict == SAME_INODE && changed_after_run(binary, image));
}

bool has_stayed_at_path(const struct binary *binary, const struct elf_image *image)
{
	return binary->store->system.end_time && binary_store_is_local(binary->store) &&
	       (!binary->identity.inode || compare_inodes(&binary->identity, image) == SAME_INODE) &&
	       !changed_after_run(binary, image);
}

bool has_id_of_successor(const struct binary *binary)
{
	const struct recorded_system *system = &binary->store->system;
	AUTO_ELF_IMAGE *image = NULL;
	struct stat status;

	if (!binary->is_identified_by_path || !binary->identity.inode || stat(binary->name, &status))
		return false;
	uint64_t modified = timespec_nanoseconds(status.st_mtim);

	return modified <= system->end_time &&
	       system->end_time - modified <= system->nanoseconds + ROUNDING &&
	       binary_store_is_local(binary->store) && !error_discard(elf_image_open(binary->name, &image)) &&
	       build_id_equal(&image->build_id, &binary->build_id) &&
	       compare_inodes(&binary->identity, image) == OTHER_INODE;
}

bool can_be_recorded_file(const struct binary *binary, const struct elf_image *image)
{
	const struct file_facts *facts = &binary->identity.facts;

	if (!binary->build_id.size)
		return !was_rewritten(binary, image);
	if (!image->build_id.size)
		return file_has_id(image->path, &binary->build_id);
	if (!build_id_equal(&image->build_id, &binary->build_id))
		return false;
	if (!facts->fingerprint.code)
		return true;
	/* A copy in the cache has the time of its original. */
	bool has_its_time = image->status.st_mtime == facts->modified_seconds &&
			    image->status.st_mtim.tv_nsec == facts->modified_nanoseconds;
	struct fingerprint found = has_its_time && image->size > FINGERPRINT_COSTLY_BYTES ?
					   fingerprint_of_code(image) :
					   fingerprint_of_image(image);

	return fingerprints_agree(&facts->fingerprint, &found);
}
