#include "base/file.h"
#include "symbols/archive/manifest.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/elf/image.h"

enum { BLOCK_SIZE = 1 << 20, MOST_TEXT_BYTES = 1 << 30 };

static struct error *write_item(void *context, int output, const char *output_name)
{
	const struct manifest_item *item = context;
	AUTO_BUFFER bytes = { 0 };
	int code = 0;

	if (!item->image) {
		TRY(file_read(item->path, MOST_TEXT_BYTES, &bytes));
		code = descriptor_write_all(output, bytes.data, bytes.size);
	}
	for (uint64_t offset = 0; !code && item->image && offset < item->image->size; offset += BLOCK_SIZE) {
		size_t size = MINIMUM(item->image->size - offset, BLOCK_SIZE);

		TRY(elf_image_read(item->image, offset, size, buffer_reserve(&bytes, size)));
		code = descriptor_write_all(output, bytes.data, size);
	}
	return code ? error_system(code, "cannot write %s", output_name) : NULL;
}

struct error *manifest_install(const struct manifest *manifest, const char *cache_folder)
{
	VECTOR_FOR_EACH (item, &manifest->items) {
		unsigned mode = 0600 | (item->image ? item->image->status.st_mode & 0755 : 0);

		TRY(build_id_cache_install(
			cache_folder, item->name, &item->id,
			&(struct cache_source){ item->file_name, mode, false, write_item, item }));
	}
	return NULL;
}
