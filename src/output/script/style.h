/* How `script` prints one recording. Fixed before the run, and shared by all threads. */
#pragma once

#include "output/script/fields.h"
#include "replay/consumer.h"

struct script_options {
	struct field_choice fields;
	bool hide_stacks, nanoseconds, relative_time, delta_time, latency_format;
	struct string_list stop_symbols;
	bool shown_records[RECORD_TYPE_LIMIT];
	const char *switch_on, *switch_off;
	bool show_switching;
	const char *file_prefix; /* each event goes to PREFIX.EVENT.dump, or NULL */
};

struct event_style {
	uint64_t fields;
	bool prints_stack;
	char *label; /* the event's name, aligned, with its colon */
	size_t label_length;
};

struct script_style {
	const struct script_options *options;
	const struct recording *recording;
	unsigned machine; /* EM_ */
	struct event_style *events; /* by index */
};

MUST_USE struct error *script_style_init(struct script_style *style, const struct script_options *options,
					 const struct recording *recording);
void script_style_deinit(struct script_style *style);

/* The consumer_need bits that its fields call for. */
unsigned script_style_needs(const struct script_style *style);

static inline const struct event_style *style_of(const struct script_style *style, const struct item *item)
{
	return &style->events[item->event->index];
}
