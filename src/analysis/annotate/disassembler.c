#include "analysis/annotate/disassembler.h"

#include "analysis/annotate/listing.h"
#include "analysis/annotate/objdump.h"
#include "replay/frame_code.h"

/* A function, or one instruction outside any. It has no lines if its code is not at hand. */
struct stretch {
	struct binary *binary;
	uint64_t start, end; /* offsets */
	uint64_t address; /* of the start, as the lines have it */
	struct objdump_output output;
};

struct disassembler {
	pthread_mutex_t lock;
	struct notes *notes;
	struct hash_table by_place;
	VECTOR(struct stretch *) stretches;
	bool lacks_objdump;
};

struct disassembler *disassembler_create(struct notes *notes)
{
	struct disassembler *disassembler = NEW(struct disassembler);

	pthread_mutex_init(&disassembler->lock, NULL);
	disassembler->notes = notes;
	return disassembler;
}

void disassembler_destroy(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	VECTOR_FOR_EACH (stretch, &disassembler->stretches)
		objdump_output_deinit(&(*stretch)->output);
	VECTOR_DEINIT(&disassembler->stretches);
	hash_table_deinit_freeing(&disassembler->by_place);
	pthread_mutex_destroy(&disassembler->lock);
	free(disassembler);
}

static bool is_same_stretch(const void *value, const void *wanted)
{
	const struct stretch *a = value, *b = wanted;

	return a->binary == b->binary && a->start == b->start && a->end == b->end;
}

static struct error *disassemble(struct stretch *stretch)
{
	struct code_range range;

	TRY(code_range_of(stretch->binary, &(struct symbol){ .start = stretch->start, .end = stretch->end },
			  &range));
	stretch->address = range.start;
	return objdump_run(&range, 1, &(struct listing_options){ 0 }, &stretch->output);
}

static const struct stretch *get_stretch(struct disassembler *disassembler, struct stretch wanted)
{
	uint64_t key = hash_pointer(wanted.start, wanted.binary);
	struct stretch *stretch = hash_table_find(&disassembler->by_place, key, is_same_stretch, &wanted);

	if (stretch)
		return stretch;
	stretch = copy_bytes(&wanted, sizeof(wanted));
	hash_table_add(&disassembler->by_place, key, stretch);
	VECTOR_PUSH(&disassembler->stretches, stretch);
	if (!disassembler->lacks_objdump)
		notes_add_error(disassembler->notes,
				error_prefix(disassemble(stretch), "code in %s is not disassembled",
					     binary_name(wanted.binary)));
	disassembler->lacks_objdump |= stretch->output.lacks_objdump;
	return stretch;
}

static int compare_with_line(const void *address, const void *line)
{
	return COMPARE(*(const uint64_t *)address, ((const struct objdump_line *)line)->address);
}

static const char *find_text(struct disassembler *disassembler, const struct frame *frame, uint64_t start,
			     uint64_t end)
{
	pthread_mutex_lock(&disassembler->lock);
	const struct stretch *stretch =
		get_stretch(disassembler, (struct stretch){ frame->binary, start, end });

	pthread_mutex_unlock(&disassembler->lock);
	if (!stretch->output.lines.count)
		return NULL;
	uint64_t address = stretch->address + (frame->offset - start);
	const struct objdump_line *line =
		bsearch(&address, stretch->output.lines.items, stretch->output.lines.count, sizeof(*line),
			compare_with_line);

	return line ? line->text : NULL;
}

const char *disassembler_text(struct disassembler *disassembler, const struct frame *frame)
{
	uint8_t bytes[INSTRUCTION_MOST_BYTES];
	const char *text = frame->symbol ?
				   find_text(disassembler, frame, frame->symbol->start, frame->symbol->end) :
				   NULL;
	size_t size = text ? 0 : code_instruction(frame, bytes);

	/* Also for a place that a pass from the function's start steps over, such as one after a lock prefix. */
	return size ? find_text(disassembler, frame, frame->offset, frame->offset + size) : text;
}
