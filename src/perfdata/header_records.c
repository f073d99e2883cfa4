#include "perfdata/header_records.h"

#include "perfdata/byte_order.h"

enum { MOST_EVENTS = 65536 };

/* All events must keep their ids in the same place, or nothing could tell them apart. */
static void locate_ids(struct recording *recording, const struct event *first)
{
	bool has_identifier = event_has(first, PERF_SAMPLE_IDENTIFIER);

	recording->sample_id_word = has_identifier		  ? 0 :
				    first->offsets.id == NO_FIELD ? -1 :
								    first->offsets.id / 8;
	recording->trailer_id_word =
		first->trailer.id == NO_FIELD ? -1 : (first->trailer_size - first->trailer.id) / 8;
}

struct error *recording_add_event(struct recording *recording, struct span attribute, struct span ids)
{
	uint8_t bytes[ATTRIBUTE_MOST_BYTES] = { 0 };
	size_t size = MINIMUM(attribute.size, sizeof(bytes));

	if (recording->events.count == MOST_EVENTS)
		return error_create("there are more than %d events", MOST_EVENTS);
	memcpy(bytes, attribute.data, size);
	if (recording->is_foreign_order)
		attribute_swap(bytes, size);
	struct event *event = event_create(bytes, size, (unsigned)recording->events.count);

	VECTOR_PUSH(&recording->events, event);
	for (size_t at = 0; at + 8 <= ids.size; at += 8) {
		uint64_t id = load_u64(ids.data + at);

		VECTOR_PUSH(&event->ids, recording->is_foreign_order ? __builtin_bswap64(id) : id);
		hash_table_put(&recording->events_by_id, VECTOR_LAST(&event->ids), event);
		recording->events_by_low_bits[VECTOR_LAST(&event->ids) %
					      COUNT_OF(recording->events_by_low_bits)] =
			(struct event_id){ VECTOR_LAST(&event->ids), event };
	}
	locate_ids(recording, recording->events.items[0]);
	return NULL;
}

static void set_text(char **field, const char *text, size_t most)
{
	free(*field);
	*field = copy_string_part(text, most);
}

static struct error *apply_names(struct recording *recording, struct cursor *cursor)
{
	uint32_t count, attribute_size, id_count;
	const uint8_t *ids;
	const char *name;

	TRY(cursor_u32(cursor, &count));
	TRY(cursor_u32(cursor, &attribute_size));
	for (size_t i = 0; i < count && i < recording->events.count; i++) {
		TRY(cursor_skip(cursor, attribute_size));
		TRY(cursor_u32(cursor, &id_count));
		TRY(feature_string_read(cursor, &name));
		TRY(cursor_array(cursor, id_count, 8, &ids));
		set_text(&recording->events.items[i]->name, name, SIZE_MAX);
	}
	return NULL;
}

static bool are_ungrouped(struct event *const *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (events[i]->leader != events[i] || events[i]->group_size > 1)
			return false;
	return true;
}

static struct error *apply_groups(struct recording *recording, struct cursor *cursor)
{
	uint32_t count, first, size;
	const char *name;

	TRY(cursor_u32(cursor, &count));
	while (count--) {
		TRY(feature_string_read(cursor, &name));
		TRY(cursor_u32(cursor, &first));
		TRY(cursor_u32(cursor, &size));
		if (!size || (uint64_t)first + size > recording->events.count)
			return error_create("a group has members that are not among the events");
		struct event **members = recording->events.items + first;

		if (!are_ungrouped(members, size))
			continue;
		members[0]->group_size = size;
		if (!text_equal(name, "{anon_group}"))
			set_text(&members[0]->group_name, name, SIZE_MAX);
		for (size_t i = 0; i < size; i++)
			members[i]->leader = members[0];
	}
	return NULL;
}

struct error *header_feature_apply(struct recording *recording, unsigned feature, struct span section)
{
	struct cursor cursor = cursor_over(section.data, section.size, recording->is_foreign_order);

	TRY(features_add(&recording->features, feature, section));
	if (feature == FEATURE_EVENT_DESC && section.size)
		return apply_names(recording, &cursor);
	return feature == FEATURE_GROUP_DESC && section.size ? apply_groups(recording, &cursor) : NULL;
}

void header_name_tracepoints(struct recording *recording, uint64_t id, const char *name, size_t most)
{
	VECTOR_FOR_EACH (event, &recording->events)
		if ((*event)->attribute.type == PERF_TYPE_TRACEPOINT && (*event)->attribute.config == id &&
		    !(*event)->name)
			set_text(&(*event)->name, name, most);
}

static struct span rest_of(const struct cursor *cursor)
{
	return (struct span){ cursor->position, cursor_remaining(cursor) };
}

static struct error *apply_attribute(struct recording *recording, struct cursor *cursor)
{
	struct cursor size_field = *cursor;
	struct span attribute;
	uint32_t size;

	size_field.swap = recording->is_foreign_order;
	TRY(cursor_skip(&size_field, offsetof(struct perf_event_attr, size)));
	TRY(cursor_u32(&size_field, &size));
	attribute.size = size ? size : PERF_ATTR_SIZE_VER0;
	TRY(cursor_bytes(cursor, attribute.size, &attribute.data));
	return recording_add_event(recording, attribute, rest_of(cursor));
}

static struct error *apply_update(struct recording *recording, struct cursor *cursor)
{
	uint64_t kind, id, scale;

	TRY(cursor_u64(cursor, &kind));
	TRY(cursor_u64(cursor, &id));
	struct event *event = hash_table_get(&recording->events_by_id, id);

	if (event && (kind == EVENT_UPDATE_NAME || kind == EVENT_UPDATE_UNIT))
		set_text(kind == EVENT_UPDATE_NAME ? &event->name : &event->unit,
			 (const char *)cursor->position, cursor_remaining(cursor));
	if (event && kind == EVENT_UPDATE_SCALE) {
		TRY(cursor_u64(cursor, &scale));
		memcpy(&event->scale, &scale, sizeof(scale));
	}
	return NULL;
}

/* A finished file has these in its header too, where they are more complete. */
static struct error *apply_feature(struct recording *recording, struct cursor *cursor)
{
	uint64_t feature;

	TRY(cursor_u64(cursor, &feature));
	if (feature >= FEATURE_LIMIT || (recording->features.present[feature] && !recording->is_pipe_mode))
		return NULL;
	return header_feature_apply(recording, (unsigned)feature, rest_of(cursor));
}

struct error *header_record_apply(struct recording *recording, const struct record *record)
{
	struct cursor cursor = cursor_over(record->body, record_body_size(record), false);
	struct build_id_record entry;
	uint64_t id;

	switch (record->type) {
	case RECORD_HEADER_ATTR:
		return recording->is_pipe_mode ? apply_attribute(recording, &cursor) : NULL;
	case RECORD_HEADER_EVENT_TYPE:
		TRY(cursor_u64(&cursor, &id));
		header_name_tracepoints(recording, id, (const char *)cursor.position,
					cursor_remaining(&cursor));
		return NULL;
	case RECORD_HEADER_BUILD_ID:
		TRY(build_id_record_decode(record, &entry));
		TRY(features_check_room(&recording->features, record->size));
		features_add_build_id(&recording->features, &entry);
		return NULL;
	case RECORD_EVENT_UPDATE:
		return apply_update(recording, &cursor);
	case RECORD_HEADER_FEATURE:
		return apply_feature(recording, &cursor);
	default:
		return NULL;
	}
}
