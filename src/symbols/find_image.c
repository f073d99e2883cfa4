/* Finding the file that was mapped. A file counts only if nothing shows that it is another. */
#include <errno.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/file_identity.h"
#include "symbols/debuginfod.h"
#include "symbols/kernel/running.h"
#include "symbols/private.h"

#define DELETED_MARK " (deleted)"
#define HOW_TO_SUPPLY "add the recorded file with `brisk buildid-cache --add FILE`, or use --symfs"

enum { ROUNDING_SECONDS = 3 };

/* Each is what goes before and after the kernel's release. */
static const char *const vmlinux_places[][2] = {
	{ "/boot/vmlinux-", "" },
	{ "/usr/lib/debug/boot/vmlinux-", "" },
	{ "/lib/modules/", "/build/vmlinux" },
	{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
	{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
};

PRINTF_LIKE(3) static void refuse(struct binary *binary, enum binary_problem problem, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	free(binary->image_explanation);
	binary->image_explanation = format_string_v(format, arguments);
	binary->image_problem = problem;
	va_end(arguments);
}

/* File systems use an inode's number again, but with a new generation. */
static bool has_other_generation(const struct elf_image *image, uint64_t recorded)
{
	AUTO_CLOSE int descriptor = -1;
	long generation = 0;

	return recorded && !error_discard(elf_image_reopen(image, &descriptor)) &&
	       !ioctl(descriptor, FS_IOC_GETVERSION, &generation) &&
	       (uint32_t)generation != (uint32_t)recorded;
}

/* A file on another device may be a copy, of which nothing is known. */
static bool is_another_inode(const struct binary *binary, const struct elf_image *image)
{
	const struct binary_identity *identity = &binary->identity;

	if (image->status.st_ino != identity->inode)
		return image->status.st_dev == makedev(identity->major, identity->minor);
	return has_other_generation(image, identity->inode_generation);
}

/*
 * `cp -p` sets the time of modification back, but not that of change. The latter says nothing of a file
 * with a build-id, because perf's cache makes and removes hard links to those.
 */
static int64_t last_change(const struct elf_image *image)
{
	const struct stat *status = &image->status;

	return image->build_id.size ? status->st_mtime : MAXIMUM(status->st_mtime, status->st_ctime);
}

/* For recordings that give no id. */
static bool was_rewritten(const struct binary *binary, const struct elf_image *image)
{
	int64_t end = binary->store->system.end_seconds;

	return binary->identity.inode && binary_store_is_local(binary->store) &&
	       (is_another_inode(binary, image) ||
		(image->status.st_ino == binary->identity.inode && end && last_change(image) > end));
}

/* perf reads ids from the paths when the run is over, so after a rebuild it records the new file's. */
static bool has_id_of_successor(const struct binary *binary)
{
	const struct recorded_system *system = &binary->store->system;
	int64_t start = system->end_seconds - (int64_t)(system->nanoseconds / 1000000000) - ROUNDING_SECONDS;
	AUTO_ELF_IMAGE *image = NULL;
	struct stat status;

	return binary->is_identified_by_path && binary->identity.inode && !stat(binary->name, &status) &&
	       status.st_mtime >= start && status.st_mtime <= system->end_seconds &&
	       binary_store_is_local(binary->store) && !error_discard(elf_image_open(binary->name, &image)) &&
	       build_id_equal(&image->build_id, &binary->build_id) && is_another_inode(binary, image);
}

static bool is_recorded_file(const struct binary *binary, const struct elf_image *image)
{
	if (!binary->build_id.size)
		return !was_rewritten(binary, image);
	if (image->build_id.size)
		return build_id_equal(&image->build_id, &binary->build_id);
	return file_has_id(image->path, &binary->build_id);
}

/* Takes over the image. */
static bool accept(struct binary *binary, struct elf_image *image)
{
	char text[BUILD_ID_TEXT_SIZE];

	if (is_recorded_file(binary, image)) {
		binary->image = image;
		return true;
	}
	if (binary->build_id.size)
		refuse(binary, BINARY_HAS_CHANGED,
		       "%s is not the recorded file, whose id is %s; " HOW_TO_SUPPLY, image->path,
		       build_id_format(&binary->build_id, text));
	else
		refuse(binary, BINARY_HAS_CHANGED,
		       "%s has changed since it was mapped; put the recorded file under a folder and use --symfs",
		       image->path);
	elf_image_destroy(image);
	return false;
}

PRINTF_LIKE(2) static bool try_path(struct binary *binary, const char *format, ...)
{
	struct elf_image *image;
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *path = format_string_v(format, arguments);
	struct error *error = elf_image_open(path, &image);

	va_end(arguments);
	if (error && error->system_code != ENOENT && error->system_code != ENOTDIR)
		refuse(binary, BINARY_IS_UNREADABLE, "%s; " HOW_TO_SUPPLY, error->message);
	return !error_discard(error) && accept(binary, image);
}

static bool try_cache(struct binary *binary, enum cached_file kind)
{
	/* Old recordings pad ids of 8 and 16 bytes with zeros. */
	static const uint8_t sizes[] = { BUILD_ID_MOST_BYTES, 16, 8 };

	for (size_t i = 0; binary->build_id.size && i < COUNT_OF(sizes); i++) {
		struct build_id id =
			build_id_from_bytes(binary->build_id.bytes, MINIMUM(sizes[i], binary->build_id.size));
		AUTO_FREE char *link = build_id_cache_link(binary->store->cache_folder, &id);
		struct stat status;

		/* Before Linux 4.8, perf linked to the file itself. */
		if (build_id_equal(&id, &binary->build_id) && !stat(link, &status) &&
		    (S_ISDIR(status.st_mode) ? try_path(binary, "%s/%s", link, cached_file_name(kind)) :
					       try_path(binary, "%s", link)))
			return true;
	}
	return false;
}

static bool try_recorded_path(struct binary *binary)
{
	const char *root = binary->store->options.symfs ?: "";
	/* A module is named "[name]" unless the build-id table has it. */
	const char *path = *binary->name == '/' ? binary->name : binary->identity.path;

	if (*path != '/')
		return false;
	if (binary->build_id.size && text_ends_with(path, DELETED_MARK) &&
	    try_path(binary, "%s%.*s", root, (int)(strlen(path) - strlen(DELETED_MARK)), path))
		return true;
	return try_path(binary, "%s%s", root, path) ||
	       (*root && binary->build_id.size && try_path(binary, "%s/%s", root, path_base_name(path)));
}

static bool try_search_folders(struct binary *binary)
{
	const struct string_list *folders = binary->store->options.search_folders;

	for (size_t i = 0; folders && i < folders->count; i++)
		if (try_path(binary, "%s/%s", folders->items[i], path_base_name(binary->identity.path)))
			return true;
	return false;
}

static void warn_if_unproven(const struct binary *binary)
{
	const struct binary_store *store = binary->store;

	if (!binary->build_id.size && binary->identity.inode &&
	    binary->identity.inode != binary->image->status.st_ino && !store->options.symfs &&
	    !binary_store_is_local(store))
		notes_add(store->notes,
			  "%s: its names may be wrong, for the recording comes from another machine and "
			  "does not say which build it was; run 'brisk archive' there",
			  binary->name);
}

static void find_file(struct binary *binary)
{
	if (has_id_of_successor(binary)) {
		refuse(binary, BINARY_HAS_CHANGED,
		       "the file was replaced during the run, and the recording has the new one's id; record with brisk, or with perf's --buildid-mmap");
		return;
	}
	if (try_cache(binary, CACHED_ELF) || try_recorded_path(binary) || try_search_folders(binary)) {
		warn_if_unproven(binary);
		return;
	}
	AUTO_FREE char *fetched = debuginfod_fetch_binary(&binary->build_id);

	if (fetched)
		try_path(binary, "%s", fetched);
}

static void find_module(struct binary *binary)
{
	if (binary->build_id.size || binary->store->options.symfs || binary_store_is_local(binary->store))
		find_file(binary);
}

static void find_vdso(struct binary *binary)
{
	struct span ours = running_vdso();
	bool is_64_bit = binary->identity.start > UINT32_MAX;
	struct elf_image *image;

	/* The table's row for the usual vDSO does not hold for that of a 32-bit process. */
	if (try_cache(binary, CACHED_VDSO) && binary->image->is_64_bit != is_64_bit)
		elf_image_destroy(TAKE(binary->image));
	if (binary->image || !ours.size || is_64_bit != (sizeof(void *) == 8))
		return;
	struct build_id our_id = running_vdso_build_id();

	if ((binary->build_id.size ? build_id_equal(&our_id, &binary->build_id) :
				     binary_store_is_local(binary->store)) &&
	    !error_discard(elf_image_adopt(VDSO_NAME, copy_bytes(ours.data, ours.size), ours.size, &image)))
		accept(binary, image);
}

static void find_vmlinux(struct binary *binary)
{
	const struct symbol_options *options = &binary->store->options;
	const char *root = options->symfs ?: "", *release = binary->store->system.os_release;
	const char *given = binary_given_vmlinux(binary);

	if (given) {
		refuse(binary, BINARY_IS_MISSING, "%s does not exist", given);
		if ((*root && try_path(binary, "%s/%s", root, given)) || try_path(binary, "%s", given))
			return;
		notes_add(binary->store->notes, "--%svmlinux is not used: %.*s",
			  binary_is_guest_kernel(binary) ? "guest" : "",
			  (int)strcspn(binary->image_explanation, ";"), binary->image_explanation);
	}
	if (!binary->build_id.size || try_cache(binary, CACHED_ELF) || try_recorded_path(binary) ||
	    try_path(binary, "vmlinux") || try_path(binary, "%s/boot/vmlinux", root))
		return;
	for (size_t i = 0; release && i < COUNT_OF(vmlinux_places); i++)
		if (try_path(binary, "%s%s%s%s", root, vmlinux_places[i][0], release, vmlinux_places[i][1]))
			return;
}

static bool try_archived_copy(struct binary *binary)
{
	if (binary->build_id.size)
		return false;
	struct build_id id = binary_cache_id(binary);
	AUTO_FREE char *path = build_id_cache_path(binary->store->cache_folder, &id, CACHED_COPY);

	return !error_discard(elf_image_open(path, &binary->image));
}

void binary_load_image(struct binary *binary)
{
	if (binary->identity.supplier || try_archived_copy(binary))
		return;
	refuse(binary, BINARY_IS_MISSING, "the file was not found; " HOW_TO_SUPPLY);
	if (binary->identity.kind == BINARY_FILE)
		find_file(binary);
	else if (binary->identity.kind == BINARY_MODULE)
		find_module(binary);
	else if (binary->identity.kind == BINARY_VDSO)
		find_vdso(binary);
	else if (binary->identity.kind == BINARY_KERNEL)
		find_vmlinux(binary);
}
