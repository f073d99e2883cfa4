#include "analysis/annotate/code_file.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "symbols/jit/binaries.h"
#include "symbols/jit/object.h"
#include "symbols/kernel/copied_code.h"

enum {
	LARGEST_FUNCTION = 16 << 20,
	MOST_UNWANTED_BYTES = 16 << 10, /* that objdump may disassemble in vain */
	LARGEST_KEPT_DATA = 256 << 10,
	COMPRESSION_HEADER_BYTES = sizeof(Elf64_Chdr),
	BLOCK_BYTES = 256 << 10,
};

#define COPY_NAME "a copy of the code in $TMPDIR"

static struct error *explain_missing_code(struct binary *binary)
{
	AUTO_BUFFER cause = { 0 };

	switch (binary_kind(binary)) {
	case BINARY_KERNEL:
		return error_create(
			"no vmlinux of the recorded kernel was found; install the kernel's debug package, pass -k VMLINUX, or record with --kcore");
	case BINARY_MODULE:
		return error_create(
			"the module's file was not found; install the recorded kernel's modules, or pass --symfs");
	case BINARY_KERNEL_SYMBOL:
		return error_create("the kernel made this code as it ran, and no file holds it");
	case BINARY_INTERPRETED:
		return error_create(
			"it is interpreted, and has no machine code; see its lines with `brisk report -s srcline`");
	case BINARY_JIT_MAP:
		return error_create(
			"a JIT's map holds no code; have the runtime write a jitdump, or give its object files to `brisk jit-annotate`");
	default:
		binary_explain_problem(binary, &cause);
		return error_create(
			"%s",
			cause.size ?
				buffer_string(&cause) :
				"its file was not found; pass --symfs, or bring it with `brisk archive`");
	}
}

static struct error *find_in_dump(const struct jit_dump *dump, struct code_range *range)
{
	const struct jit_code *code = jit_dump_find(dump, range->offset);

	if (!code)
		return error_create("%s has no code for it", dump->path);
	if (dump->swap)
		return error_create(
			"%s is in the other byte order; annotate it on a machine like the recorded one",
			dump->path);
	range->set = instruction_set_of((uint16_t)dump->machine);
	range->start = code->address;
	return NULL;
}

static struct error *find_in_image(const struct elf_image *image, struct code_range *range)
{
	uint64_t address;

	if (!binary_offset_to_address(range->binary, range->offset, &address))
		return error_create("its address in %s is not known", image->path);
	range->set = instruction_set_of(image->machine);
	for (size_t i = 0; i < image->section_count; i++) {
		const struct elf_section *section = &image->sections[i];

		if (section->has_address && section->type != SHT_NOBITS && (section->flags & SHF_EXECINSTR) &&
		    address - section->address < section->size) {
			range->section = section;
			range->start = image->type == ET_REL ? address - section->address : address;
			return NULL;
		}
	}
	return error_create(
		"%s has no code there; if it holds only debug data, put the binary itself in place",
		image->path);
}

struct error *code_range_of(struct binary *binary, const struct symbol *symbol, struct code_range *out)
{
	uint64_t size = symbol->end - symbol->start;

	*out = (struct code_range){ .binary = binary, .offset = symbol->start };
	out->kernel_copy = binary_copied_code(binary, symbol->start, &out->start);
	if (out->kernel_copy)
		out->set = instruction_set_of(out->kernel_copy->machine);
	else if (jit_dump_of(binary))
		TRY(find_in_dump(jit_dump_of(binary), out));
	else if (binary_image(binary))
		TRY(find_in_image(binary_image(binary), out));
	else
		return explain_missing_code(binary);
	if (size > LARGEST_FUNCTION || __builtin_add_overflow(out->start, MAXIMUM(size, 1), &out->end))
		return error_create("it has %" PRIu64 " bytes, and the most that is shown is %d MB", size,
				    LARGEST_FUNCTION >> 20);
	return NULL;
}

struct copier {
	const struct elf_image *image;
	int descriptor;
	uint8_t *block;
};

static struct error *copy_part(const struct copier *copier, uint64_t start, uint64_t end)
{
	end = MINIMUM(end, copier->image->size);
	for (size_t size; start < end; start += size) {
		size = (size_t)MINIMUM(end - start, (uint64_t)BLOCK_BYTES);
		TRY(elf_image_read(copier->image, start, size, copier->block));
		int code = lseek(copier->descriptor, (off_t)start, SEEK_SET) < 0 ?
				   errno :
				   descriptor_write_all(copier->descriptor, copier->block, size);

		if (code)
			return error_system(code, "cannot write " COPY_NAME);
	}
	return NULL;
}

/* Symbols, relocations and stubs name the operands. The contents of large sections play no part. */
static struct error *copy_sparsely(const struct copier *copier, const struct code_range *ranges, size_t count)
{
	const struct elf_image *image = copier->image;
	const struct elf_section *code = ranges->section;
	uint64_t position = 0, code_start = image->type == ET_REL ? 0 : code->address;

	for (const struct elf_section *section = image->sections;
	     section < image->sections + image->section_count; section++) {
		bool is_bulk = section->type == SHT_PROGBITS && section->size > LARGEST_KEPT_DATA &&
			       !strstr(section->name, "plt");

		if ((!is_bulk && section != code) || section->offset < position ||
		    section->offset > image->size || section->size > image->size - section->offset)
			continue;
		TRY(copy_part(copier, position,
			      section->offset +
				      (section->flags & SHF_COMPRESSED ? COMPRESSION_HEADER_BYTES : 0)));
		position = section->offset + section->size;
	}
	TRY(copy_part(copier, position, image->size));
	for (size_t i = 0; i < count; i++)
		TRY(copy_part(copier, code->offset + ranges[i].start - code_start,
			      code->offset + ranges[i].end - code_start));
	return ftruncate(copier->descriptor, (off_t)image->size) ?
		       error_system(errno, "cannot write " COPY_NAME) :
		       NULL;
}

static bool are_scattered(const struct code_range *ranges, size_t count)
{
	uint64_t unwanted = 0;

	for (size_t i = 1; i < count; i++)
		unwanted += ranges[i].start - MINIMUM(ranges[i].start, ranges[i - 1].end);
	return unwanted > MOST_UNWANTED_BYTES && !strstr(ranges->section->name, "plt");
}

struct error *code_file_open(struct code_file *file, const struct code_range *ranges, size_t count)
{
	struct jit_dump *dump = jit_dump_of(ranges->binary);
	const struct elf_image *image = dump ? NULL : ranges->kernel_copy ?: binary_image(ranges->binary);
	AUTO_CLOSE int descriptor = -1;
	struct jit_object object;

	file->is_sparse = are_scattered(ranges, count);
	if (image && !file->is_sparse && !error_discard(elf_image_reopen(image, &descriptor))) {
		/* objdump would take a leading - or @ for an option. */
		file->path = format_string("%s%s", *image->path == '/' ? "" : "./", image->path);
		return NULL;
	}
	TRY(file_open_temporary(&file->descriptor));
	file->is_temporary = true;
	file->path = copy_string("/dev/stdin");
	if (!image)
		return jit_object_write(dump, jit_dump_find(dump, ranges->offset), file->descriptor,
					COPY_NAME, &object);
	AUTO_FREE uint8_t *block = allocate(BLOCK_BYTES);
	struct copier copier = { image, file->descriptor, block };

	return file->is_sparse ? copy_sparsely(&copier, ranges, count) : copy_part(&copier, 0, image->size);
}

void code_file_deinit(struct code_file *file)
{
	if (file->is_temporary)
		close(file->descriptor);
	free(file->path);
}
