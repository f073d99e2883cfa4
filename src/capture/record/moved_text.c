#include "capture/record/moved_text.h"

#include <unistd.h>

#include "base/descriptor.h"
#include "base/file.h"
#include "capture/record/mapped_file.h"
#include "symbols/elf/image.h"

enum { HUGE_PAGE = 2 << 20 };

static uint64_t page_start(uint64_t position)
{
	return position - position % (uint64_t)getpagesize();
}

/* What is added to the file's addresses. Two segments can share a page, which then counts for the first. */
static bool find_bias(const struct elf_image *image, const struct mmap_record *mapped, uint64_t *bias)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const struct elf_segment *segment = &image->segments[i];

		if (segment->type != PT_LOAD || mapped->page_offset < page_start(segment->offset) ||
		    mapped->page_offset >= segment->offset + segment->file_size)
			continue;
		*bias = mapped->start - (mapped->page_offset - segment->offset + segment->address);
		return true;
	}
	return false;
}

static const struct elf_segment *code_around(const struct elf_image *image, uint64_t bias,
					     const struct mmap_record *mapping)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const struct elf_segment *segment = &image->segments[i];
		uint64_t start = page_start(bias + segment->address);
		uint64_t end = bias + segment->address + segment->file_size;

		if (segment->type == PT_LOAD && segment->flags & PF_X && mapping->start >= start &&
		    mapping->start < end && mapping->start + mapping->length <= ALIGN_UP(end, HUGE_PAGE))
			return segment;
	}
	return NULL;
}

void moved_text_give_back(const struct mmap_record *before, struct mmap_record *mapping)
{
	/* Nearly all such memory is a JIT's, and has no file right below it. */
	if (mapping->start - (before->start + before->length) >= HUGE_PAGE)
		return;
	AUTO_CLOSE int descriptor = mapped_file_find(before, 0).descriptor;
	AUTO_FREE char *path = descriptor_path(descriptor);
	AUTO_ELF_IMAGE *image = NULL;
	uint64_t bias;

	if (descriptor < 0 || error_discard(elf_image_open(path, &image)) || !find_bias(image, before, &bias))
		return;
	const struct elf_segment *code = code_around(image, bias, mapping);
	struct mmap_record file = *before;

	if (!code)
		return;
	file.start = mapping->start;
	file.length = mapping->length;
	file.page_offset = mapping->start - bias - code->address + code->offset;
	file.protection = mapping->protection;
	*mapping = file;
}
