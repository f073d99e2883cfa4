#include "output/script/style.h"

static const struct trace_format *find_format(const struct script_style *style, const struct event *event,
					      struct notes *notes)
{
	const struct trace_format *format = trace_catalog_format_of(&style->catalog, event);

	if (event->attribute.type != PERF_TYPE_TRACEPOINT || !event_has(event, PERF_SAMPLE_RAW))
		return NULL;
	if (!format)
		notes_add(notes, "%s lacks the format of %s, so its fields are not printed",
			  style->recording->name, event->name);
	return format;
}

/*
 * perf prints as many frames as today's kernel records. A longer chain is therefore one that the
 * user asked for, or comes from a kernel before 3.5, which recorded 255 and where perf stops at 127.
 */
static uint32_t usual_frame_limit(const struct event *event)
{
	return event->attribute.size <= PERF_ATTR_SIZE_VER2 ? PERF_MAX_STACK_DEPTH : UINT32_MAX;
}

struct error *script_style_init(struct script_style *style, const struct script_options *options,
				const struct recording *recording, struct notes *notes)
{
	AUTO_FREE uint64_t *fields = NEW_ARRAY(uint64_t, recording->events.count);
	size_t width = 0;

	*style = (struct script_style){ options, recording, recording_machine(recording), notes,
					NEW_ARRAY(struct event_style, recording->events.count) };
	style->disassembler = disassembler_create(notes);
	TRY(field_choice_apply(&options->fields, recording, !options->hide_stacks, fields));
	field_choice_note_unused(&options->fields, recording, notes);
	notes_add_error(notes, trace_catalog_read(&style->catalog, recording, notes));
	VECTOR_FOR_EACH (event, &recording->events)
		width = MAXIMUM(width, strnlen((*event)->name, RECORD_MOST_BYTES / 64));
	VECTOR_FOR_EACH (event, &recording->events) {
		struct event_style *own = &style->events[(*event)->index];

		own->fields = fields[(*event)->index];
		own->prints_stack =
			own->fields & FIELD(IP) && event_has_stacks(*event) && !options->hide_stacks;
		own->most_frames = options->has_frame_limit ? UINT32_MAX : usual_frame_limit(*event);
		own->label = format_string("%*s: ", (int)width, (*event)->name);
		own->label_length = strlen(own->label);
		own->label = reallocate(own->label, own->label_length + USUAL_LABEL, 1);
		memset(own->label + own->label_length, 0, USUAL_LABEL);
		if (own->fields & FIELD(TRACE))
			own->format = find_format(style, *event, notes);
	}
	return NULL;
}

void script_style_deinit(struct script_style *style)
{
	for (size_t i = 0; style->events && i < style->recording->events.count; i++)
		free(style->events[i].label);
	free(TAKE(style->events));
	trace_catalog_deinit(&style->catalog);
	disassembler_destroy(TAKE(style->disassembler));
}

unsigned script_style_needs(const struct script_style *style)
{
	unsigned needs = style->options->stop_symbols.count ? NEED_SYMBOLS : 0;

	for (size_t i = 0; i < style->recording->events.count; i++) {
		const struct event_style *own = &style->events[i];

		if (own->fields & FIELD(IP))
			needs |= own->prints_stack ? NEED_STACK : NEED_LOCATION;
		if (own->fields & FIELD(SOURCE_CODE))
			needs |= NEED_LOCATION;
		if (own->format || own->fields & (FIELD(SYMBOL) | FIELD(SOURCE_LINE) | FIELD(BRANCH_SYMBOLS) |
						  FIELD(DISASSEMBLY) | PATH_FIELDS))
			needs |= NEED_SYMBOLS;
	}
	return needs;
}

/* A stack shows offsets in binaries, where a lone address and the code there are those of the process. */
enum frame_sharing script_style_sharing(const struct script_style *style)
{
	const uint64_t of_process = FIELD(BRANCH_OFFSETS) | FIELD(INSTRUCTION) | FIELD(INSTRUCTION_LENGTH) |
				    FIELD(DISASSEMBLY) | PATH_FIELDS;

	for (size_t i = 0; i < style->recording->events.count; i++) {
		const struct event_style *own = &style->events[i];

		if (own->fields & of_process || (own->fields & FIELD(IP) && !own->prints_stack))
			return SHARES_NO_FRAMES;
	}
	return SHARES_ALL_FRAMES;
}
