#include "symbols/cache/entries.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_times.h"
#include "base/folder.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/file_identity.h"
#include "symbols/debug_file.h"

/* Where the id's link leads, relative to the folder; NULL unless that is an entry inside it. */
static char *place_of_entry(const char *folder, const struct build_id *id)
{
	AUTO_FREE char *link = build_id_cache_link(folder, id);
	AUTO_FREE char *top = realpath(folder, NULL);
	AUTO_FREE char *entry = realpath(link, NULL);
	char text[BUILD_ID_TEXT_SIZE];

	if (!top || !entry || !text_starts_with(entry, top) || entry[strlen(top)] != '/' ||
	    !text_equal(path_base_name(entry), build_id_format(id, text)))
		return NULL;
	return copy_string(entry + strlen(top));
}

static void count_file(struct cache_entry *entry, const struct stat *status)
{
	entry->bytes += (uint64_t)status->st_size;
	entry->last_use = MAXIMUM(entry->last_use, timespec_nanoseconds(status->st_atim));
}

/* Returns whether the entry holds a file. */
static bool measure(struct cache_entry *entry, const char *folder)
{
	AUTO_FREE char *link = build_id_cache_link(folder, &entry->id);
	AUTO_STRING_LIST names = { 0 };
	struct stat status;

	if (stat(link, &status))
		return false;
	entry->last_use = timespec_nanoseconds(status.st_mtim);
	/* Before Linux 4.8, perf linked to the file itself. */
	if (folder_list(link, &names) == ENOTDIR) {
		count_file(entry, &status);
		return true;
	}
	VECTOR_FOR_EACH (name, &names) {
		AUTO_FREE char *path = format_string("%s/%s", link, *name);

		if (!lstat(path, &status))
			count_file(entry, &status);
	}
	return names.count;
}

static void add_entry(struct cache_entries *entries, const char *folder, const char *id_text)
{
	struct build_id id = { 0 };
	AUTO_FREE char *place =
		build_id_parse(id_text, &id) && id.size >= 2 ? place_of_entry(folder, &id) : NULL;
	struct cache_entry entry = { id };

	if (!place || !measure(&entry, folder))
		return;
	*strrchr(place, '/') = '\0';
	entry.name = copy_string(place + text_starts_with(place, "/["));
	VECTOR_PUSH(&entries->all, entry);
}

struct error *cache_entries_read(struct cache_entries *entries, const char *folder)
{
	AUTO_FREE char *links = format_string("%s/.build-id", folder);
	AUTO_STRING_LIST starts = { 0 };
	int code = folder_list(links, &starts);

	if (code && code != ENOENT)
		return error_system(code, "%s", links);
	VECTOR_FOR_EACH (start, &starts) {
		AUTO_FREE char *group = format_string("%s/%s", links, *start);
		AUTO_STRING_LIST rests = { 0 };

		folder_list(group, &rests);
		VECTOR_FOR_EACH (rest, &rests) {
			AUTO_FREE char *id_text = format_string("%s%s", *start, *rest);

			add_entry(entries, folder, id_text);
		}
	}
	return NULL;
}

void cache_entries_deinit(struct cache_entries *entries)
{
	VECTOR_FOR_EACH (entry, &entries->all)
		free(entry->name);
	VECTOR_DEINIT(&entries->all);
}

bool cache_has_symbols(const char *folder, const struct build_id *id)
{
	static const enum cached_file kinds[] = { CACHED_ELF, CACHED_VDSO, CACHED_JIT, CACHED_KALLSYMS };

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		AUTO_FREE char *path = build_id_cache_path(folder, id, kinds[i]);

		/* perf's hard links change with the original. */
		if (kinds[i] == CACHED_ELF ? file_has_id(path, id) : !access(path, R_OK))
			return true;
	}
	return false;
}

struct error *cache_remove(const char *folder, const struct build_id *id)
{
	AUTO_FREE char *place = place_of_entry(folder, id);
	AUTO_FREE char *link = build_id_cache_link(folder, id);
	char text[BUILD_ID_TEXT_SIZE];

	if (!place)
		return error_create("the cache has no file with the id %s", build_id_format(id, text));
	AUTO_FREE char *entry = format_string("%s%s", folder, place);
	int code = unlink(link) ? errno : folder_remove(entry);

	if (code)
		return error_system(code, "cannot remove %s", entry);
	/* Then the folders that are left empty. */
	for (char *slash; (slash = strrchr(entry, '/')) > entry + strlen(folder);) {
		*slash = '\0';
		rmdir(entry);
	}
	return NULL;
}

static bool is_debug_file(const struct elf_image *image)
{
	for (size_t i = 0; i < image->section_count; i++)
		if (image->sections[i].flags & SHF_EXECINSTR)
			return image->sections[i].type == SHT_NOBITS;
	return elf_image_has_dwarf(image);
}

static struct error *copy_in(const char *folder, const char *name, const char *path, enum cached_file kind,
			     bool replace, struct build_id *id)
{
	AUTO_CLOSE int descriptor = -1;

	TRY(file_open_regular(path, &descriptor));
	TRY(file_identify(descriptor, path, id, NULL));
	return (replace ? build_id_cache_replace : build_id_cache_add)(folder, name, id, kind, descriptor);
}

struct error *cache_add_file(const char *folder, const char *root, const char *path, bool replace,
			     struct build_id *id)
{
	AUTO_FREE char *rooted = format_string("%s%s", root, path);
	AUTO_ELF_IMAGE *image = NULL;

	TRY(elf_image_open(rooted, &image));
	if (is_debug_file(image) && !image->build_id.size)
		return error_create("%s: is a debug file without a build-id; keep it beside its binary",
				    rooted);
	TRY(copy_in(folder, path, rooted, is_debug_file(image) ? CACHED_DEBUG : CACHED_ELF, replace, id));
	if (!image->build_id.size || is_debug_file(image) || elf_image_has_dwarf(image))
		return NULL;
	struct debug_search search = { root, folder, path };
	AUTO_ELF_IMAGE *debug = debug_file_find(&search, image) ?: debug_file_fetch(&search, id);

	return debug ? copy_in(folder, path, debug->path, CACHED_DEBUG, false, id) : NULL;
}
