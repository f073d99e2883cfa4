#include "output/script/frame_text.h"

#include "output/script/source_text.h"

/* Events with different fields can share a frame, so its memo is a list. */
struct frame_text {
	struct frame_text *next;
	uint64_t form;
	uint32_t length;
	char text[];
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

static uint32_t count_shown_frames(const struct script_style *style, const struct item *item)
{
	const struct stack *stack = item->stack;
	uint32_t most = style_of(style, item)->most_frames, count = MINIMUM(stack->count, most);

	for (uint32_t i = 0; style->options->stop_symbols.count && i < count; i++)
		if (stack->frames[i]->name &&
		    string_list_contains(&style->options->stop_symbols, stack->frames[i]->name))
			count = i + 1;
	if (UNLIKELY(stack->count > most) && count == most)
		notes_add(
			style->notes,
			"some stacks were cut at %u frames, as perf cuts them; --max-stack 255 prints them whole",
			most);
	return count;
}

static void prefetch_texts(struct frame *const *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		prefetch_line(frames[i]->memo);
		prefetch_line((const void *)((uintptr_t)frames[i]->memo + 64));
	}
}

static __attribute__((noinline)) void add_stack(const struct script_style *style, struct recent_stack *last,
						const struct item *item, uint64_t form, struct buffer *out)
{
	struct frame *const *frames = item->stack->frames;
	size_t count = count_shown_frames(style, item);
	size_t shared =
		last->form == form ? last_list_count_shared(&last->frames, frames, count, sizeof(void *)) : 0;
	size_t fresh = count - shared, kept = shared ? last->lengths.items[shared - 1] : 0, length = kept;

	prefetch_texts(frames, fresh);
	VECTOR_RESERVE(&last->lengths, count);
	for (size_t i = fresh, *lengths = last->lengths.items; i--;)
		lengths[count - 1 - i] = length += text_of_frame(style, item, frames[i], form, out)->length;
	char *end = buffer_reserve(out, length + 1);

	*end++ = '\n';
	for (size_t i = 0; i < fresh; i++) {
		const struct frame_text *line = text_of_frame(style, item, frames[i], form, out);

		end = mempcpy(end, line->text, line->length);
	}
	memcpy(end, out->data + last->end - kept, kept);
	out->size += length + 1;
	last_list_replace(&last->frames, frames, count * sizeof(void *), shared * sizeof(void *));
	last->form = form;
	last->end = out->size;
}

void recent_stacks_forget(struct recent_stacks *recent)
{
	for (size_t i = 0; i < RECENT_STACKS; i++)
		recent->slots[i].form = recent->slots[i].end = 0;
}

void recent_stacks_deinit(struct recent_stacks *recent)
{
	for (size_t i = 0; i < RECENT_STACKS; i++) {
		last_list_deinit(&recent->slots[i].frames);
		VECTOR_DEINIT(&recent->slots[i].lengths);
	}
}

void frames_print(const struct script_style *style, struct recent_stacks *recent, const struct item *item,
		  struct buffer *out)
{
	const struct event_style *own = style_of(style, item);
	uint64_t form = own->fields & FRAME_FIELDS;

	if (own->prints_stack) {
		add_stack(style, &recent->slots[item->thread->number % RECENT_STACKS], item, form | IN_STACK,
			  out);
		return;
	}
	const struct frame_text *text = text_of_frame(style, item, item->location, form, out);

	buffer_add(out, text->text, text->length);
}
