#include "analysis/annotate/listing_builder.h"

#include <inttypes.h>

#include "symbols/demangle.h"
#include "symbols/jit/binaries.h"
#include "symbols/kernel/copied_code.h"
#include "symbols/source.h"

struct builder {
	struct listing *listing;
	const struct code_range *range;
	const struct listing_options *options;
	const struct symbol_table *debug_symbols;
	bool is_stripped;
	struct buffer text;
};

uint32_t listing_find(const struct listing *listing, uint64_t address)
{
	size_t low = 0, high = listing->instructions.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (listing->instructions.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (uint32_t)(low - 1) : NO_INSTRUCTION;
}

/* Addresses are reused, so the code that was loaded nearest in time is the likeliest. */
static bool find_in_dump(const struct jit_dump *dump, uint64_t from, uint64_t address, uint64_t *offset)
{
	uint64_t nearest = UINT64_MAX;

	VECTOR_FOR_EACH (code, &dump->codes) {
		uint64_t distance = MAXIMUM(code->offset, from) - MINIMUM(code->offset, from);

		if (address - code->address < code->size && distance < nearest) {
			nearest = distance;
			*offset = code->offset + address - code->address;
		}
	}
	return nearest != UINT64_MAX;
}

static bool is_inside(const struct code_range *range, uint64_t address)
{
	return address >= range->start && address < range->end;
}

static const struct symbol *find_symbol(const struct code_range *range, uint64_t address, uint64_t *distance)
{
	uint64_t offset = range->offset + address - range->start;
	const struct jit_dump *dump = jit_dump_of(range->binary);

	if (range->kernel_copy)
		return copied_code_find_symbol(range->binary, address, distance);
	if (dump && !is_inside(range, address) && !find_in_dump(dump, range->offset, address, &offset))
		return NULL;
	if (!dump && binary_image(range->binary)->type != ET_REL &&
	    !binary_address_to_offset(range->binary, address, &offset))
		return NULL;
	const struct symbol *symbol = binary_find_symbol(range->binary, offset);

	*distance = symbol ? offset - symbol->start : 0;
	return symbol;
}

/* The text with another in place of the address. */
static const char *replace_address(struct builder *builder, const char *text,
				   const struct named_address *named, const char *other, bool keeps_rest)
{
	builder->text.size = 0;
	buffer_add(&builder->text, text, named->start);
	buffer_add_string(&builder->text, other);
	buffer_add_string(&builder->text, keeps_rest ? text + named->end : "");
	return arena_copy_string(&builder->listing->arena, buffer_string(&builder->text));
}

static void relabel(struct builder *builder, struct instruction *instruction,
		    const struct named_address *named, const char *name, uint64_t distance)
{
	AUTO_BUFFER label = { 0 };

	buffer_add_hex(&label, named->address, 0);
	if (name)
		buffer_printf(&label, distance ? " <%s+0x%" PRIx64 ">" : " <%s>", name, distance);
	instruction->text = replace_address(builder, instruction->text, named, buffer_string(&label), true);
}

static void follow_branch(struct builder *builder, struct instruction *instruction,
			  const struct named_address *named)
{
	struct listing *listing = builder->listing;
	uint32_t index = is_inside(builder->range, named->address) ? listing_find(listing, named->address) :
								     NO_INSTRUCTION;
	uint64_t distance = 0;
	const struct symbol *symbol = find_symbol(builder->range, named->address, &distance);
	AUTO_BUFFER brief = { 0 };

	if (instruction->kind == INSTRUCTION_JUMP && index != NO_INSTRUCTION) {
		instruction->target = index;
		listing->instructions.items[index].jumps_here++;
		buffer_add_hex(&brief, named->address - builder->range->start, 0);
	} else if (symbol) {
		instruction->callee = symbol;
		buffer_printf(&brief, distance ? "%s+0x%" PRIx64 : "%s", symbol_name(listing->binary, symbol),
			      distance);
	} else if (builder->range->section && named->label_length) {
		buffer_add(&brief, instruction->text + named->label, named->label_length);
	} else {
		buffer_printf(&brief, "0x%" PRIx64, named->address);
	}
	instruction->brief = replace_address(builder, instruction->text, named, buffer_string(&brief), false);
	if (builder->is_stripped && (symbol || !builder->range->section))
		relabel(builder, instruction, named, symbol ? symbol_name(listing->binary, symbol) : NULL,
			distance);
}

/* "mov %rsi,0x2e5e(%rip)  # 4018 <sink>" becomes "mov %rsi,sink". */
static void name_operand(struct builder *builder, struct instruction *instruction,
			 const struct named_address *named)
{
	const char *text = instruction->text, *base = strstr(text, "(%rip)"), *start = base;

	if (!base || base > text + named->start || !named->label_length)
		return;
	while (start > text && !strchr(" ,*:", start[-1]))
		start--;
	const char *rest = base + strlen("(%rip)");

	builder->text.size = 0;
	buffer_add(&builder->text, text, (size_t)(start - text));
	buffer_add(&builder->text, text + named->label, named->label_length);
	buffer_add(&builder->text, rest, strcspn(rest, " "));
	instruction->brief = arena_copy_string(&builder->listing->arena, buffer_string(&builder->text));
}

static void follow_reference(struct builder *builder, struct instruction *instruction,
			     struct named_address *named)
{
	const struct symbol *symbol = symbol_table_find(builder->debug_symbols, named->address);
	AUTO_FREE char *demangled =
		symbol && !builder->options->keeps_mangled_names ? demangle(symbol->raw_name) : NULL;

	if (symbol)
		relabel(builder, instruction, named, demangled ?: symbol->raw_name,
			named->address - symbol->start);
	else if (!builder->range->section)
		relabel(builder, instruction, named, NULL, 0);
	instruction->brief = instruction->text;
	if (instruction_find_address(instruction->text, named))
		name_operand(builder, instruction, named);
}

/* In an object file the operand is still zero, and the address that objdump prints means nothing. */
static void name_relocation(struct builder *builder, struct instruction *instruction, const char *relocation)
{
	struct named_address named;
	bool has_address = instruction_find_address(instruction->text, &named) && named.label_length;
	bool is_branch = has_address && !named.is_comment && instruction->kind != INSTRUCTION_PLAIN;
	/* On x86 the addend makes up for the length of the operand. */
	size_t length = strlen(relocation) - (text_ends_with(relocation, "-0x4") ? strlen("-0x4") : 0);
	AUTO_FREE char *name =
		format_string("%s%.*s", has_address ? "" : "        # ", (int)length, relocation);

	if (!has_address)
		named.start = strlen(instruction->text);
	instruction->text = instruction->brief =
		replace_address(builder, instruction->text, &named, name, false);
	if (is_branch)
		instruction->callee = binary_find_symbol_named(builder->listing->binary, name, NULL);
}

static void read_operands(struct builder *builder, struct instruction *instruction, const char *relocation)
{
	struct named_address named;

	instruction->kind = instruction_set_classify(builder->range->set, instruction->text);
	bool is_branch = instruction->kind == INSTRUCTION_JUMP || instruction->kind == INSTRUCTION_CALL;

	if (relocation) {
		name_relocation(builder, instruction, relocation);
	} else if (!instruction_find_address(instruction->text, &named)) {
		return;
	} else if (is_branch && (!named.is_comment || builder->range->set->machine == EM_RISCV)) {
		/* RISC-V branches far with two instructions. Elsewhere a comment names a pointer to the target. */
		follow_branch(builder, instruction, &named);
	} else if (named.is_comment) {
		follow_reference(builder, instruction, &named);
	}
}

struct shown_file {
	const char *compiled, *path;
	uint32_t furthest; /* the highest line so far */
};

struct source_mixer {
	struct builder *builder;
	VECTOR(struct shown_file) files;
	const char *function, *path;
	uint32_t line;
};

static struct shown_file *get_file(struct source_mixer *mixer, const char *compiled)
{
	VECTOR_FOR_EACH (file, &mixer->files)
		if (file->compiled == compiled || text_equal(file->compiled, compiled))
			return file;
	AUTO_FREE char *path = source_paths_apply(&mixer->builder->options->paths, compiled);

	VECTOR_PUSH(
		&mixer->files,
		(struct shown_file){ compiled, arena_copy_string(&mixer->builder->listing->arena, path) });
	return &VECTOR_LAST(&mixer->files);
}

static void add_source_rows(struct listing *listing, struct shown_file *file, uint32_t index, uint32_t last)
{
	if (!binary_source_text(listing->binary, file->path, last)) {
		listing->missing_file = listing->missing_file ?: file->path;
		return;
	}
	for (uint32_t line = last - source_lead_in(listing->binary, file->path, last, file->furthest);
	     line <= last; line++)
		VECTOR_PUSH(&listing->rows,
			    (struct listing_row){ ROW_SOURCE, index, line,
						  binary_source_text(listing->binary, file->path, line) });
	file->furthest = MAXIMUM(file->furthest, last);
}

static void mix_source(struct source_mixer *mixer, uint32_t index)
{
	struct listing *listing = mixer->builder->listing;
	struct instruction *instruction = &listing->instructions.items[index];
	uint64_t offset = listing->symbol->start + listing_distance(listing, instruction);
	struct source_frame frames[SOURCE_MOST_FRAMES];

	if (!binary_find_source(listing->binary, offset, frames) || !frames->file || !frames->line)
		return;
	struct shown_file *file = get_file(mixer, frames->file);
	const char *function = frames->function ?: symbol_name(listing->binary, listing->symbol);

	instruction->file = file->path;
	instruction->line = frames->line;
	instruction->inlined_function = frames->function;
	if (!mixer->function || !text_equal(function, mixer->function))
		VECTOR_PUSH(&listing->rows, (struct listing_row){ ROW_FUNCTION, index, 0, function });
	if (file->path != mixer->path || frames->line != mixer->line)
		add_source_rows(listing, file, index, frames->line);
	mixer->function = function;
	mixer->path = file->path;
	mixer->line = frames->line;
}

void listing_build(struct listing *listing, const struct code_range *range,
		   const struct symbol_table *debug_symbols, const struct objdump_line *lines, size_t count,
		   const struct listing_options *options)
{
	struct builder builder = { listing, range, options, debug_symbols, code_range_is_stripped(range) };
	struct source_mixer mixer = { &builder };

	listing->section = range->section ? range->section->name : ".text";
	VECTOR_RESERVE(&listing->instructions, count);
	for (size_t i = 0; i < count; i++) {
		const char *text = arena_copy_string(&listing->arena, lines[i].text);

		VECTOR_PUSH(&listing->instructions,
			    (struct instruction){
				    .address = lines[i].address,
				    .bytes = arena_copy_string(&listing->arena, lines[i].bytes),
				    .text = text,
				    .brief = text,
				    .target = NO_INSTRUCTION,
				    .counts = ARENA_NEW_ARRAY(&listing->arena, struct tally,
							      listing->event_count),
			    });
	}
	for (uint32_t i = 0; i < count; i++) {
		read_operands(&builder, &listing->instructions.items[i], lines[i].relocation);
		if (!options->skips_source)
			mix_source(&mixer, i);
		VECTOR_PUSH(&listing->rows, (struct listing_row){ ROW_INSTRUCTION, i });
	}
	VECTOR_DEINIT(&mixer.files);
	buffer_deinit(&builder.text);
}
