#include "symbols/debug_file.h"

#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/debuginfod.h"
#include "symbols/elf/section.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum { BLOCK_SIZE = 128 * 1024 };

/* A debug file has the build-id of its binary or, failing that, the checksum in the binary's link. */
struct proof {
	const struct build_id *id;
	bool has_checksum;
	uint32_t checksum;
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

PRINTF_LIKE(2) static struct elf_image *try_path(const struct proof *proof, const char *format, ...)
{
	AUTO_ELF_IMAGE *image = NULL;
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *path = format_string_v(format, arguments);

	va_end(arguments);
	if (error_discard(elf_image_open(path, &image)) || !has_debug_data(image))
		return NULL;
	if (proof->id->size ? build_id_equal(proof->id, &image->build_id) :
			      proof->has_checksum && has_checksum(image, proof->checksum))
		return TAKE(image);
	return NULL;
}

struct elf_image *debug_file_find_by_id(const struct debug_search *search, const struct build_id *id)
{
	struct proof proof = { id };

	if (id->size < 2)
		return NULL;
	AUTO_FREE char *cached = build_id_cache_path(search->cache_folder, id, CACHED_DEBUG);
	AUTO_FREE char *installed = build_id_cache_link(DEBUG_FOLDER, id);

	return try_path(&proof, "%s", cached) ?: try_path(&proof, "%s%s.debug", search->root, installed);
}

static struct elf_image *follow_link(const struct debug_search *search, const struct elf_image *image)
{
	const struct elf_section *section = elf_image_find_section(image, ".gnu_debuglink");
	AUTO_BUFFER link = { 0 };

	if (!section || error_discard(elf_section_read(image, section, &link)) || link.size < 8)
		return NULL;
	struct proof proof = { &image->build_id, true,
			       elf_load(image, (uint8_t *)link.data + link.size - 4, 4) };
	AUTO_FREE char *folder = path_folder(search->binary_path);
	const char *root = search->root, *name = link.data;
	/* The cache's copy of a file without a build-id has its debug file beside it. */
	AUTO_FREE char *beside = path_folder(image->path);

	return try_path(&proof, "%s%s%s", root, folder, name)			      ?:
		       try_path(&proof, "%s%s.debug/%s", root, folder, name)	      ?:
		       try_path(&proof, "%s" DEBUG_FOLDER "%s%s", root, folder, name) ?:
		       try_path(&proof, "%s%s", beside, cached_file_name(CACHED_DEBUG));
}

struct elf_image *debug_file_find(const struct debug_search *search, const struct elf_image *image)
{
	const char *path = search->binary_path;
	struct proof proof = { &image->build_id };
	struct elf_image *found = debug_file_find_by_id(search, proof.id) ?: follow_link(search, image);

	if (found || !proof.id->size)
		return found;
	const char *root = search->root, *module_end = strstr(path_base_name(path), ".ko.");
	int length = (int)(module_end ? (size_t)(module_end - path) + strlen(".ko") : strlen(path));

	return try_path(&proof, "%s" DEBUG_FOLDER "%.*s.debug", root, length, path) ?:
		       try_path(&proof, "%s" DEBUG_FOLDER "%.*s", root, length, path);
}

struct elf_image *debug_file_fetch(const struct build_id *id)
{
	AUTO_FREE char *path = debuginfod_fetch_debug_file(id);

	return path ? try_path(&(struct proof){ id }, "%s", path) : NULL;
}
