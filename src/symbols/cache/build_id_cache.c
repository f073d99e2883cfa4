#include "symbols/cache/build_id_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/sink.h"
#include "symbols/cache/file_identity.h"
#include "symbols/cache/fingerprint.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/running.h"

const char *cached_file_name(enum cached_file kind)
{
	static const char *const names[] = { "elf", "debug", "kallsyms", "vdso", "jit", "copy", "dwp" };

	return names[kind];
}

char *build_id_cache_folder(const char *chosen)
{
	const char *home = getenv("HOME");

	chosen = chosen ?: getenv("PERF_BUILDID_DIR");
	if (chosen && *chosen)
		return copy_string(chosen);
	return home && *home ? format_string("%s/.debug", home) : copy_string(".debug");
}

char *build_id_cache_link(const char *folder, const struct build_id *id)
{
	char text[BUILD_ID_TEXT_SIZE] = "";

	build_id_format(id, text);
	return format_string("%s/.build-id/%.2s/%s", folder, text, text + 2);
}

char *build_id_cache_path(const char *folder, const struct build_id *id, enum cached_file kind)
{
	AUTO_FREE char *link = build_id_cache_link(folder, id);

	return format_string("%s/%s", link, cached_file_name(kind));
}

void build_id_cache_list(const char *folder, const struct build_id *id, enum cached_file kind,
			 struct string_list *paths)
{
	AUTO_FREE char *link = build_id_cache_link(folder, id);
	const char *plain = cached_file_name(kind);
	AUTO_STRING_LIST names = { 0 };

	folder_list(link, &names);
	VECTOR_FOR_EACH (name, &names)
		if (text_starts_with(*name, plain) && fingerprint_name_length(*name) == strlen(plain))
			VECTOR_PUSH(paths, format_string("%s/%s", link, *name));
}

void build_id_cache_touch(const char *folder, const struct build_id *id)
{
	AUTO_FREE char *link = build_id_cache_link(folder, id);

	utimensat(AT_FDCWD, link, NULL, 0);
}

char *build_id_cache_entry(const char *name, const struct build_id *id)
{
	AUTO_STRING_LIST parts = { 0 };
	AUTO_BUFFER entry = { 0 };
	char text[BUILD_ID_TEXT_SIZE];

	string_list_split(&parts, name, "/");
	VECTOR_FOR_EACH (part, &parts)
		if (!text_equal(*part, ".") && !text_equal(*part, "..") && !text_equal(*part, ".build-id"))
			buffer_printf(&entry, "%s/", *part);
	buffer_add_string(&entry, build_id_format(id, text));
	return buffer_take_string(&entry);
}

static bool is_folder(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

/* Makes `link` lead to a folder for the id. One that is there is kept, whatever name it is under. */
static struct error *create_entry(const char *folder, const char *name, const struct build_id *id,
				  const char *link)
{
	if (is_folder(link))
		return NULL;
	AUTO_FREE char *relative = build_id_cache_entry(name, id);
	AUTO_FREE char *entry = format_string("%s/%s", folder, relative);
	AUTO_FREE char *target = format_string("../../%s", relative);
	AUTO_FREE char *links = copy_string_part(link, (size_t)(strrchr(link, '/') - link));

	TRY(folder_create(entry, 0755));
	TRY(folder_create(links, 0755));
	if (!symlink(target, link) || is_folder(link))
		return NULL;
	unlink(link); /* it dangles */
	if (symlink(target, link) && errno != EEXIST)
		return error_system(errno, "cannot create %s", link);
	return NULL;
}

static bool is_large_copy_of(const char *copy, const char *source)
{
	struct stat a, b;

	return !stat(copy, &a) && !stat(source, &b) && a.st_size > FINGERPRINT_COSTLY_BYTES &&
	       a.st_size == b.st_size && a.st_mtim.tv_nsec &&
	       !memcmp(&a.st_mtim, &b.st_mtim, sizeof(a.st_mtim));
}

/* Where the file at `source` belongs, given the path of its entry's first file of that kind. */
static char *place_of_build(const char *first, const struct build_id *id, const char *source)
{
	const char *name = path_base_name(first);

	if ((!text_equal(name, cached_file_name(CACHED_ELF)) &&
	     !text_equal(name, cached_file_name(CACHED_DEBUG))) ||
	    !file_has_id(first, id) || is_large_copy_of(first, source))
		return copy_string(first);
	struct fingerprint present = fingerprint_of_path(first), arriving = fingerprint_of_path(source);

	return fingerprints_agree(&present, &arriving) ? copy_string(first) :
							 fingerprint_file_name(first, &arriving);
}

struct error *build_id_cache_install(const char *folder, const char *name, const struct build_id *id,
				     const struct cache_source *source)
{
	if (id->size < 2)
		return error_create("%s: has no build-id", name);
	AUTO_FREE char *link = build_id_cache_link(folder, id);
	AUTO_FREE char *path = format_string("%s/%s", link, source->file_name);
	AUTO_SINK sink = { 0 };

	TRY(create_entry(folder, name, id, link));
	TRY(sink_open(&sink, path, source->mode | SINK_IS_INTERNAL));
	TRY(source->write(source->context, sink.descriptor, path));
	if (source->must_have_id && !file_has_id(sink.temporary_path, id))
		return error_create("%s: is not the file that its id says; it has changed or is damaged",
				    name);
	if (!source->replaces_other_build) {
		free(sink.name);
		sink.name = place_of_build(path, id, sink.temporary_path);
	}
	return sink_finish(&sink);
}

static struct error *copy_file(void *context, int output, const char *output_name)
{
	int code = descriptor_copy(*(int *)context, output);

	return code ? error_system(code, "cannot write %s", output_name) : NULL;
}

static struct error *copy_in(const char *folder, const char *name, const struct build_id *id,
			     enum cached_file kind, int descriptor, bool replaces_other_build)
{
	struct stat status;

	if (fstat(descriptor, &status))
		return error_system(errno, "%s", name);
	/* The debug file of a binary without a build-id is filed under that binary's digest. */
	struct cache_source source = {
		.file_name = cached_file_name(kind),
		.mode = (status.st_mode & 0755) | 0600,
		.must_have_id = kind != CACHED_DEBUG,
		.write = copy_file,
		.context = &descriptor,
		.replaces_other_build = replaces_other_build,
	};

	return build_id_cache_install(folder, name, id, &source);
}

struct error *build_id_cache_replace(const char *folder, const char *name, const struct build_id *id,
				     enum cached_file kind, int descriptor)
{
	return copy_in(folder, name, id, kind, descriptor, true);
}

bool build_id_cache_has(const char *folder, const struct build_id *id, enum cached_file kind, int descriptor)
{
	AUTO_FREE char *first = build_id_cache_path(folder, id, kind);
	AUTO_FREE char *own = descriptor_path(descriptor);
	AUTO_FREE char *path = place_of_build(first, id, own);
	struct stat source, copy;

	/* A larger copy of the same build is the file before it was stripped. */
	return !fstat(descriptor, &source) && !stat(path, &copy) && copy.st_nlink == 1 &&
	       copy.st_size >= source.st_size && (kind != CACHED_ELF || file_has_id(path, id));
}

struct error *build_id_cache_add(const char *folder, const char *name, const struct build_id *id,
				 enum cached_file kind, int descriptor)
{
	if (!build_id_cache_has(folder, id, kind, descriptor))
		return copy_in(folder, name, id, kind, descriptor, false);
	build_id_cache_touch(folder, id);
	return NULL;
}

static struct error *write_bytes(void *context, int output, const char *output_name)
{
	const struct buffer *bytes = context;
	int code = descriptor_write_all(output, bytes->data, bytes->size);

	return code ? error_system(code, "cannot write %s", output_name) : NULL;
}

struct error *build_id_cache_add_kallsyms(const char *folder, const struct build_id *id)
{
	AUTO_FREE char *path = build_id_cache_path(folder, id, CACHED_KALLSYMS);
	AUTO_BUFFER text = { 0 };

	build_id_cache_touch(folder, id);
	if (kallsyms_shows_addresses(path) || !kallsyms_shows_addresses(RUNNING_KALLSYMS))
		return NULL;
	TRY(file_read(RUNNING_KALLSYMS, KALLSYMS_MOST_BYTES, &text));
	/* Private, since it holds the kernel's addresses. */
	struct cache_source source = { cached_file_name(CACHED_KALLSYMS), 0600, false, write_bytes, &text };

	return build_id_cache_install(folder, KERNEL_NAME, id, &source);
}
