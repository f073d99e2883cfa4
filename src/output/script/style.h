/* How `script` prints one recording. Fixed before the run, and shared by all threads. */
#pragma once

#include "analysis/annotate/disassembler.h"
#include "output/script/fields.h"
#include "replay/consumer.h"
#include "replay/sample_gate.h"
#include "tracefmt/catalog.h"

struct script_options {
	struct field_choice fields;
	bool hide_stacks, nanoseconds, relative_time, delta_time, latency_format, short_trace;
	bool has_frame_limit; /* --max-stack was given */
	bool full_source_paths, kernel_paths;
	uint64_t most_blocks; /* of brstackinsn; 0 for all */
	struct string_list stop_symbols;
	bool shown_records[RECORD_TYPE_LIMIT];
	struct gate_options gate;
	const char *file_prefix; /* each event goes to PREFIX.EVENT.dump, or NULL */
};

enum { USUAL_LABEL = 32 };

struct event_style {
	uint64_t fields;
	bool prints_stack;
	uint32_t most_frames;
	char *label; /* the event's name, aligned, with its colon; USUAL_LABEL bytes can be read */
	size_t label_length;
	const struct trace_format *format; /* NULL unless the trace field is printed */
};

struct script_style {
	const struct script_options *options;
	const struct recording *recording;
	unsigned machine; /* EM_ */
	struct notes *notes;
	struct event_style *events; /* by index */
	struct trace_catalog catalog;
	struct disassembler *disassembler;
};

MUST_USE struct error *script_style_init(struct script_style *style, const struct script_options *options,
					 const struct recording *recording, struct notes *notes);
void script_style_deinit(struct script_style *style);

/* The consumer_need bits that its fields call for. */
unsigned script_style_needs(const struct script_style *style);
enum frame_sharing script_style_sharing(const struct script_style *style);

static inline const struct event_style *style_of(const struct script_style *style, const struct item *item)
{
	return &style->events[item->event->index];
}
