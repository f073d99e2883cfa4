#include "capture/record/other_vdso.h"

#include <unistd.h>

#include "base/file.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/elf/image.h"

enum { MOST_VDSO_BYTES = 1 << 20 };

struct build_id other_vdso_keep(const struct mmap_record *mapping, const char *cache_folder)
{
	AUTO_FREE char *path = format_string("/proc/%d/mem", mapping->pid);
	size_t size = MINIMUM(mapping->length, (uint64_t)MOST_VDSO_BYTES);
	AUTO_FREE uint8_t *bytes = allocate(size);
	AUTO_ELF_IMAGE *image = NULL;
	AUTO_CLOSE int memory = -1;

	/* If the process has run another program since, some library may lie there. */
	if (error_discard(file_open_regular(path, &memory)) ||
	    pread(memory, bytes, size, (off_t)mapping->start) != (ssize_t)size ||
	    error_discard(elf_image_adopt(VDSO_NAME, copy_bytes(bytes, size), size, &image)) ||
	    !memmem(bytes, size, "__vdso_", strlen("__vdso_")) || !elf_image_find_section(image, ".text"))
		return (struct build_id){ 0 };
	if (cache_folder &&
	    error_discard(build_id_cache_add_bytes(cache_folder, VDSO_NAME, &image->build_id, CACHED_VDSO,
						   (struct span){ bytes, size })))
		return (struct build_id){ 0 };
	return image->build_id;
}
