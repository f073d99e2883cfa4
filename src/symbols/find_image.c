/* Finding the file that was mapped. A file counts only if nothing shows that it is another. */
#include <errno.h>

#include "base/file.h"
#include "perfdata/held_files.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/fingerprint.h"
#include "symbols/kernel/running.h"
#include "symbols/private.h"
#include "symbols/same_file.h"

#define DELETED_MARK " (deleted)"
#define HOW_TO_SUPPLY "add the recorded file with `brisk buildid-cache --add FILE`, or use --symfs"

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

/* Takes over the image. */
static bool accept(struct binary *binary, struct elf_image *image)
{
	char text[BUILD_ID_TEXT_SIZE];

	if (can_be_recorded_file(binary, image)) {
		binary->image = image;
		return true;
	}
	if (binary->build_id.size && build_id_equal(&image->build_id, &binary->build_id))
		refuse(binary, BINARY_HAS_CHANGED,
		       "%s is another build than the recorded one, though with the same id; " HOW_TO_SUPPLY,
		       image->path);
	else if (binary->build_id.size)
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

static bool try_entry(struct binary *binary, const char *link, enum cached_file kind)
{
	const struct fingerprint *fingerprint = &binary->identity.facts.fingerprint;
	AUTO_FREE char *own_name = fingerprint_file_name(cached_file_name(kind), fingerprint);

	return (fingerprint->code && try_path(binary, "%s/%s", link, own_name)) ||
	       try_path(binary, "%s/%s", link, cached_file_name(kind));
}

static bool try_held(struct binary *binary, enum cached_file kind)
{
	AUTO_STRING_LIST paths = { 0 };

	held_files_list(binary->store->system.held, &binary->build_id, cached_file_name(kind), &paths);
	VECTOR_FOR_EACH (path, &paths)
		if (try_path(binary, "%s", *path))
			return true;
	return false;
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
		    (S_ISDIR(status.st_mode) ? try_entry(binary, link, kind) : try_path(binary, "%s", link)))
			return true;
	}
	return false;
}

/* Another machine has its own file at that path, unless the two share a file system. */
static bool is_only_namesake(const struct binary *binary, const char *path)
{
	struct stat status;

	return !binary->build_id.size && binary->identity.inode && !binary->store->options.symfs &&
	       !binary_store_is_local(binary->store) && !stat(path, &status) &&
	       status.st_ino != binary->identity.inode;
}

static bool try_recorded_path(struct binary *binary)
{
	const char *root = binary->store->options.symfs ?: "";
	/* A module is named "[name]" unless the build-id table has it. */
	const char *path = *binary->name == '/' ? binary->name : binary->identity.path;

	if (*path != '/')
		return false;
	if (is_only_namesake(binary, path)) {
		refuse(binary, BINARY_HAS_CHANGED,
		       "the recording comes from another machine and does not say which build it was; run "
		       "'brisk archive' there, or pass --symfs / if the file here is the same");
		return false;
	}
	if (binary->build_id.size && text_ends_with(path, DELETED_MARK) &&
	    try_path(binary, "%s%.*s", root, (int)(strlen(path) - strlen(DELETED_MARK)), path))
		return true;
	return try_path(binary, "%s%s", root, path) ||
	       (*root && binary->build_id.size && try_path(binary, "%s/%s", root, path_base_name(path)));
}

/* A process in a container has other files than ours at the same paths. */
static bool try_root_of_process(struct binary *binary)
{
	return binary->build_id.size && *binary->name == '/' &&
	       binary_store_process_runs(binary->store, binary->first_pid) &&
	       try_path(binary, "/proc/%d/root%s", binary->first_pid, binary->name);
}

/* The cache has the first build with an id. Only a fingerprint, or the file's age, shows that another ran. */
static void prefer_file_that_stayed(struct binary *binary)
{
	AUTO_ELF_IMAGE *image = NULL;

	if (binary->identity.facts.fingerprint.code || binary->identity.kind != BINARY_FILE ||
	    file_is_same(binary->name, binary->image->path) ||
	    error_discard(elf_image_open(binary->name, &image)) ||
	    !build_id_equal(&image->build_id, &binary->build_id) ||
	    file_is_packaged(binary->name, &image->status) || !has_stayed_at_path(binary, image))
		return;
	struct fingerprint (*take)(const struct elf_image *) =
		image->size == binary->image->size && image->size > FINGERPRINT_COSTLY_BYTES ?
			fingerprint_of_code :
			fingerprint_of_image;
	struct fingerprint cached = take(binary->image), stayed = take(image);

	if (fingerprints_agree(&cached, &stayed))
		return;
	elf_image_destroy(binary->image);
	binary->image = TAKE(image);
}

static bool try_search_folders(struct binary *binary)
{
	const struct string_list *folders = binary->store->options.search_folders;

	for (size_t i = 0; folders && i < folders->count; i++)
		if (try_path(binary, "%s/%s", folders->items[i], path_base_name(binary->identity.path)))
			return true;
	return false;
}

static void find_file(struct binary *binary)
{
	if (has_id_of_successor(binary)) {
		refuse(binary, BINARY_HAS_CHANGED,
		       "the file was replaced during the run, and the recording has the new one's id; record with brisk, or with perf's --buildid-mmap");
		return;
	}
	if (try_cache(binary, CACHED_ELF)) {
		prefer_file_that_stayed(binary);
		return;
	}
	if (try_recorded_path(binary) || try_held(binary, CACHED_ELF) || try_root_of_process(binary) ||
	    try_search_folders(binary))
		return;
	binary_store_foresee_downloads(binary->store);
	AUTO_FREE char *fetched = downloads_get(binary->store->downloads, DOWNLOAD_BINARY, &binary->build_id);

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
	if ((try_cache(binary, CACHED_VDSO) || try_held(binary, CACHED_VDSO)) &&
	    binary->image->is_64_bit != is_64_bit)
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

	if (options->ignores_vmlinux) {
		refuse(binary, BINARY_IS_MISSING, "no vmlinux was looked for; leave out --ignore-vmlinux");
		return;
	}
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
