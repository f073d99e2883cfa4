#include <sys/stat.h>

#include "base/file.h"
#include "symbols/archive/bundle.h"
#include "symbols/archive/library.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/fingerprint.h"

enum { BLOCK_SIZE = 256 * 1024, SPLIT_ID_DIGITS = 16, MOST_MEMBERS = 1 << 20 };

enum { MOST_EXPANSION = 200, FREELY_UNPACKED_BYTES = 256 << 20 };

#define MOST_FILE_BYTES (16LL << 30)

struct unpacking {
	struct archive_library library;
	struct archive *archive;
	int descriptor;
	const char *path, *cache_folder;
	uint64_t room; /* for the members that are still to come */
	bool is_broken; /* nothing more can be read */
};

static void unpacking_deinit(struct unpacking *unpacking)
{
	if (unpacking->archive)
		unpacking->library.read_free(unpacking->archive);
	descriptor_close(&unpacking->descriptor);
	archive_library_close(&unpacking->library);
}

static struct error *damage(struct unpacking *unpacking)
{
	unpacking->is_broken = true;
	return error_create("%s: is damaged, or is no tar archive: %s", unpacking->path,
			    unpacking->library.error_string(unpacking->archive) ?: "unknown cause");
}

static struct error *copy_member(void *context, int output, const char *output_name)
{
	struct unpacking *unpacking = context;
	AUTO_FREE char *block = allocate(BLOCK_SIZE);
	la_ssize_t got;

	while ((got = unpacking->library.read_data(unpacking->archive, block, BLOCK_SIZE)) > 0) {
		int code = descriptor_write_all(output, block, (size_t)got);

		if (code)
			return error_system(code, "cannot write %s", output_name);
	}
	return got < 0 ? damage(unpacking) : NULL;
}

static bool is_cached_name(const char *name)
{
	for (enum cached_file kind = 0; kind < CACHED_FILE_KINDS; kind++)
		if (text_equal(name, cached_file_name(kind)))
			return true;
	return strspn(name, "0123456789abcdef") == SPLIT_ID_DIGITS &&
	       text_equal(name + SPLIT_ID_DIGITS, ".dwo");
}

/* Takes "ID/FILE", or "ID" alone as the oldest archives have it, off the end of the parts. */
static const char *take_id_and_file(struct string_list *parts, struct build_id *id)
{
	if (parts->count >= 2 && build_id_parse(parts->items[parts->count - 2], id) && id->size >= 2) {
		parts->count -= 2;
		return parts->items[parts->count + 1];
	}
	if (!parts->count || !build_id_parse(VECTOR_LAST(parts), id) || id->size < 2)
		return NULL;
	const char *name = parts->items[0];

	parts->count--;
	return cached_file_name(text_equal(name, KERNEL_NAME) ? CACHED_KALLSYMS :
				text_equal(name, VDSO_NAME)   ? CACHED_VDSO :
								CACHED_ELF);
}

static struct error *unpack_file(struct unpacking *unpacking, struct archive_entry *member, const char *path,
				 size_t *count)
{
	const struct archive_library *library = &unpacking->library;
	AUTO_STRING_LIST parts = { 0 };
	AUTO_BUFFER name = { 0 };
	struct build_id id;

	string_list_split(&parts, path, "/");
	/* Which build of an id is the first differs from cache to cache. */
	if (parts.count)
		VECTOR_LAST(&parts)[fingerprint_name_length(VECTOR_LAST(&parts))] = '\0';
	struct string_list name_parts = parts;
	struct cache_source source = { take_id_and_file(&name_parts, &id),
				       (library->entry_perm(member) & 0755) | 0600, false, copy_member,
				       unpacking };

	if (*path == '/' || string_list_contains(&parts, ".."))
		return error_create("its path leads out of the cache");
	/* perf notes a binary's SDT markers there, and finds them again by itself. */
	if (source.file_name && text_equal(source.file_name, "probes"))
		return NULL;
	if (!source.file_name || !is_cached_name(source.file_name) ||
	    library->entry_filetype(member) != AE_IFREG)
		return error_create("it is no file of a build-id cache");
	if (library->entry_size(member) > MOST_FILE_BYTES)
		return error_create("it is larger than the limit of %lld bytes", MOST_FILE_BYTES);
	source.must_have_id = text_equal(source.file_name, cached_file_name(CACHED_ELF)) ||
			      text_equal(source.file_name, cached_file_name(CACHED_VDSO));
	string_list_join(&name_parts, "/", &name);
	TRY(build_id_cache_install(unpacking->cache_folder, buffer_string(&name), &id, &source));
	++*count;
	return NULL;
}

/* Folders and the links in .build-id are made anew for each file. */
static bool is_made_anew(const struct archive_library *library, struct archive_entry *member,
			 const char *path)
{
	return library->entry_filetype(member) == AE_IFDIR ||
	       (library->entry_filetype(member) == AE_IFLNK &&
		(text_starts_with(path, ".build-id/") || text_starts_with(path, "./.build-id/")));
}

/* Also a member that is left out must be unpacked to reach the next. */
static struct error *take_room(struct unpacking *unpacking, struct archive_entry *member)
{
	uint64_t size = (uint64_t)unpacking->library.entry_size(member);

	if (size > unpacking->room)
		return error_create("%s: unpacks to more than the limit of %d times its size",
				    unpacking->path, MOST_EXPANSION);
	unpacking->room -= size;
	return NULL;
}

static struct error *unpack_members(struct unpacking *unpacking, struct notes *notes, size_t *count)
{
	const struct archive_library *library = &unpacking->library;
	struct archive_entry *member;
	size_t refused = 0;

	for (size_t i = 0; i < MOST_MEMBERS; i++) {
		int status = library->read_next_header(unpacking->archive, &member);

		if (status == ARCHIVE_EOF)
			return refused ? error_create("%s: %zu of its files were left out", unpacking->path,
						      refused) :
					 NULL;
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return damage(unpacking);
		TRY(take_room(unpacking, member));
		const char *path = library->entry_pathname(member) ?: "";
		struct error *error = is_made_anew(library, member, path) ?
					      NULL :
					      unpack_file(unpacking, member, path, count);

		if (error && (unpacking->is_broken || error->system_code))
			return error;
		refused += !!error;
		notes_add_error(notes, error_prefix(error, "%s is left out", path));
	}
	return error_create("%s: has more than the limit of %d members", unpacking->path, MOST_MEMBERS);
}

struct error *bundle_unpack(const char *path, const char *cache_folder, struct notes *notes, size_t *count)
{
	CLEANUP(unpacking_deinit)
	struct unpacking unpacking = { .descriptor = -1, .path = path, .cache_folder = cache_folder };
	const struct archive_library *library = &unpacking.library;
	struct stat status;

	*count = 0;
	TRY(file_open_regular(path, &unpacking.descriptor));
	unpacking.room =
		FREELY_UNPACKED_BYTES +
		(fstat(unpacking.descriptor, &status) ? 0 : MOST_EXPANSION * (uint64_t)status.st_size);
	TRY(archive_library_open(&unpacking.library));
	unpacking.archive = library->read_new();
	library->read_support_filter_bzip2(unpacking.archive);
	library->read_support_filter_gzip(unpacking.archive);
	library->read_support_filter_xz(unpacking.archive);
	library->read_support_filter_zstd(unpacking.archive);
	library->read_support_format_tar(unpacking.archive);
	if (library->read_open_fd(unpacking.archive, unpacking.descriptor, BLOCK_SIZE) != ARCHIVE_OK)
		return damage(&unpacking);
	return unpack_members(&unpacking, notes, count);
}
