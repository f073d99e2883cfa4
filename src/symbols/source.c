#include <unistd.h>

#include "symbols/dwarf/debug_info.h"
#include "symbols/go/module.h"
#include "symbols/private.h"

void binary_load_source(struct binary *binary)
{
	struct elf_image *image = binary_image(binary);
	struct debug_search search = binary_debug_search(binary);

	if (image && !elf_image_has_dwarf(image))
		image = binary_debug_image(binary);
	if (image && elf_image_has_dwarf(image))
		binary->debug_info = debug_info_create(image, &search, binary_is_demangled(binary),
						       binary->store->options.jobs, binary->store->notes);
}

void binary_unload_source(struct binary *binary)
{
	debug_info_destroy(binary->debug_info);
	binary_unload_source_text(binary);
}

bool binary_has_source(struct binary *binary)
{
	if (binary->identity.supplier)
		return binary->identity.supplier->find_source;
	binary_need(binary, PART_SOURCE);
	return binary->debug_info || binary_go_table(binary);
}

static bool is_own_folder_here(const char *path)
{
	return !text_starts_with(path, "/usr/include") && !text_starts_with(path, "/usr/lib/") &&
	       !access(path, F_OK);
}

bool binary_may_have_source_here(struct binary *binary)
{
	if (!binary_has_source(binary))
		return false;
	return !binary->debug_info || binary->store->options.symfs || *(getenv("DEBUGINFOD_URLS") ?: "") ||
	       debug_info_may_have_folder(binary->debug_info, is_own_folder_here);
}

static size_t find(struct binary *binary, uint64_t offset, bool with_lines, struct source_frame *frames)
{
	uint64_t address;

	if (!binary_has_source(binary))
		return 0;
	if (binary->identity.supplier) {
		binary_need(binary, PART_SYMBOLS);
		return binary->identity.supplier->find_source(binary->supplier_state, offset, frames);
	}
	if (!binary_offset_to_address(binary, offset, &address))
		return 0;
	/* In files that use cgo, the DWARF of some Go releases has wrong lines for inlined calls. */
	size_t count = binary_go_table(binary) ? go_table_find_source(binary->go_table, address, frames) : 0;

	return count || !binary->debug_info ?
		       count :
		       debug_info_find(binary->debug_info, address, with_lines, frames);
}

size_t binary_find_source(struct binary *binary, uint64_t offset,
			  struct source_frame frames[SOURCE_MOST_FRAMES])
{
	size_t count = find(binary, offset, true, frames);

	for (size_t i = 0; i < count; i++)
		if (frames[i].checksum && frames[i].file)
			binary_note_source_checksum(binary, frames[i].file, frames[i].checksum);
	return count;
}

size_t binary_find_inlines(struct binary *binary, uint64_t offset,
			   struct source_frame frames[SOURCE_MOST_FRAMES])
{
	return find(binary, offset, false, frames);
}
