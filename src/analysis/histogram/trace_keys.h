/* Sort keys that read a tracepoint's data. */
#pragma once

#include "analysis/histogram/sort_key.h"

void describe_trace(const struct key_subject *subject, struct buffer *out);

/*
 * Adds a key for each field that `name` selects: "trace_fields" or "[EVENT.]FIELD", either with an
 * optional "/raw". EVENT is part of a name or "%NUMBER"; FIELD may be "*". A name that selects no
 * field adds nothing.
 */
MUST_USE struct error *trace_keys_add(struct sort_keys *keys, const char *name,
				      const struct key_context *context);

/* Adds the name of every field, for suggestions. */
void trace_keys_list(const struct key_context *context, struct string_list *names);
