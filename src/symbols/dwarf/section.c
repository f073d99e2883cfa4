#include "symbols/dwarf/section.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

enum {
	BLOCK_SIZE = 16 * 1024,
	UNPACK_STEP = 16 * BLOCK_SIZE,
	MOST_UNSPILLED_BYTES = 8 << 20,
	USUAL_STRING_SIZE = 256,
	LONGEST_STRING = 1 << 20,
};

void dwarf_section_init(struct dwarf_section *section, struct elf_image *image,
			const struct elf_section *header)
{
	*section = (struct dwarf_section){ 0 };
	if (!header || error_discard(elf_section_stream_init(&section->stream, image, header)))
		return;
	if (elf_section_needs_relocation(image, header)) {
		struct span contents = elf_section_contents(image, header);

		section->bytes = (uint8_t *)contents.data;
		section->size = contents.size;
		return;
	}
	void *room = mmap(NULL, section->stream.size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (room == MAP_FAILED)
		return;
	/* Only a section that is unpacked from its start and then stays is filled densely. */
	bool is_dense = section->stream.is_compressed && section->stream.size <= MOST_UNSPILLED_BYTES;

	madvise(room, section->stream.size, is_dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	section->bytes = room;
	section->size = section->stream.size;
	section->has_block = NEW_ARRAY(bool, section->size / BLOCK_SIZE + 1);
	section->spill = -1;
}

void dwarf_section_deinit(struct dwarf_section *section)
{
	if (section->has_block) {
		munmap(section->bytes, section->size);
		descriptor_close(&section->spill);
	}
	free(section->has_block);
	elf_section_stream_deinit(&section->stream);
}

static void hold(struct dwarf_section *section, uint64_t offset, size_t size)
{
	memset(section->has_block + offset / BLOCK_SIZE, true, ALIGN_UP(size, BLOCK_SIZE) / BLOCK_SIZE);
	section->held += size;
}

/* Without a temporary file the blocks just stay in memory. */
static bool spill(struct dwarf_section *section, const void *bytes, size_t size)
{
	if (section->spill < 0 && !section->spilled_size)
		error_discard(file_open_temporary(&section->spill));
	if (section->spill < 0 ||
	    pwrite(section->spill, bytes, size, (off_t)section->spilled_size) != (ssize_t)size)
		return false;
	section->spilled_size += size;
	return true;
}

static bool spill_unpacked(struct dwarf_section *section)
{
	return section->spilled_size == section->unpacked_size ||
	       spill(section, section->bytes + section->spilled_size,
		     section->unpacked_size - section->spilled_size);
}

/* A compressed section can only be read from its start. */
static bool unpack_beyond(struct dwarf_section *section, uint64_t offset)
{
	AUTO_BUFFER piece = { 0 };

	while (section->unpacked_size <= offset) {
		size_t size = MINIMUM(section->size - section->unpacked_size, UNPACK_STEP);

		piece.size = 0;
		if (section->is_damaged ||
		    error_discard(elf_section_stream_read(&section->stream, size, &piece))) {
			section->is_damaged = true;
			return false;
		}
		if (section->held < MOST_UNSPILLED_BYTES || !spill_unpacked(section) ||
		    !spill(section, piece.data, size)) {
			memcpy(section->bytes + section->unpacked_size, piece.data, size);
			hold(section, section->unpacked_size, size);
		}
		section->unpacked_size += size;
	}
	return true;
}

static bool load_block(struct dwarf_section *section, size_t block)
{
	uint64_t offset = block * BLOCK_SIZE;
	size_t size = MINIMUM(section->size - offset, BLOCK_SIZE);
	uint8_t *place = section->bytes + offset;

	if (!section->stream.is_compressed) {
		if (error_discard(elf_image_read(section->stream.image,
						 section->stream.section->offset + offset, size, place)))
			return false;
	} else if (!unpack_beyond(section, offset) || section->has_block[block] ||
		   pread(section->spill, place, size, (off_t)offset) != (ssize_t)size) {
		return section->has_block[block];
	}
	hold(section, offset, size);
	return true;
}

struct dwarf_reader dwarf_section_view(struct dwarf_section *section, uint64_t offset, uint64_t size)
{
	if (offset >= section->size)
		return (struct dwarf_reader){ .cursor.origin = offset, .failed = true };
	uint64_t end = offset + MINIMUM(size, section->size - offset);

	for (size_t block = offset / BLOCK_SIZE; section->has_block && block * BLOCK_SIZE < end; block++)
		if (!section->has_block[block] && !load_block(section, block))
			end = MAXIMUM(offset, block * BLOCK_SIZE);
	struct dwarf_reader reader = { cursor_over(section->bytes + offset, end - offset,
						   section->stream.image->swap) };

	reader.cursor.origin = offset;
	return reader;
}

const char *dwarf_section_string(struct dwarf_section *section, uint64_t offset)
{
	for (size_t size = USUAL_STRING_SIZE; size <= LONGEST_STRING; size *= 16) {
		struct dwarf_reader reader = dwarf_section_view(section, offset, size);
		const char *text = dwarf_read_string(&reader);

		if (!reader.failed)
			return text;
	}
	return NULL;
}

void dwarf_section_drop(struct dwarf_section *section)
{
	if (!section->held || (section->stream.is_compressed && !spill_unpacked(section)))
		return;
	madvise(section->bytes, section->size, MADV_DONTNEED);
	memset(section->has_block, false, section->size / BLOCK_SIZE + 1);
	section->held = 0;
}
