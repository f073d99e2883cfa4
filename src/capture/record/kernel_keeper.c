#include "capture/record/kernel_keeper.h"

#include "base/file.h"
#include "perfdata/side_band.h"
#include "symbols/elf/image.h"
#include "symbols/kernel/running.h"

void kernel_keeper_deinit(struct kernel_keeper *keeper)
{
	VECTOR_FOR_EACH (module, &keeper->modules)
		free(module->path);
	VECTOR_DEINIT(&keeper->modules);
}

void kernel_keeper_describe(struct kernel_keeper *keeper, const struct buffer *records)
{
	const struct record *record;
	struct mmap_record mapping;

	kernel_keeper_deinit(keeper);
	keeper->lacks_symbols = records->size;
	for (size_t offset = 0; offset < records->size; offset += record->size) {
		record = (const struct record *)(records->data + offset);
		if (record->type == PERF_RECORD_MMAP &&
		    !error_discard(mmap_record_decode(record, &mapping)) && mapping.path[0] == '/')
			VECTOR_PUSH(&keeper->modules, (struct kernel_module){ mapping.start, mapping.length,
									      copy_string(mapping.path) });
	}
}

/* A compressed module has no build-id to read, and its names come from the kernel's symbols. */
static void keep_module(struct kernel_module *module, struct copier *copier)
{
	AUTO_FREE char *path = TAKE(module->path);
	int descriptor = -1;
	struct build_id id;

	if (path &&
	    !error_discard(file_open_regular(path, &descriptor) ?:
								  elf_read_build_id(descriptor, path, &id)) &&
	    id.size)
		copier_add_file(copier, path, &id, CACHED_ELF, descriptor);
	else
		descriptor_close(&descriptor);
}

void kernel_keeper_note_sample(struct kernel_keeper *keeper, uint64_t address, struct copier *copier)
{
	size_t low = 0, high = keeper->modules.count;

	if (keeper->lacks_symbols) {
		struct build_id id = running_kernel_build_id();

		keeper->lacks_symbols = false;
		if (id.size)
			copier_add_kallsyms(copier, &id);
	}
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (keeper->modules.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low && address - keeper->modules.items[low - 1].start < keeper->modules.items[low - 1].length)
		keep_module(&keeper->modules.items[low - 1], copier);
}
