/* The text of source files, if it can be the text that was compiled. */
#include <unistd.h>

#include "base/descriptor.h"
#include "base/file.h"
#include "base/file_times.h"
#include "symbols/jit/binaries.h"
#include "symbols/private.h"
#include "symbols/same_file.h"

enum { MOST_SOURCE_BYTES = 64 << 20, NOBODY = -1 };

/* Builds that aim to be reproducible set times near 0, which say nothing. */
#define EARLIEST_REAL_TIME (365ULL * 24 * 3600 * NANOSECONDS_PER_SECOND)

/* From libiberty, which does not install the header. */
void *md5_buffer(const char *bytes, size_t size, void *digest);

enum verdict { NOT_FOUND, CHANGED, PLAUSIBLE, PROVEN };

struct source_file {
	struct buffer text; /* with a NUL at the end of each line */
	VECTOR(uint32_t) line_starts;
	enum verdict verdict;
	bool is_private; /* from the binary's owner */
	char path[];
};

struct source_checksum {
	const char *path;
	const uint8_t *bytes;
};

struct owner {
	uid_t user;
	gid_t group;
};

void binary_unload_source_text(struct binary *binary)
{
	HASH_TABLE_FOR_EACH (slot, &binary->source_files) {
		struct source_file *file = slot->value;

		buffer_deinit(&file->text);
		VECTOR_DEINIT(&file->line_starts);
	}
	hash_table_deinit_freeing(&binary->source_files);
	hash_table_deinit_freeing(&binary->source_checksums);
}

/* By the base name, which is all that stays of a path when the user says where the sources are now. */
static uint64_t checksum_key(const char *path)
{
	return hash_bytes(0, path_base_name(path), strlen(path_base_name(path)));
}

static bool is_like(const void *value, const void *pattern)
{
	const struct source_checksum *known = value, *wanted = pattern;

	return (!wanted->path || text_equal(known->path, wanted->path)) &&
	       (!wanted->bytes || !memcmp(known->bytes, wanted->bytes, SOURCE_CHECKSUM_BYTES));
}

static bool knows_checksum(const struct binary *binary, uint64_t key, const char *path, const uint8_t *bytes)
{
	return hash_table_find(&binary->source_checksums, key, is_like,
			       &(struct source_checksum){ path, bytes });
}

void binary_note_source_checksum(struct binary *binary, const char *path, const uint8_t *checksum)
{
	struct source_checksum noted = { path, checksum };
	uint64_t key = checksum_key(path);
	HOLD_LOCK(&binary->parts[PART_SOURCE].lock);

	if (!knows_checksum(binary, key, path, checksum))
		hash_table_add(&binary->source_checksums, key, copy_bytes(&noted, sizeof(noted)));
}

/* The binary at its recorded path, if it is there. */
static bool stat_original(const struct binary *binary, struct stat *status)
{
	AUTO_FREE char *path = format_string("%s%s", binary->store->options.symfs ?: "", binary->name);
	AUTO_ELF_IMAGE *image = NULL;

	if (jit_is_compiled_code(binary))
		return !stat(path, status);
	if (error_discard(elf_image_open(path, &image)) || !can_be_recorded_file(binary, image))
		return false;
	*status = image->status;
	return true;
}

/* A time of day by which the code had been compiled. */
static uint64_t time_of_build(const struct binary *binary)
{
	const struct file_facts *facts = &binary->identity.facts;
	uint64_t recorded = facts->modified_seconds * NANOSECONDS_PER_SECOND + facts->modified_nanoseconds;
	uint64_t end = binary->store->system.end_time ?: UINT64_MAX;
	struct stat status;

	if (!binary->image)
		return end;
	uint64_t time = recorded ?: MINIMUM(timespec_nanoseconds(binary->image->status.st_mtim), end);

	if (time < EARLIEST_REAL_TIME)
		return end;
	/* Sources that were only touched give the same binary again. */
	return stat_original(binary, &status) ? MAXIMUM(time, timespec_nanoseconds(status.st_mtim)) : time;
}

static enum verdict judge(const struct binary *binary, const struct source_file *file,
			  const struct stat *status)
{
	uint64_t key = checksum_key(file->path);
	const char *path = knows_checksum(binary, key, file->path, NULL) ? file->path : NULL;
	uint32_t digest[SOURCE_CHECKSUM_BYTES / sizeof(uint32_t)];

	if (!knows_checksum(binary, key, path, NULL))
		return timespec_nanoseconds(status->st_mtim) > time_of_build(binary) ? CHANGED : PLAUSIBLE;
	md5_buffer(file->text.size ? file->text.data : "", file->text.size, digest);
	return knows_checksum(binary, key, path, (const uint8_t *)digest) ? PROVEN : CHANGED;
}

/* A copy belongs to whoever made it, and another machine's numbers mean nothing here. */
static struct owner owner_of(const struct binary *binary)
{
	const struct file_facts *facts = &binary->identity.facts;
	const struct elf_image *image = binary->image;
	struct stat status;

	if (facts->modified_seconds && binary_store_is_local(binary->store))
		return (struct owner){ facts->owner, facts->group };
	if (stat_original(binary, &status))
		return (struct owner){ status.st_uid, status.st_gid };
	if (image &&
	    (!text_starts_with(image->path, binary->store->cache_folder) || image->status.st_nlink > 1))
		return (struct owner){ image->status.st_uid, image->status.st_gid };
	return (struct owner){ NOBODY, NOBODY };
}

/* `bit` is S_IROTH or S_IXOTH. */
static bool allows(const struct stat *status, struct owner owner, mode_t bit)
{
	unsigned shift = status->st_uid == owner.user ? 6 : status->st_gid == owner.group ? 3 : 0;

	return status->st_mode & bit << shift;
}

static bool could_read(struct owner owner, const char *path, const struct stat *status)
{
	if (!owner.user || owner.user == geteuid())
		return true;
	AUTO_FREE char *real = realpath(path, NULL);
	struct stat folder;

	/* What is there depends on who reads it. */
	if (!real || text_starts_with(real, "/proc/") || !allows(status, owner, S_IROTH))
		return false;
	for (char *slash; (slash = strrchr(real, '/')) > real;) {
		*slash = '\0';
		if (stat(real, &folder) || !allows(&folder, owner, S_IXOTH))
			return false;
	}
	return true;
}

/* Through one descriptor, so that what is judged is what was read. */
static bool try_path(const struct binary *binary, struct source_file *file, const char *path)
{
	AUTO_CLOSE int descriptor = -1;
	struct stat status;

	if (!path || error_discard(file_open_regular(path, &descriptor)) || fstat(descriptor, &status))
		return false;
	AUTO_FREE char *opened = descriptor_path(descriptor);

	file->text.size = 0;
	if (error_discard(file_read(opened, MOST_SOURCE_BYTES, &file->text)))
		return false;
	file->verdict = judge(binary, file, &status);
	/* Whoever knew the checksum had the text. */
	file->is_private = file->verdict != PROVEN && !could_read(owner_of(binary), opened, &status);
	if (file->verdict == CHANGED && binary->store->options.force)
		file->verdict = PLAUSIBLE;
	return file->verdict != CHANGED;
}

static bool try_server(const struct binary *binary, struct source_file *file)
{
	AUTO_FREE char *path = binary->image ? downloads_get_source(binary->store->downloads,
								    &binary->image->build_id, file->path) :
					       NULL;

	file->text.size = 0;
	if (!path || error_discard(file_read(path, MOST_SOURCE_BYTES, &file->text)))
		return false;
	/* The server files it by the build-id, so its time does not matter. */
	file->verdict = judge(binary, file, &(struct stat){ 0 });
	file->is_private = false;
	return file->verdict != CHANGED;
}

static void find_lines(struct source_file *file)
{
	char *text = (char *)buffer_string(&file->text);

	for (size_t start = 0, end; start < file->text.size; start = end + 1) {
		const char *newline = memchr(text + start, '\n', file->text.size - start);

		end = newline ? (size_t)(newline - text) : file->text.size;
		text[end - (end > start && text[end - 1] == '\r')] = '\0';
		VECTOR_PUSH(&file->line_starts, start);
	}
}

static struct source_file *load_source_file(struct binary *binary, const char *path)
{
	struct source_file *file = allocate_zeroed(1, sizeof(*file) + strlen(path) + 1);
	const char *symfs = binary->store->options.symfs;
	AUTO_FREE char *under_symfs = symfs ? format_string("%s/%s", symfs, path) : NULL;

	strcpy(file->path, path);
	if (try_path(binary, file, under_symfs) || try_path(binary, file, path) || try_server(binary, file))
		find_lines(file);
	else if (file->verdict == CHANGED)
		notes_add(
			binary->store->notes,
			"%s has changed since it was compiled, so its text is not shown; --force shows it all the same",
			path);
	return file;
}

static bool has_path(const void *file, const void *path)
{
	return text_equal(((const struct source_file *)file)->path, path);
}

static const struct source_file *source_file_of(struct binary *binary, const char *path)
{
	uint64_t hash = hash_bytes(0, path, strlen(path));

	binary_need(binary, PART_IMAGE);
	HOLD_LOCK(&binary->parts[PART_SOURCE].lock);
	struct source_file *file = hash_table_find(&binary->source_files, hash, has_path, path);

	if (!file) {
		file = load_source_file(binary, path);
		hash_table_add(&binary->source_files, hash, file);
	}
	return file;
}

const char *binary_source_text(struct binary *binary, const char *path, uint32_t line)
{
	const struct source_file *file = source_file_of(binary, path);

	return line && line <= file->line_starts.count ? file->text.data + file->line_starts.items[line - 1] :
							 NULL;
}

bool binary_source_has_changed(struct binary *binary, const char *path)
{
	return source_file_of(binary, path)->verdict == CHANGED;
}

bool binary_source_may_be_embedded(struct binary *binary, const char *path)
{
	const struct source_file *file = source_file_of(binary, path);

	if (!file->is_private || !file->line_starts.count || binary->store->options.force)
		return true;
	notes_add(binary->store->notes,
		  "%s is left out, for the owner of %s may not be able to read it; --force includes it", path,
		  binary->name);
	return false;
}
