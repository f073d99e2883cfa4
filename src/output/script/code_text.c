#include "output/script/code_text.h"

#include <inttypes.h>

#include "replay/frame_code.h"
#include "replay/resolver.h"

enum { LONGEST_BLOCK = 16384, BYTES_COLUMN = 30 };

struct path {
	const struct item *item;
	bool shows_lengths;
	struct buffer *out;
	struct disassembler *disassembler; /* or NULL for bytes */
	const struct symbol *symbol; /* of the last line */
	unsigned instructions; /* since the last branch with cycles */
	unsigned cycles;
};

void code_text_print_instruction(const struct script_style *style, const struct item *item,
				 struct buffer *out)
{
	uint8_t bytes[INSTRUCTION_MOST_BYTES];
	uint64_t fields = style_of(style, item)->fields;
	const struct frame *frame =
		resolver_frame(item->resolver, item->thread, item->sample.ip, item->sample.cpu_mode);
	size_t size = code_instruction(frame, bytes);
	const char *text = fields & FIELD(DISASSEMBLY) ? disassembler_text(style->disassembler, frame) : NULL;

	if (fields & FIELD(INSTRUCTION_LENGTH)) {
		buffer_add_string(out, " ilen: ");
		buffer_add_unsigned(out, size, 0);
	}
	for (size_t i = 0; fields & FIELD(INSTRUCTION) && i < size; i++) {
		buffer_add_string(out, i ? " " : " insn: ");
		buffer_add_hex_zero_padded(out, bytes[i], 2);
	}
	if (text)
		buffer_printf(out, "\t\t%s", text);
}

static void add_label(struct path *path, const struct frame *frame)
{
	if (!frame->symbol || frame->symbol == path->symbol)
		return;
	path->symbol = frame->symbol;
	buffer_printf(path->out, "\t%s", frame->name);
	if (frame->offset != frame->symbol->start)
		buffer_printf(path->out, "+%" PRIu64, frame->offset - frame->symbol->start);
	buffer_add_string(path->out, ":\n");
}

static void add_outcome(struct path *path, const struct branch_entry *branch)
{
	unsigned cycles = branch_cycles(branch);

	buffer_printf(path->out, "\t#%s%s%s%s", branch->flags & BRANCH_PREDICTED ? " PRED" : "",
		      branch->flags & BRANCH_MISPREDICTED ? " MISPRED" : "",
		      branch->flags & BRANCH_IN_TRANSACTION ? " INTX" : "",
		      branch->flags & BRANCH_ABORT ? " ABORT" : "");
	if (cycles)
		buffer_printf(path->out, " %u cycles [%u]", cycles, path->cycles += cycles);
	if (cycles && path->instructions)
		buffer_printf(path->out, " %.2f IPC", (double)path->instructions / cycles);
}

/* Returns the instruction's size, or 0 if it cannot be read. `branch` is NULL unless it was taken. */
static size_t add_instruction(struct path *path, uint64_t address, const struct branch_entry *branch)
{
	const struct frame *frame =
		resolver_frame_in_any_mode(path->item->resolver, path->item->thread, address);
	uint8_t bytes[INSTRUCTION_MOST_BYTES];
	size_t size = code_instruction(frame, bytes);
	struct buffer *out = path->out;

	if (!size)
		return 0;
	add_label(path, frame);
	buffer_printf(out, "\t%016" PRIx64 "\t", address);
	size_t column_end = out->size + BYTES_COLUMN;
	const char *text = path->disassembler ? disassembler_text(path->disassembler, frame) : NULL;

	buffer_add_string(out, text ?: "insn: ");
	for (size_t i = 0; !text && i < size; i++)
		buffer_printf(out, "%02x ", bytes[i]);
	if (branch && out->size < column_end)
		buffer_add_repeated(out, ' ', column_end - out->size);
	if (path->shows_lengths)
		buffer_printf(out, "\tilen: %zu", size);
	if (branch)
		add_outcome(path, branch);
	buffer_add_char(out, '\n');
	return size;
}

/* Prints the straight run of code from `start` to `last`, which ends in the branch if one is given. */
static void add_block(struct path *path, uint64_t start, uint64_t last, const struct branch_entry *branch)
{
	const struct thread_view *thread = path->item->thread;
	struct resolver *resolver = path->item->resolver;
	size_t size = 1;

	/* An interrupt or a change of privilege lay between two such addresses. */
	if (last - start >= LONGEST_BLOCK ||
	    resolver_frame_in_any_mode(resolver, thread, start)->mapping !=
		    resolver_frame_in_any_mode(resolver, thread, last)->mapping)
		return;
	path->instructions = 0;
	for (uint64_t address = start; size && address - start <= last - start; address += size) {
		path->instructions++;
		size = add_instruction(path, address, address == last ? branch : NULL);
	}
}

void code_text_print_path(const struct script_style *style, const struct item *item, struct buffer *out)
{
	uint64_t fields = style_of(style, item)->fields;
	struct path path = { item, fields & FIELD(PATH_LENGTHS), out,
			     fields & FIELD(PATH_DISASSEMBLY) ? style->disassembler : NULL };
	const struct branch_entry *branches = item->sample.branches;
	uint64_t most_blocks = style->options->most_blocks ? style->options->most_blocks : UINT64_MAX;

	if (!item->sample.branch_count)
		return;
	size_t oldest = (size_t)MINIMUM((uint64_t)item->sample.branch_count - 1, most_blocks);

	buffer_add_char(out, '\n');
	add_instruction(&path, branches[oldest].from, &branches[oldest]);
	for (size_t i = oldest; i--;)
		add_block(&path, branches[i + 1].to, branches[i].from, &branches[i]);
	/* A sample on the newest branch itself has no code after that. */
	if (branches[0].from != item->sample.ip && !(branches[0].flags & BRANCH_ABORT))
		add_block(&path, branches[0].to, item->sample.ip, NULL);
}
