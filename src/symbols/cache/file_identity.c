#include "symbols/cache/file_identity.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/elf/image.h"

enum { BLOCK_SIZE = 128 * 1024 };

#define INODE_MARK " (inode "

static struct build_id id_of_digest(XXH128_hash_t digest)
{
	XXH128_canonical_t bytes;

	XXH128_canonicalFromHash(&bytes, digest);
	return build_id_from_bytes(&bytes, sizeof(bytes));
}

struct build_id file_identity_of_text(const char *text)
{
	return id_of_digest(XXH3_128bits(text, strlen(text)));
}

static struct error *digest_contents(int descriptor, const char *name, struct build_id *id)
{
	AUTO_FREE char *block = allocate(BLOCK_SIZE);
	XXH3_state_t state;
	ssize_t got;

	XXH3_128bits_reset(&state);
	for (off_t offset = 0; (got = pread(descriptor, block, BLOCK_SIZE, offset)) > 0; offset += got)
		XXH3_128bits_update(&state, block, (size_t)got);
	if (got < 0)
		return error_system(errno, "%s", name);
	*id = id_of_digest(XXH3_128bits_digest(&state));
	return NULL;
}

struct error *file_identify(int descriptor, const char *name, struct build_id *id, bool *is_digest)
{
	error_discard(elf_read_build_id(descriptor, name, id));
	if (is_digest)
		*is_digest = !id->size;
	return id->size ? NULL : digest_contents(descriptor, name, id);
}

bool file_has_id(const char *path, const struct build_id *id)
{
	AUTO_CLOSE int descriptor = -1;
	struct build_id found;

	return !error_discard(file_open_regular(path, &descriptor)) &&
	       !error_discard(file_identify(descriptor, path, &found, NULL)) && build_id_equal(&found, id);
}

char *file_identity_row_name(const char *path, uint32_t major, uint32_t minor, uint64_t inode,
			     uint64_t generation)
{
	return format_string("%s" INODE_MARK "%" PRIu32 ":%" PRIu32 " %" PRIu64 " %" PRIu64 ")", path, major,
			     minor, inode, generation);
}

char *file_identity_row_path(const char *row_name)
{
	const char *bracket = strrchr(row_name, '(');

	if (bracket && bracket > row_name && text_starts_with(bracket - 1, INODE_MARK) &&
	    text_ends_with(bracket, ")"))
		return copy_string_part(row_name, (size_t)(bracket - 1 - row_name));
	return copy_string(row_name);
}
