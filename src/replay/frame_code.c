#include "replay/frame_code.h"

#include "symbols/elf/image.h"
#include "symbols/kernel/copied_code.h"
#include "symbols/source.h"
#include "symbols/x86_length.h"

const struct build_id *code_build_id(const struct frame *frame)
{
	const struct build_id *recorded = binary_build_id(frame->binary);
	const struct elf_image *image = recorded->size ? NULL : binary_image(frame->binary);

	return image ? &image->build_id : recorded;
}

size_t code_read(const struct frame *frame, size_t most, uint8_t *out)
{
	size_t size =
		frame->binary && frame->mapping ? MINIMUM(most, frame->mapping->end - frame->address) : 0;

	while (size && !binary_read(frame->binary, frame->offset, size, out))
		size = size > INSTRUCTION_MOST_BYTES ? size / 2 : size - 1;
	return size;
}

static size_t instruction_size(const struct elf_image *image, const uint8_t *bytes, size_t size)
{
	static const uint8_t s390_sizes[] = { 2, 4, 4, 6 };

	switch (image->machine) {
	case EM_X86_64:
	case EM_386:
		return x86_instruction_length(bytes, size, image->machine == EM_X86_64);
	case EM_AARCH64:
	case EM_PPC:
	case EM_PPC64:
		return 4;
	case EM_RISCV:
		return (bytes[0] & 3) == 3 ? 4 : 2;
	case EM_S390:
		return s390_sizes[bytes[0] >> 6];
	default:
		return 0;
	}
}

size_t code_instruction(const struct frame *frame, uint8_t bytes[INSTRUCTION_MOST_BYTES])
{
	size_t available = code_read(frame, INSTRUCTION_MOST_BYTES, bytes);
	uint64_t address;
	const struct elf_image *image = available ?
						binary_copied_code(frame->binary, frame->offset, &address) ?:
						binary_image(frame->binary) :
						NULL;
	size_t size = image ? instruction_size(image, bytes, available) : 0;

	return size <= available ? size : 0;
}

const char *code_source_line(const struct frame *frame, unsigned *line)
{
	struct source_frame sources[SOURCE_MOST_FRAMES];
	size_t count = frame->binary ? binary_find_source(frame->binary, frame->source_offset, sources) : 0;
	struct source_frame source =
		frame->inline_depth < count ? sources[frame->inline_depth] : (struct source_frame){ 0 };

	*line = source.line;
	return source.file;
}

bool code_source_text(const struct frame *frame, struct buffer *out)
{
	unsigned line;
	const char *file = code_source_line(frame, &line);
	const char *text = file ? binary_source_text(frame->binary, file, line) : NULL;

	if (text)
		buffer_printf(out, "%s\n", text);
	return text;
}
