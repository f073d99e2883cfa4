#include "symbols/archive/manifest.h"

#include <unistd.h>

#include "symbols/cache/build_id_cache.h"
#include "symbols/cache/fingerprint.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/private.h"

static bool is_other_build(const struct elf_image *a, const struct elf_image *b, struct fingerprint *of_b)
{
	if (!a || !b || text_equal(a->path, b->path))
		return false;
	struct fingerprint of_a = fingerprint_of_image(a);

	*of_b = fingerprint_of_image(b);
	return !fingerprints_agree(&of_a, of_b);
}

static void add(struct manifest *manifest, const char *name, const struct build_id *id, const char *file_name,
		const struct elf_image *image, const char *path)
{
	AUTO_FREE char *own_name = copy_string(file_name);
	struct fingerprint fingerprint;

	VECTOR_FOR_EACH (item, &manifest->items) {
		if (!build_id_equal(&item->id, id))
			continue;
		name = item->name; /* an id has one entry */
		if (!text_equal(item->file_name, own_name))
			continue;
		if (!is_other_build(item->image, image, &fingerprint))
			return;
		free(own_name);
		own_name = fingerprint_file_name(file_name, &fingerprint);
	}
	VECTOR_PUSH(&manifest->items,
		    (struct manifest_item){ copy_string(name), *id, TAKE(own_name), image, path });
}

static void add_companions(struct manifest *manifest, struct binary *binary, const struct build_id *id)
{
	const struct dwarf_companions *companions = debug_info_companions(binary->debug_info);

	VECTOR_FOR_EACH (companion, &companions->files) {
		const struct elf_image *image = companion->file->image;

		if (companion->supplement_id.size)
			add(manifest, "[dwz]", &companion->supplement_id, cached_file_name(CACHED_DEBUG),
			    image, NULL);
		else if (companion->file == companions->package)
			add(manifest, binary->name, id, cached_file_name(CACHED_PACKAGE), image, NULL);
		else if (companion->cached_name)
			add(manifest, binary->name, id, companion->cached_name, image, NULL);
	}
}

static void add_images(struct manifest *manifest, struct binary *binary, const struct build_id *id)
{
	const struct elf_image *image = binary->image, *debug = binary_debug_image(binary);
	const struct build_id *debug_id = image->build_id.size ? &image->build_id : id;
	enum cached_file kind = binary->identity.kind == BINARY_VDSO ? CACHED_VDSO : CACHED_ELF;

	add(manifest, binary->name, id, cached_file_name(binary->build_id.size ? kind : CACHED_COPY), image,
	    NULL);
	if (debug)
		add(manifest, binary->name, debug_id, cached_file_name(CACHED_DEBUG), debug, NULL);
	if (binary_has_source(binary))
		add_companions(manifest, binary, elf_image_has_dwarf(image) ? id : debug_id);
}

bool manifest_add_binary(struct manifest *manifest, struct binary *binary)
{
	struct build_id id = binary_cache_id(binary);
	struct binary *kernel = binary->store->kernel;
	enum binary_problem problem = binary_problem(binary);

	if (binary->kallsyms_path)
		add(manifest, binary->short_name, &id, cached_file_name(CACHED_KALLSYMS), NULL,
		    binary->kallsyms_path);
	if (binary_image(binary))
		add_images(manifest, binary, &id);
	else if (binary->identity.kind == BINARY_MODULE && kernel)
		manifest_add_binary(manifest, kernel);
	return problem == BINARY_IS_FINE || problem == BINARY_IS_STRIPPED || problem == BINARY_IS_AMBIGUOUS;
}

void manifest_add_located(struct manifest *manifest, struct binary_store *store)
{
	VECTOR_FOR_EACH (file, &store->located)
		if (!access(file->path, R_OK))
			add(manifest, file->name, &file->id, cached_file_name(CACHED_JIT), NULL, file->path);
}

void manifest_deinit(struct manifest *manifest)
{
	VECTOR_FOR_EACH (item, &manifest->items) {
		free(item->name);
		free(item->file_name);
	}
	VECTOR_DEINIT(&manifest->items);
}
