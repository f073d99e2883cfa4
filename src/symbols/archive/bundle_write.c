#include <time.h>

#include "base/file.h"
#include "base/sink.h"
#include "symbols/archive/bundle.h"
#include "symbols/archive/library.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/elf/image.h"

enum { BLOCK_SIZE = 1 << 20, MOST_TEXT_BYTES = 1 << 30 };

struct writer {
	struct archive_library library;
	struct archive *archive;
	struct sink sink;
};

static void writer_deinit(struct writer *writer)
{
	if (writer->archive)
		writer->library.write_free(writer->archive);
	sink_deinit(&writer->sink);
	archive_library_close(&writer->library);
}

static struct error *check(struct writer *writer, bool is_done)
{
	return is_done ? NULL :
			 error_create("cannot write %s: %s", writer->sink.name,
				      writer->library.error_string(writer->archive) ?: "unknown cause");
}

static struct error *write_header(struct writer *writer, const char *path, mode_t mode, uint64_t size,
				  const char *target)
{
	const struct archive_library *library = &writer->library;
	struct archive_entry *entry = library->entry_new();

	library->entry_set_pathname(entry, path);
	library->entry_set_mode(entry, mode);
	library->entry_set_size(entry, (la_int64_t)size);
	library->entry_set_mtime(entry, time(NULL), 0);
	library->entry_set_symlink(entry, target);
	int status = library->write_header(writer->archive, entry);

	library->entry_free(entry);
	return check(writer, status >= ARCHIVE_WARN);
}

static struct error *write_data(struct writer *writer, const void *bytes, size_t size)
{
	return check(writer, writer->library.write_data(writer->archive, bytes, size) == (la_ssize_t)size);
}

static struct error *write_image(struct writer *writer, const char *path, const struct elf_image *image)
{
	AUTO_FREE char *block = allocate(BLOCK_SIZE);

	TRY(write_header(writer, path, S_IFREG | 0600 | (image->status.st_mode & 0755), image->size, NULL));
	for (uint64_t offset = 0; offset < image->size; offset += BLOCK_SIZE) {
		size_t size = MINIMUM(image->size - offset, BLOCK_SIZE);

		TRY(elf_image_read(image, offset, size, block));
		TRY(write_data(writer, block, size));
	}
	return NULL;
}

/* Read first: files in /proc have no size, and a JIT's may still grow. */
static struct error *write_other_file(struct writer *writer, const char *path, const char *source)
{
	AUTO_BUFFER contents = { 0 };

	TRY(file_read(source, MOST_TEXT_BYTES, &contents));
	TRY(write_header(writer, path, S_IFREG | 0600, contents.size, NULL));
	return write_data(writer, contents.data, contents.size);
}

static struct error *write_item(struct writer *writer, const struct manifest_item *item, bool starts_entry)
{
	AUTO_FREE char *entry = build_id_cache_entry(item->name, &item->id);
	AUTO_FREE char *path = format_string("%s/%s", entry, item->file_name);
	AUTO_FREE char *link = build_id_cache_link("", &item->id);
	AUTO_FREE char *target = format_string("../../%s", entry);

	if (starts_entry) {
		TRY(write_header(writer, link + 1, S_IFLNK | 0777, 0, target));
		TRY(write_header(writer, entry, S_IFDIR | 0755, 0, NULL));
	}
	return item->image ? write_image(writer, path, item->image) :
			     write_other_file(writer, path, item->path);
}

static bool is_first_of_entry(const struct manifest *manifest, const struct manifest_item *item)
{
	const struct manifest_item *first = manifest->items.items;

	while (!build_id_equal(&first->id, &item->id))
		first++;
	return first == item;
}

struct error *bundle_write(const char *path, const struct manifest *manifest)
{
	CLEANUP(writer_deinit) struct writer writer = { 0 };
	const struct archive_library *library = &writer.library;

	TRY(archive_library_open(&writer.library));
	/* As private as a recording: it can hold the kernel's addresses. */
	TRY(sink_open(&writer.sink, path, 0600));
	writer.archive = library->write_new();
	TRY(check(&writer,
		  library->write_add_filter_bzip2(writer.archive) == ARCHIVE_OK &&
			  library->write_set_format_gnutar(writer.archive) == ARCHIVE_OK &&
			  library->write_set_bytes_in_last_block(writer.archive, 1) == ARCHIVE_OK &&
			  library->write_open_fd(writer.archive, writer.sink.descriptor) == ARCHIVE_OK));
	VECTOR_FOR_EACH (item, &manifest->items)
		TRY(write_item(&writer, item, is_first_of_entry(manifest, item)));
	TRY(check(&writer, library->write_close(writer.archive) == ARCHIVE_OK));
	return sink_finish(&writer.sink);
}
