#include "symbols/dwarf/section.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parallel.h"

enum {
	PLAIN_BLOCK_BITS = 14,
	PINNED_BLOCK_BITS = 18,
	SPILLED_BLOCK_BITS = 20,
	MOST_UNSPILLED_BYTES = 8 << 20,
	USUAL_STRING_SIZE = 256,
	LONGEST_STRING = 1 << 20,
};

void dwarf_section_init(struct dwarf_section *section, struct elf_image *image,
			const struct elf_section *header, unsigned jobs)
{
	*section = (struct dwarf_section){ .jobs = jobs, .spill = -1 };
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
	section->bytes = room;
	section->size = section->stream.size;
	section->is_pinned = section->stream.is_compressed && section->size <= MOST_UNSPILLED_BYTES;
	madvise(room, section->size, section->is_pinned ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	section->block_bits = section->is_pinned	    ? PINNED_BLOCK_BITS :
			      section->stream.is_compressed ? SPILLED_BLOCK_BITS :
							      PLAIN_BLOCK_BITS;
	elf_section_keep_open(image, header);
	section->has_block = NEW_ARRAY(bool, (section->size >> section->block_bits) + 1);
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

struct unpacking {
	struct dwarf_section *section;
	uint64_t end;
	pthread_mutex_t lock;
};

static bool unpack_next(struct unpacking *unpacking, struct buffer *block, uint64_t *offset)
{
	struct dwarf_section *section = unpacking->section;
	HOLD_LOCK(&unpacking->lock);

	*offset = section->unpacked_size;
	block->size = 0;
	if (section->is_damaged || *offset >= unpacking->end)
		return false;
	section->is_damaged = error_discard(elf_section_stream_read(
		&section->stream, MINIMUM(section->size - *offset, 1U << section->block_bits), block));
	section->unpacked_size += section->is_damaged ? 0 : block->size;
	return !section->is_damaged;
}

/* Without room in a temporary file the blocks just stay in memory. */
static void unpack_and_store(void *context, UNUSED unsigned number)
{
	struct dwarf_section *section = ((struct unpacking *)context)->section;
	AUTO_BUFFER block = { 0 };

	for (uint64_t offset; unpack_next(context, &block, &offset);) {
		if (!section->is_pinned &&
		    pwrite(section->spill, block.data, block.size, (off_t)offset) == (ssize_t)block.size &&
		    mmap(section->bytes + offset, block.size, PROT_READ, MAP_SHARED | MAP_FIXED,
			 section->spill, (off_t)offset) != MAP_FAILED)
			continue;
		section->is_pinned = true;
		memcpy(section->bytes + offset, block.data, block.size);
	}
}

/* A compressed section can only be read from its start. Two threads take turns to unpack and to store. */
static bool unpack_up_to(struct dwarf_section *section, uint64_t end)
{
	struct unpacking unpacking = { section, end, PTHREAD_MUTEX_INITIALIZER };

	if (end <= section->unpacked_size)
		return true;
	if (!section->is_pinned && section->spill < 0)
		error_discard(file_open_temporary(&section->spill));
	bool is_far = end - section->unpacked_size > 1 << SPILLED_BLOCK_BITS && !section->is_damaged;

	parallel_run(is_far && section->jobs > 1 ? 2 : 1, unpack_and_store, &unpacking);
	return end <= section->unpacked_size;
}

static bool read_plain(const struct dwarf_section *section, uint64_t offset, size_t size, void *out)
{
	return !error_discard(
		elf_image_read(section->stream.image, section->stream.section->offset + offset, size, out));
}

static bool load_block(struct dwarf_section *section, size_t block)
{
	uint64_t offset = (uint64_t)block << section->block_bits;
	size_t size = MINIMUM(section->size - offset, 1U << section->block_bits);

	section->held += size;
	return section->has_block[block] = section->stream.is_compressed ?
						   unpack_up_to(section, offset + size) :
						   read_plain(section, offset, size, section->bytes + offset);
}

static struct dwarf_reader reader_over(const struct dwarf_section *section, const void *bytes,
				       uint64_t offset, uint64_t size)
{
	struct dwarf_reader reader = { cursor_over(bytes, size, section->stream.image->swap) };

	reader.cursor.origin = offset;
	return reader;
}

struct dwarf_reader dwarf_section_view(struct dwarf_section *section, uint64_t offset, uint64_t size)
{
	if (offset >= section->size)
		return (struct dwarf_reader){ .cursor.origin = offset, .failed = true };
	uint64_t end = offset + MINIMUM(size, section->size - offset);
	unsigned bits = section->block_bits;

	for (uint64_t block = offset >> bits; section->has_block && block << bits < end; block++)
		if (UNLIKELY(!section->has_block[block]) && !load_block(section, block))
			end = MAXIMUM(offset, block << bits);
	return reader_over(section, section->bytes + offset, offset, end - offset);
}

struct dwarf_reader dwarf_section_lend(struct dwarf_section *section, uint64_t offset, uint64_t size,
				       struct buffer *room)
{
	if (!section->has_block || section->stream.is_compressed || offset >= section->size)
		return dwarf_section_view(section, offset, size);
	size = MINIMUM(size, section->size - offset);
	void *copy = buffer_reserve(room, size);

	return reader_over(section, copy, offset, read_plain(section, offset, size, copy) ? size : 0);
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
	if (!section->held || section->is_pinned)
		return;
	madvise(section->bytes, section->size, MADV_DONTNEED);
	memset(section->has_block, false, (section->size >> section->block_bits) + 1);
	section->held = 0;
}
