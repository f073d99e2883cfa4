#include "perfdata/write/sections.h"

enum { NAME_ALIGNMENT = 64, BUILD_ID_FIELD_SIZE = 24 };

void section_put_string(struct buffer *out, const char *text)
{
	put_u32(out, (uint32_t)ALIGN_UP(strlen(text) + 1, NAME_ALIGNMENT));
	put_padded_text(out, text, NAME_ALIGNMENT);
}

void section_put_events(struct buffer *out, struct event *const *events, size_t count)
{
	uint32_t attribute_size = events_attribute_size(events, count);

	put_u32(out, (uint32_t)count);
	put_u32(out, attribute_size);
	for (size_t i = 0; i < count; i++) {
		put_attribute(out, events[i], attribute_size);
		put_u32(out, (uint32_t)events[i]->ids.count);
		section_put_string(out, events[i]->name ?: "");
		buffer_add(out, events[i]->ids.items, events[i]->ids.count * sizeof(uint64_t));
	}
}

static bool leads_group(const struct event *event)
{
	return event->leader == event && event->group_size > 1;
}

void section_put_groups(struct buffer *out, struct event *const *events, size_t count)
{
	uint32_t groups = 0;

	for (size_t i = 0; i < count; i++)
		groups += leads_group(events[i]);
	if (!groups)
		return;
	put_u32(out, groups);
	for (size_t i = 0; i < count; i++) {
		if (!leads_group(events[i]))
			continue;
		section_put_string(out, events[i]->group_name ?: "{anon_group}");
		put_u32(out, (uint32_t)i);
		put_u32(out, events[i]->group_size);
	}
}

void section_put_build_id(struct buffer *out, const struct build_id_record *entry)
{
	size_t start = record_begin(out, RECORD_HEADER_BUILD_ID, entry->cpu_mode | BUILD_ID_MISC_HAS_SIZE);
	uint8_t field[BUILD_ID_FIELD_SIZE] = { [BUILD_ID_MOST_BYTES] = entry->build_id.size };

	memcpy(field, entry->build_id.bytes, entry->build_id.size);
	put_u32(out, (uint32_t)entry->pid);
	buffer_add(out, field, sizeof(field));
	put_padded_text(out, entry->path, NAME_ALIGNMENT);
	record_end(out, start);
}
