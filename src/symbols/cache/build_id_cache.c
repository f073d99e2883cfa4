#include "symbols/cache/build_id_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sink.h"
#include "base/text.h"
#include "symbols/cache/file_identity.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/running.h"

enum { COPY_STEP = 1 << 30 };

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
	return sink_finish(&sink);
}

static struct error *copy_file(void *context, int output, const char *output_name)
{
	int input = *(int *)context;
	off_t offset = 0;
	ssize_t copied;

	/* The first shares blocks where the file system can; the second works between any two. */
	while ((copied = copy_file_range(input, &offset, output, NULL, COPY_STEP, 0)) > 0)
		;
	if (copied < 0)
		while ((copied = sendfile(output, input, &offset, COPY_STEP)) > 0)
			;
	return copied < 0 ? error_system(errno, "cannot write %s", output_name) : NULL;
}

struct error *build_id_cache_replace(const char *folder, const char *name, const struct build_id *id,
				     enum cached_file kind, int descriptor)
{
	struct stat status;

	if (fstat(descriptor, &status))
		return error_system(errno, "%s", name);
	struct cache_source source = { cached_file_name(kind), (status.st_mode & 0755) | 0600, true,
				       copy_file, &descriptor };

	return build_id_cache_install(folder, name, id, &source);
}

struct error *build_id_cache_add(const char *folder, const char *name, const struct build_id *id,
				 enum cached_file kind, int descriptor)
{
	AUTO_FREE char *path = build_id_cache_path(folder, id, kind);
	struct stat source, copy;

	/* A larger copy with the same id is the file before it was stripped. */
	if (!fstat(descriptor, &source) && !stat(path, &copy) && copy.st_nlink == 1 &&
	    copy.st_size >= source.st_size && (kind == CACHED_JIT || file_has_id(path, id)))
		return NULL;
	return build_id_cache_replace(folder, name, id, kind, descriptor);
}

static struct error *write_bytes(void *context, int output, const char *output_name)
{
	const struct span *bytes = context;
	int code = descriptor_write_all(output, bytes->data, bytes->size);

	return code ? error_system(code, "cannot write %s", output_name) : NULL;
}

struct error *build_id_cache_add_bytes(const char *folder, const char *name, const struct build_id *id,
				       enum cached_file kind, struct span bytes)
{
	/* Private, since kernel addresses are among them. */
	struct cache_source source = { cached_file_name(kind), 0600, false, write_bytes, &bytes };

	return build_id_cache_install(folder, name, id, &source);
}

struct error *build_id_cache_add_kallsyms(const char *folder, const struct build_id *id)
{
	AUTO_FREE char *path = build_id_cache_path(folder, id, CACHED_KALLSYMS);
	AUTO_BUFFER text = { 0 };

	if (kallsyms_shows_addresses(path) || !kallsyms_shows_addresses(RUNNING_KALLSYMS))
		return NULL;
	TRY(file_read(RUNNING_KALLSYMS, KALLSYMS_MOST_BYTES, &text));
	return build_id_cache_add_bytes(folder, KERNEL_NAME, id, CACHED_KALLSYMS,
					(struct span){ (const uint8_t *)text.data, text.size });
}

struct error *build_id_cache_add_vdso(const char *folder, const struct build_id *id)
{
	AUTO_FREE char *path = build_id_cache_path(folder, id, CACHED_VDSO);

	if (!access(path, R_OK))
		return NULL;
	return build_id_cache_add_bytes(folder, VDSO_NAME, id, CACHED_VDSO, running_vdso());
}
