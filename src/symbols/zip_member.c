#include "symbols/zip_member.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/archive/library.h"

enum { BLOCK_BYTES = 4096, MOST_MEMBER_BYTES = 1 << 30 };

struct zip {
	struct archive_library library;
	struct archive *archive;
	uint64_t size;
};

struct member {
	const char *name;
	uint64_t start, size; /* of its contents, if they are stored as they are */
};

static void zip_close(struct zip *zip)
{
	if (zip->archive)
		zip->library.read_free(zip->archive);
	archive_library_close(&zip->library);
}

static struct error *zip_open(struct zip *zip, int descriptor)
{
	struct stat status;

	TRY(archive_library_open(&zip->library));
	zip->archive = zip->library.read_new();
	if (!zip->archive || fstat(descriptor, &status) || lseek(descriptor, 0, SEEK_SET) ||
	    zip->library.read_support_format_zip_seekable(zip->archive) ||
	    zip->library.read_open_fd(zip->archive, descriptor, BLOCK_BYTES))
		return error_create("it is not a zip file");
	zip->size = (uint64_t)status.st_size;
	return NULL;
}

/* Only a member that is not compressed can be mapped. */
static bool zip_next_stored(struct zip *zip, struct member *out)
{
	struct archive_entry *entry;

	for (int status; (status = zip->library.read_next_header(zip->archive, &entry)) == ARCHIVE_OK ||
			 status == ARCHIVE_WARN;) {
		*out = (struct member){ zip->library.entry_pathname(entry),
					(uint64_t)zip->library.filter_bytes(zip->archive, 0),
					(uint64_t)zip->library.entry_size(entry) };
		if (out->name && out->start <= zip->size && out->size <= zip->size - out->start &&
		    strstr(zip->library.format_name(zip->archive) ?: "", "uncompressed"))
			return true;
	}
	return false;
}

static bool is_named_like_zip(const char *path)
{
	static const char *const endings[] = {
		".zip", ".apk", ".jar", ".whl", ".egg", ".pyz", ".par", ".pex"
	};
	const char *ending = strrchr(path, '.');

	for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
		if (ending[1] == endings[i][1] && text_equal(ending, endings[i]))
			return true;
	return false;
}

bool zip_may_hold_mapping(const struct mmap_record *mapping)
{
	return mapping->protection & PROT_EXEC && !mapping->build_id.size && is_named_like_zip(mapping->path);
}

char *zip_enter_member(int archive, struct mmap_record *mapping)
{
	CLEANUP(zip_close) struct zip zip = { 0 };
	struct member member;

	if (error_discard(zip_open(&zip, archive)))
		return NULL;
	while (zip_next_stored(&zip, &member)) {
		if (mapping->page_offset - member.start >= member.size || strlen(member.name) >= PATH_MAX)
			continue;
		char *path = format_string("%s" ZIP_MEMBER_MARK "%s", mapping->path, member.name);

		mapping->path = path;
		mapping->page_offset -= member.start;
		return path;
	}
	return NULL;
}

char *zip_archive_path(const char *path)
{
	const char *mark = strstr(path, ZIP_MEMBER_MARK);
	AUTO_FREE char *archive = mark ? copy_string_part(path, (size_t)(mark - path)) : NULL;

	return archive && is_named_like_zip(archive) ? TAKE(archive) : NULL;
}

struct error *zip_read_member(int archive, const char *path, struct buffer *out)
{
	const char *name = strstr(path, ZIP_MEMBER_MARK) + strlen(ZIP_MEMBER_MARK);
	CLEANUP(zip_close) struct zip zip = { 0 };
	struct member member;

	TRY(error_prefix(zip_open(&zip, archive), "%s", path));
	while (zip_next_stored(&zip, &member)) {
		if (!text_equal(member.name, name))
			continue;
		if (member.size > MOST_MEMBER_BYTES)
			return error_create("%s: is larger than the limit of 1 GB", path);
		if (pread(archive, buffer_reserve(out, member.size), member.size, (off_t)member.start) !=
		    (ssize_t)member.size)
			return error_create("%s: the archive shrank while it was read", path);
		out->size += member.size;
		return NULL;
	}
	return error_create("%s: the archive has no such member that is stored uncompressed", path);
}
