#include "output/script/frame_text.h"

#include "output/script/source_text.h"

/* Events with different fields can share a frame, so its memo is a list. */
struct frame_text {
	struct frame_text *next;
	uint64_t form;
	uint32_t length;
	bool ends_stack;
	char text[];
};

/* A stack's memo, which spares visiting its frames. Whole texts would not fit the CPU's caches. */
struct stack_text {
	struct stack_text *next;
	uint64_t form;
	size_t count, length;
	struct span lines[];
};

#define FRAME_FIELDS \
	(FIELD(SYMBOL) | FIELD(SYMBOL_OFFSET) | FIELD(BINARY) | FIELD(BINARY_OFFSET) | FIELD(SOURCE_LINE))
#define IN_STACK (UINT64_C(1) << FIELD_COUNT)

void frame_print_symbol(const struct frame *frame, bool with_offset, struct buffer *out)
{
	buffer_add_string(out, frame->name ? frame->name : "[unknown]");
	if (!frame->symbol || !with_offset)
		return;
	buffer_add(out, "+0x", 3);
	buffer_add_hex(out, frame->offset - frame->symbol->start, 0);
}

void frame_print_binary(const struct script_style *style, const struct frame *frame, uint64_t fields,
			struct buffer *out)
{
	buffer_add_char(out, '(');
	buffer_add_string(out, !frame->binary		    ? "[unknown]" :
			       style->options->kernel_paths ? binary_file_name(frame->binary) :
							      binary_name(frame->binary));
	if (frame->binary && fields & FIELD(BINARY_OFFSET) && frame->cpu_mode != PERF_RECORD_MISC_KERNEL) {
		buffer_add(out, "+0x", 3);
		buffer_add_hex(out, frame->offset, 0);
	}
	buffer_add_char(out, ')');
}

/* In a stack perf gives the offset in the binary, except in the kernel and its modules. */
static uint64_t shown_address(const struct frame *frame, uint64_t form)
{
	return form & IN_STACK && frame->cpu_mode != PERF_RECORD_MISC_KERNEL ? frame->offset : frame->address;
}

static void format_frame(const struct script_style *style, const struct frame *frame, uint64_t form,
			 struct buffer *out)
{
	buffer_add_char(out, form & IN_STACK ? '\t' : ' ');
	buffer_add_hex(out, shown_address(frame, form), 16);
	if (form & FIELD(SYMBOL)) {
		buffer_add_char(out, ' ');
		frame_print_symbol(frame, form & FIELD(SYMBOL_OFFSET), out);
	}
	if (form & FIELD(BINARY) && !frame->is_inlined) {
		buffer_add_char(out, ' ');
		frame_print_binary(style, frame, form, out);
	}
	if (form & FIELD(SOURCE_LINE))
		source_line_print(frame, style->options->full_source_paths, out);
	if (frame->is_inlined)
		buffer_add_string(out, " (inlined)");
	if (form & IN_STACK)
		buffer_add_char(out, '\n');
}

static __attribute__((noinline)) struct frame_text *remember_text(const struct script_style *style,
								  const struct item *item,
								  struct frame *frame, uint64_t form,
								  struct buffer *scratch)
{
	size_t start = scratch->size;

	format_frame(style, frame, form, scratch);
	struct frame_text *text = arena_allocate(item->cache_arena, sizeof(*text) + scratch->size - start);

	text->next = frame->memo;
	text->form = form;
	text->length = (uint32_t)(scratch->size - start);
	text->ends_stack = frame->name && string_list_contains(&style->options->stop_symbols, frame->name);
	memcpy(text->text, scratch->data + start, text->length);
	scratch->size = start;
	frame->memo = text;
	return text;
}

static inline const struct frame_text *text_of_frame(const struct script_style *style,
						     const struct item *item, struct frame *frame,
						     uint64_t form, struct buffer *scratch)
{
	struct frame_text *text = frame->memo;

	while (text && text->form != form)
		text = text->next;
	return LIKELY(text) ? text : remember_text(style, item, frame, form, scratch);
}

static __attribute__((noinline)) struct stack_text *remember_lines(const struct script_style *style,
								   const struct item *item, uint64_t form,
								   struct buffer *scratch)
{
	uint32_t most = style_of(style, item)->most_frames;
	struct stack *stack = item->stack;
	struct stack_text *text =
		arena_allocate(stack->arena, sizeof(*text) + stack->count * sizeof(text->lines[0]));

	*text = (struct stack_text){ .next = stack->memo, .form = form };
	for (bool ends = false; text->count < MINIMUM(stack->count, most) && !ends; text->count++) {
		const struct frame_text *line =
			text_of_frame(style, item, stack->frames[text->count], form, scratch);

		text->lines[text->count] = (struct span){ (const uint8_t *)line->text, line->length };
		text->length += line->length;
		ends = line->ends_stack;
	}
	if (stack->count > most && text->count == most)
		notes_add(
			style->notes,
			"some stacks were cut at %u frames, as perf cuts them; --max-stack 255 prints them whole",
			most);
	stack->memo = text;
	return text;
}

static void add_stack(const struct script_style *style, const struct item *item, uint64_t form,
		      struct buffer *out)
{
	struct stack_text *text = item->stack->memo;

	while (text && text->form != form)
		text = text->next;
	if (UNLIKELY(!text))
		text = remember_lines(style, item, form, out);
	char *end = buffer_reserve(out, text->length + 1);

	*end++ = '\n';
	for (size_t i = 0; i < text->count; i++)
		__builtin_prefetch(text->lines[i].data);
	for (size_t i = 0; i < text->count; i++)
		end = mempcpy(end, text->lines[i].data, text->lines[i].size);
	out->size += text->length + 1;
}

void frames_print(const struct script_style *style, const struct item *item, struct buffer *out)
{
	const struct event_style *own = style_of(style, item);
	uint64_t form = own->fields & FRAME_FIELDS;

	if (own->prints_stack) {
		add_stack(style, item, form | IN_STACK, out);
		return;
	}
	const struct frame_text *text = text_of_frame(style, item, item->location, form, out);

	buffer_add(out, text->text, text->length);
}
