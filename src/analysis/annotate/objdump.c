#include "analysis/annotate/objdump.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "base/subprocess.h"
#include "symbols/elf/symbols.h"
#include "symbols/jit/object.h"

enum { TAB_WIDTH = 8 };

static bool is_in_object_file(const struct code_range *range)
{
	return range->section && binary_image(range->binary)->type == ET_REL;
}

static struct error *capture(const char *program, const struct code_range *range,
			     const struct code_file *file, const struct listing_options *options,
			     struct buffer *out)
{
	AUTO_FREE char *start = format_string("--start-address=0x%" PRIx64, range->start);
	AUTO_FREE char *stop = format_string("--stop-address=0x%" PRIx64, range->end);
	uint64_t shift = range->kernel_copy ? 0 : range->start - JIT_OBJECT_CODE_OFFSET;
	AUTO_FREE char *place = range->section ? format_string("--section=%s", range->section->name) :
						 format_string("--adjust-vma=0x%" PRIx64, shift);
	const char *words[13] = { program, "-d", place, start, stop };
	size_t count = 5;

	/* Newer GNU ones open the debug files that a binary names, and would wait for ever on a FIFO. */
	if (!options->objdump && !text_starts_with(program, "llvm-"))
		words[count++] = "--dwarf=no-follow-links";
	if (!file->is_sparse)
		words[count++] = "-z";
	if (is_in_object_file(range))
		words[count++] = "-r";
	if (!options->keeps_mangled_names)
		words[count++] = "-C";
	if (options->style) {
		words[count++] = "-M";
		words[count++] = options->style;
	}
	words[count] = file->path;
	out->size = 0;
	return subprocess_capture(words, file->is_temporary ? file->descriptor : SUBPROCESS_DISCARD, out);
}

static struct error *capture_with_any(const struct code_range *range, const struct code_file *file,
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
		struct error *error = capture(*program, range, file, options, out);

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

/* The binary's own table will not do: it is by offset, and so has no variables in .bss. */
static void read_debug_symbols(const struct code_range *range, struct symbol_table *table)
{
	if (!code_range_is_stripped(range) || !range->section || !binary_debug_image(range->binary))
		return;
	elf_symbols_add(binary_debug_image(range->binary), SHT_SYMTAB, table);
	symbol_table_finish(table, false);
}

struct error *objdump_run(const struct code_range *ranges, size_t count,
			  const struct listing_options *options, struct objdump_output *out)
{
	CLEANUP(code_file_deinit) struct code_file file = { 0 };
	struct code_range whole = *ranges, *range = &whole;
	struct parser parser = { out, .sections_to_skip = count_earlier_namesakes(range) };
	AUTO_BUFFER text = { 0 };

	for (size_t i = 1; i < count; i++)
		whole.end = MAXIMUM(whole.end, ranges[i].end);
	TRY(code_file_open(&file, ranges, count));
	if (options->objdump) {
		struct error *error = capture(options->objdump, range, &file, options, &text);

		out->lacks_objdump = error && error->system_code;
		TRY(error_append(error, "; --objdump must name an objdump for %s, or a script that runs one",
				 range->set->name));
	} else {
		TRY(capture_with_any(range, &file, options, &text, &out->lacks_objdump));
	}
	char *rest = (char *)buffer_string(&text);

	while (rest && parse_line(&parser, strsep(&rest, "\n")))
		;
	buffer_deinit(&parser.scratch);
	read_debug_symbols(range, &out->debug_symbols);
	return NULL;
}

void objdump_output_deinit(struct objdump_output *output)
{
	VECTOR_DEINIT(&output->lines);
	symbol_table_deinit(&output->debug_symbols);
	arena_deinit(&output->arena);
}
