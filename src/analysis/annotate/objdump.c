#include "analysis/annotate/objdump.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/subprocess.h"
#include "symbols/jit/binaries.h"
#include "symbols/jit/object.h"

enum { LARGEST_FUNCTION = 16 << 20, TAB_WIDTH = 8 };

static struct error *explain_missing_code(struct binary *binary)
{
	AUTO_BUFFER cause = { 0 };

	switch (binary_kind(binary)) {
	case BINARY_KERNEL:
		return error_create(
			"no vmlinux of the recorded kernel was found; install the kernel's debug package, or pass -k VMLINUX");
	case BINARY_MODULE:
		return error_create(
			"the module's file was not found; install the recorded kernel's modules, or pass --symfs");
	case BINARY_KERNEL_SYMBOL:
		return error_create("the kernel made this code as it ran, and no file holds it");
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
	if (jit_dump_of(binary))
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

/* The file that objdump reads. Code that is in no ELF file on disk is written to one. */
struct code_file {
	char *path;
	bool is_temporary;
};

static void code_file_deinit(struct code_file *file)
{
	if (file->is_temporary)
		unlink(file->path);
	free(file->path);
}

static struct error *copy_image(const struct elf_image *image, int descriptor, const char *path)
{
	AUTO_FREE void *bytes = allocate(image->size);

	TRY(elf_image_read(image, 0, image->size, bytes));
	int code = descriptor_write_all(descriptor, bytes, image->size);

	return code ? error_system(code, "cannot write %s", path) : NULL;
}

static struct error *code_file_open(struct code_file *file, const struct code_range *range)
{
	struct jit_dump *dump = jit_dump_of(range->binary);
	const struct elf_image *image = dump ? NULL : binary_image(range->binary);
	const char *folder = getenv("TMPDIR");
	AUTO_CLOSE int descriptor = -1;
	struct jit_object object;

	if (image && !error_discard(elf_image_reopen(image, &descriptor))) {
		/* objdump would take a leading - or @ for an option. */
		file->path = format_string("%s%s", *image->path == '/' ? "" : "./", image->path);
		return NULL;
	}
	file->path = format_string("%s/brisk-code-XXXXXX", folder && *folder == '/' ? folder : "/tmp");
	descriptor = mkostemp(file->path, O_CLOEXEC);
	if (descriptor < 0)
		return error_append(error_system(errno, "cannot create %s", file->path), "; set TMPDIR");
	file->is_temporary = true;
	return image ? copy_image(image, descriptor, file->path) :
		       jit_object_write(dump, jit_dump_find(dump, range->offset), file->path, &object);
}

static bool is_in_object_file(const struct code_range *range)
{
	return range->section && binary_image(range->binary)->type == ET_REL;
}

static struct error *capture(const char *program, const struct code_range *range, const char *path,
			     const struct listing_options *options, struct buffer *out)
{
	AUTO_FREE char *start = format_string("--start-address=0x%" PRIx64, range->start);
	AUTO_FREE char *stop = format_string("--stop-address=0x%" PRIx64, range->end);
	AUTO_FREE char *place = range->section ? format_string("--section=%s", range->section->name) :
						 format_string("--adjust-vma=0x%" PRIx64,
							       range->start - JIT_OBJECT_CODE_OFFSET);
	const char *words[12] = { program, "-d", "-z", place, start, stop };
	size_t count = 6;

	if (is_in_object_file(range))
		words[count++] = "-r";
	if (!options->keeps_mangled_names)
		words[count++] = "-C";
	if (options->style) {
		words[count++] = "-M";
		words[count++] = options->style;
	}
	words[count] = path;
	out->size = 0;
	return subprocess_capture(words, out);
}

static struct error *capture_with_any(const struct code_range *range, const char *path,
				      const struct listing_options *options, struct buffer *out,
				      bool *is_lacking)
{
	bool is_native = instruction_set_is_native(range->set);
	AUTO_STRING_LIST triplets = { 0 };
	AUTO_STRING_LIST programs = { 0 };
	struct error *failure = NULL;

	string_list_split(&triplets, is_native ? "" : range->set->triplets, " ");
	VECTOR_FOR_EACH (triplet, &triplets)
		VECTOR_PUSH(&programs, format_string("%s-objdump", *triplet));
	string_list_split(&programs, "objdump llvm-objdump", " ");
	VECTOR_FOR_EACH (program, &programs) {
		struct error *error = capture(*program, range, path, options, out);

		if (!error) {
			error_discard(failure);
			return NULL;
		}
		if (error->system_code == ENOENT)
			error_discard(error);
		else
			failure = error_first(failure, error);
	}
	*is_lacking = !failure;
	if (is_native)
		return failure ?:
				 error_create(
					 "objdump is not installed; install binutils, or pass --objdump=PATH");
	return error_append(failure ?: error_create("objdump is not installed"),
			    "; for %s install binutils-multiarch, or pass --objdump=PATH", range->set->name);
}

static char *skip_spaces(char *text)
{
	return text + strspn(text, " \t");
}

static const char *copy_without_tabs(struct arena *arena, struct buffer *scratch, const char *text)
{
	scratch->size = 0;
	for (; *text; text++) {
		if (*text == '\t')
			buffer_add_repeated(scratch, ' ', TAB_WIDTH - scratch->size % TAB_WIDTH);
		else
			buffer_add_char(scratch, *text);
	}
	while (scratch->size && isspace((unsigned char)scratch->data[scratch->size - 1]))
		scratch->size--;
	return arena_copy_string(arena, buffer_string(scratch));
}

struct parser {
	struct objdump_output *out;
	struct buffer scratch;
	size_t sections_to_skip;
};

/* Sections of an object file may share their name and their addresses. objdump prints them all. */
static size_t count_earlier_namesakes(const struct code_range *range)
{
	size_t count = 0;

	if (!is_in_object_file(range))
		return 0;
	for (const struct elf_section *other = binary_image(range->binary)->sections; other < range->section;
	     other++)
		count += other->size > range->start && text_equal(other->name, range->section->name);
	return count;
}

/* The rest of a long instruction's bytes, or its relocation. */
static void parse_continuation(struct parser *parser, char *field, char *rest)
{
	struct objdump_line *last = &VECTOR_LAST(&parser->out->lines);

	if (text_starts_with(field, "R_")) {
		last->relocation = copy_without_tabs(&parser->out->arena, &parser->scratch, rest);
	} else {
		AUTO_FREE char *bytes = format_string("%s %s", last->bytes, field);

		last->bytes = copy_without_tabs(&parser->out->arena, &parser->scratch, bytes);
	}
}

/* Takes "ADDRESS: BYTES<tab>TEXT", and passes over other lines. False once the section is over. */
static bool parse_line(struct parser *parser, char *line)
{
	struct objdump_output *out = parser->out;
	char *colon;
	uint64_t address = strtoull(line, &colon, 16);

	if (colon == line || colon[0] != ':' || !isblank((unsigned char)colon[1]))
		return true;
	char *field = skip_spaces(colon + 1), *tab = strchrnul(field, '\t'), *rest = skip_spaces(tab);

	*tab = '\0';
	if (!*rest || text_starts_with(field, "R_")) {
		if (out->lines.count)
			parse_continuation(parser, field, rest);
		return true;
	}
	if (out->lines.count && address <= VECTOR_LAST(&out->lines).address) {
		if (!parser->sections_to_skip--)
			return false;
		out->lines.count = 0;
	}
	VECTOR_PUSH(&out->lines,
		    (struct objdump_line){ address, copy_without_tabs(&out->arena, &parser->scratch, field),
					   copy_without_tabs(&out->arena, &parser->scratch, rest) });
	return true;
}

struct error *objdump_run(const struct code_range *range, const struct listing_options *options,
			  struct objdump_output *out)
{
	CLEANUP(code_file_deinit) struct code_file file = { 0 };
	struct parser parser = { out, .sections_to_skip = count_earlier_namesakes(range) };
	AUTO_BUFFER text = { 0 };

	TRY(code_file_open(&file, range));
	if (options->objdump) {
		struct error *error = capture(options->objdump, range, file.path, options, &text);

		out->lacks_objdump = error && error->system_code;
		TRY(error_append(error, "; --objdump must name an objdump for %s, or a script that runs one",
				 range->set->name));
	} else {
		TRY(capture_with_any(range, file.path, options, &text, &out->lacks_objdump));
	}
	char *rest = (char *)buffer_string(&text);

	while (rest && parse_line(&parser, strsep(&rest, "\n")))
		;
	buffer_deinit(&parser.scratch);
	return NULL;
}

void objdump_output_deinit(struct objdump_output *output)
{
	VECTOR_DEINIT(&output->lines);
	arena_deinit(&output->arena);
}
