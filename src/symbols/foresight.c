/*
 * Samples reach one binary after another, and each would wait for its own download. The build-id table
 * lists the binaries that have samples, so all of theirs can be under way at once.
 */
#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/file_identity.h"
#include "symbols/private.h"

static struct elf_image *open_if_it_has_id(const char *path, const struct build_id *id)
{
	AUTO_ELF_IMAGE *image = NULL;

	return path && !error_discard(elf_image_open(path, &image)) && build_id_equal(&image->build_id, id) ?
		       TAKE(image) :
		       NULL;
}

static void fetch_for_row(void *context, size_t index)
{
	struct binary_store *store = context;
	const struct expected_row *row = &store->foreseen.items[index];
	struct debug_search search = { store->options.symfs ?: "", store->cache_folder, row->path };
	AUTO_FREE char *cached = build_id_cache_path(store->cache_folder, &row->id, CACHED_ELF);
	AUTO_FREE char *path = format_string("%s%s", search.root, row->path);
	AUTO_ELF_IMAGE *image = open_if_it_has_id(cached, &row->id) ?: open_if_it_has_id(path, &row->id);
	AUTO_FREE char *fetched = image ? NULL : downloads_get(store->downloads, DOWNLOAD_BINARY, &row->id);

	image = image ?: open_if_it_has_id(fetched, &row->id);
	/* Whether a file with names needs its debug data too depends on the command. */
	if (!image || elf_image_find_section_of_type(image, SHT_SYMTAB))
		return;
	AUTO_ELF_IMAGE *debug = debug_file_find(&search, image);

	if (!debug)
		free(downloads_get(store->downloads, DOWNLOAD_DEBUG_FILE, &row->id));
}

void binary_store_foresee_downloads(struct binary_store *store)
{
	if (!downloads_claim_running_ahead(store->downloads))
		return;
	HOLD_LOCK(&store->expected_lock);

	HASH_TABLE_FOR_EACH (slot, &store->expected) {
		const struct expected_row *row = slot->value;
		AUTO_FREE char *plain = file_identity_row_path(row->path);

		/* A row with a longer name has a digest, which no server knows. */
		if (!row->is_kernel && *row->path == '/' && text_equal(plain, row->path))
			VECTOR_PUSH(&store->foreseen, *row);
	}
	downloads_run_ahead(store->downloads, store->foreseen.count, fetch_for_row, store);
}
