#include "analysis/histogram/trace_keys.h"

#include "base/string_pool.h"
#include "tracefmt/print.h"

static struct span raw_data(const struct key_subject *subject)
{
	const char *bytes = key_detail(subject, DETAIL_RAW).bytes;

	return (struct span){ (const uint8_t *)bytes, pooled_length(bytes) };
}

static const struct trace_format *format_of(const struct key_context *context, size_t event)
{
	if (!context->catalog)
		return NULL;
	return event < context->recording->events.count ?
		       trace_catalog_format_of(context->catalog, context->recording->events.items[event]) :
		       NULL;
}

void describe_trace(const struct key_subject *subject, struct buffer *out)
{
	buffer_add_string(out, key_detail(subject, DETAIL_TRACE_TEXT).bytes);
}

/* The print format knows best how to show a number: looks for the word "NAME=VALUE" in its text. */
static bool describe_as_printed(const struct key_subject *subject, struct buffer *out)
{
	const char *name = subject->key->field->name;
	size_t length = strlen(name);
	const char *text = key_detail(subject, DETAIL_TRACE_TEXT).bytes;

	for (const char *word = text; *word; word += strspn(word, " ")) {
		size_t word_length = strcspn(word, " ");

		if (text_starts_with(word, name) && word[length] == '=') {
			buffer_add(out, word + length + 1, word_length - length - 1);
			return true;
		}
		word += word_length;
	}
	return false;
}

static void describe_field(const struct key_subject *subject, struct buffer *out)
{
	const struct sort_key *key = subject->key;

	if (!(key->details & DETAIL_BIT(TRACE_TEXT)) || !describe_as_printed(subject, out))
		trace_print_raw_field(key->field, raw_data(subject), out);
}

static uint64_t identify_field(const struct key_subject *subject)
{
	const struct trace_field *field = subject->key->field;
	uint64_t sign = field->is_signed ? UINT64_C(1) << 63 : 0;

	return (uint64_t)trace_field_integer(field, raw_data(subject)) ^ sign;
}

static void add_field(struct sort_keys *keys, const struct event *event, const struct trace_field *field,
		      bool is_raw)
{
	struct sort_key key = {
		.name = field->name,
		.title = field->name,
		.describe = describe_field,
		.flags = KEY_ALIGNS_RIGHT,
		.details = DETAIL_BIT(RAW) | (is_raw || field->is_string ? 0 : DETAIL_BIT(TRACE_TEXT)),
		.least_width = field->size,
		.event = event,
		.field = field,
		.is_raw = is_raw,
	};

	if (!field->is_array) {
		key.identify = identify_field;
		key.flags |= KEY_IS_NUMERIC;
		key.least_width = 2 + 2 * MINIMUM(field->size, 8); /* room for it in hexadecimal */
	}
	VECTOR_PUSH(keys, key);
}

static struct error *find_event(const struct recording *recording, const char *name, const struct event **out)
{
	size_t partial_matches = 0;
	uint64_t number;

	if (name[0] == '%' && text_to_unsigned(name + 1, 10, &number) &&
	    number - 1 < recording->events.count) {
		*out = recording->events.items[number - 1];
		return NULL;
	}
	VECTOR_FOR_EACH (event, &recording->events) {
		if (!strstr((*event)->name, name))
			continue;
		*out = *event;
		if (text_equal((*event)->name, name))
			return NULL;
		partial_matches++;
	}
	if (partial_matches == 1)
		return NULL;
	return error_usage("%s of the events in %s is called '%s'; `brisk evlist` lists them",
			   partial_matches ? "more than one" : "none", recording->name, name);
}

struct error *trace_keys_add(struct sort_keys *keys, const char *name, const struct key_context *context)
{
	bool has_suffix = text_ends_with(name, "/raw");
	AUTO_FREE char *copy = copy_string_part(name, strlen(name) - (has_suffix ? strlen("/raw") : 0));
	char *dot = strrchr(copy, '.');
	const char *field_name = dot ? dot + 1 : text_equal(copy, "trace_fields") ? "*" : copy;
	const struct event *only = NULL;

	if (!context->catalog)
		return NULL;
	if (dot) {
		*dot = '\0';
		TRY(find_event(context->recording, copy, &only));
	}
	VECTOR_FOR_EACH (event, &context->recording->events) {
		const struct trace_format *format = format_of(context, (*event)->index);

		for (size_t i = 0; format && (!only || only == *event) && i < format->field_count; i++) {
			const struct trace_field *field = &format->fields[i];

			if (text_equal(field_name, "*") ? !field->is_common :
							  text_equal(field_name, field->name))
				add_field(keys, *event, field, has_suffix || context->shows_raw_trace);
		}
	}
	return NULL;
}

void trace_keys_list(const struct key_context *context, struct string_list *names)
{
	for (size_t event = 0; context->catalog && event < context->recording->events.count; event++) {
		const struct trace_format *format = format_of(context, event);

		for (size_t i = 0; format && i < format->field_count; i++)
			if (!string_list_contains(names, format->fields[i].name))
				string_list_add(names, format->fields[i].name);
	}
}
