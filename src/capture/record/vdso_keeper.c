#include "capture/record/vdso_keeper.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "symbols/elf/image.h"
#include "symbols/kernel/running.h"

enum { MOST_VDSO_BYTES = 1 << 20 };

static void keep(struct copier *copier, const struct build_id *id, struct span bytes)
{
	int descriptor = copier && id->size ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (descriptor >= 0 && !fchmod(descriptor, 0600) &&
	    !descriptor_write_all(descriptor, bytes.data, bytes.size))
		copier_add_file(copier, VDSO_NAME, id, CACHED_VDSO, descriptor);
	else
		descriptor_close(&descriptor);
}

static struct build_id read_from_process(const struct mmap_record *mapping, struct copier *copier)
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
	keep(copier, &image->build_id, (struct span){ bytes, size });
	return image->build_id;
}

struct build_id vdso_keeper_identify(struct vdso_keeper *keeper, const struct mmap_record *mapping,
				     struct copier *copier)
{
	if ((mapping->start > UINT32_MAX) != (sizeof(void *) > 4)) {
		if (!keeper->other.size)
			keeper->other = read_from_process(mapping, copier);
		return keeper->other;
	}
	if (!keeper->ours.size) {
		keeper->ours = running_vdso_build_id();
		keep(copier, &keeper->ours, running_vdso());
	}
	return keeper->ours;
}
