#include "symbols/debug_file.h"

#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/file_times.h"
#include "perfdata/held_files.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/fingerprint.h"
#include "symbols/debuginfod.h"
#include "symbols/elf/section.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum { BLOCK_SIZE = 128 * 1024 };

/*
 * A debug file has the build-id of its binary or, failing that, the checksum in the binary's link. Tools that
 * shrink a debug file spoil the checksum, so beside an id it counts only where there is cause for doubt.
 */
struct proof {
	const struct build_id *id;
	const struct elf_image *image; /* or NULL */
	bool has_checksum;
	uint32_t checksum;
	uint64_t doubted_after; /* a time of modification */
};

char *path_folder(const char *path)
{
	return copy_string_part(path, (size_t)(path_base_name(path) - path));
}

bool elf_image_has_dwarf(const struct elf_image *image)
{
	return elf_image_find_section(image, ".debug_info");
}

static bool has_checksum(const struct elf_image *image, uint32_t wanted)
{
	AUTO_CLOSE int descriptor = -1;
	AUTO_FREE uint8_t *block = allocate(BLOCK_SIZE);
	uLong checksum = 0;

	if (error_discard(elf_image_reopen(image, &descriptor)))
		return false;
	for (ssize_t got; (got = read(descriptor, block, BLOCK_SIZE)) > 0;)
		checksum = crc32(checksum, block, (uInt)got);
	return checksum == wanted;
}

static bool has_debug_data(const struct elf_image *image)
{
	return elf_image_has_dwarf(image) || elf_image_find_section(image, ".debug_str") ||
	       elf_image_find_section_of_type(image, SHT_SYMTAB);
}

bool debug_file_fits(const struct elf_image *debug, const struct elf_image *image)
{
	struct fingerprint a = fingerprint_of_layout(debug), b = fingerprint_of_layout(image);

	return fingerprints_agree(&a, &b);
}

static bool is_proven(const struct proof *proof, const struct elf_image *debug)
{
	if (!proof->id->size)
		return proof->has_checksum && has_checksum(debug, proof->checksum);
	if (!build_id_equal(proof->id, &debug->build_id) ||
	    (proof->image && !debug_file_fits(debug, proof->image)))
		return false;
	return !proof->has_checksum || timespec_nanoseconds(debug->status.st_mtim) <= proof->doubted_after ||
	       has_checksum(debug, proof->checksum);
}

PRINTF_LIKE(2) static struct elf_image *try_path(const struct proof *proof, const char *format, ...)
{
	AUTO_ELF_IMAGE *image = NULL;
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *path = format_string_v(format, arguments);

	va_end(arguments);
	if (error_discard(elf_image_open(path, &image)) || !has_debug_data(image) || !is_proven(proof, image))
		return NULL;
	return TAKE(image);
}

static struct elf_image *find_kept(const struct debug_search *search, struct proof proof)
{
	const struct build_id *id = proof.id->size ? proof.id : &search->cache_id;
	AUTO_STRING_LIST paths = { 0 };
	struct elf_image *found = NULL;

	if (id->size < 2 || !search->cache_folder)
		return NULL;
	build_id_cache_list(search->cache_folder, id, CACHED_DEBUG, &paths);
	held_files_list(search->held, id, cached_file_name(CACHED_DEBUG), &paths);
	proof.doubted_after = paths.count > 1 ? 0 : UINT64_MAX;
	VECTOR_FOR_EACH (path, &paths)
		found = found ?: try_path(&proof, "%s", *path);
	return found;
}

static struct elf_image *find_installed(const struct debug_search *search, struct proof proof)
{
	AUTO_FREE char *installed = build_id_cache_link(DEBUG_FOLDER, proof.id);

	proof.doubted_after = UINT64_MAX;
	return proof.id->size < 2 ? NULL : try_path(&proof, "%s%s.debug", search->root, installed);
}

struct elf_image *debug_file_find_by_id(const struct debug_search *search, const struct build_id *id)
{
	struct proof proof = { id };

	return id->size ? find_kept(search, proof) ?: find_installed(search, proof) : NULL;
}

static struct elf_image *follow_link(const struct debug_search *search, const struct proof *proof,
				     const char *name)
{
	AUTO_FREE char *folder = path_folder(search->binary_path);
	const char *root = search->root;

	return try_path(proof, "%s%s%s", root, folder, name)		    ?:
		       try_path(proof, "%s%s.debug/%s", root, folder, name) ?:
		       try_path(proof, "%s" DEBUG_FOLDER "%s%s", root, folder, name);
}

static struct elf_image *find_by_path(const struct debug_search *search, const struct proof *proof)
{
	const char *root = search->root, *path = search->binary_path;
	const char *module_end = strstr(path_base_name(path), ".ko.");
	int length = (int)(module_end ? (size_t)(module_end - path) + strlen(".ko") : strlen(path));

	return try_path(proof, "%s" DEBUG_FOLDER "%.*s.debug", root, length, path) ?:
		       try_path(proof, "%s" DEBUG_FOLDER "%.*s", root, length, path);
}

struct elf_image *debug_file_find(const struct debug_search *search, const struct elf_image *image)
{
	const struct elf_section *section = elf_image_find_section(image, ".gnu_debuglink");
	struct proof proof = { &image->build_id, image, .doubted_after = search->run_time ?: UINT64_MAX };
	AUTO_BUFFER link = { 0 };

	proof.has_checksum =
		section && !error_discard(elf_section_read(image, section, &link)) && link.size >= 8;
	if (proof.has_checksum)
		proof.checksum = (uint32_t)elf_load(image, (uint8_t *)link.data + link.size - 4, 4);
	struct elf_image *found = find_kept(search, proof) ?: find_installed(search, proof);

	if (!found && proof.has_checksum)
		found = follow_link(search, &proof, link.data);
	return found || !proof.id->size ? found : find_by_path(search, &(struct proof){ proof.id, image });
}

struct elf_image *debug_file_fetch(const struct debug_search *search, const struct build_id *id)
{
	AUTO_FREE char *path = downloads_get(search->downloads, DOWNLOAD_DEBUG_FILE, id);

	return path ? try_path(&(struct proof){ id }, "%s", path) : NULL;
}
