/* Turns items into what a script's handlers are given. */
#pragma once

#include "replay/consumer.h"
#include "scripting/places.h"

/* A zeroed builder is ready. */
struct sample_builder {
	unsigned machine; /* EM_, for the names of registers */
	bool wants_source_lines; /* in unwound stacks */

	/* Private. */
	VECTOR(struct script_place *) stack;
	VECTOR(struct script_branch) branches;
	VECTOR(struct counter_value) counters;
	VECTOR(struct script_value) fields;
	uint64_t data_source;
	struct buffer data_source_text, interrupt_registers, user_registers;
};

/* Whether the event's data address is one at which a symbol may lie: that of a page fault. */
bool event_has_code_address(const struct event *event);

/* The sample's data source, or the value that says "not available" in every part. */
uint64_t item_data_source(const struct item *item);

/* An array of char. Those of u8 hold addresses and the like, and stay bytes. */
bool field_is_text(const struct trace_field *field);

/* Whether this sample has text in such an array. One of varying length may be a buffer, as that of write is. */
bool field_holds_text(const struct trace_field *field, struct span raw);

/* In `work`: resolves the item's data address and branches, and leaves their frames in the batch's output. */
void sample_resolve_extras(const struct item *item, struct buffer *output);

/* In `commit`, for the same items. Moves `extras` past their frames. The result is valid until the next call. */
void sample_build(struct sample_builder *builder, struct places *places, const struct script_event *event,
		  const struct item *item, const char **extras, struct script_sample *out);

void sample_builder_deinit(struct sample_builder *builder);
