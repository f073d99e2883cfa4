#include "scripting/places.h"

#include "replay/frame_code.h"

static uint64_t mapping_id_of(const struct frame *frame)
{
	return frame->mapping ? frame->mapping->id : UINT64_MAX;
}

static bool is_place_of(const void *value, const void *wanted)
{
	const struct place *place = value;
	const struct frame *frame = wanted;

	return place->frame.address == frame->address && place->mapping_id == mapping_id_of(frame) &&
	       place->frame.name == frame->name && place->frame.inline_depth == frame->inline_depth &&
	       place->frame.source_offset == frame->source_offset;
}

static void describe(struct places *places, const struct frame *frame, struct script_place *out)
{
	char build_id[BUILD_ID_TEXT_SIZE];

	out->address = frame->address;
	if (frame->binary && frame->mapping) {
		out->binary = binary_name(frame->binary);
		out->build_id = string_pool_add_string(&places->build_ids,
						       build_id_format(code_build_id(frame), build_id));
		out->map_start = frame->mapping->start;
		out->map_end = frame->mapping->end;
	}
	if (frame->symbol) {
		out->symbol = frame->name;
		out->symbol_start = frame->symbol->start;
		out->symbol_end = frame->symbol->end;
		out->symbol_offset = frame->offset - frame->symbol->start;
		out->binding = frame->symbol->binding;
	}
}

struct place *places_find_or_add(struct places *places, struct frame *frame)
{
	uint64_t hash = hash_combine(hash_combine(0, frame->address), mapping_id_of(frame));
	struct place *place = hash_table_find(&places->by_address, hash, is_place_of, frame);

	if (!place) {
		place = ARENA_NEW(&places->arena, struct place);
		VECTOR_PUSH(&places->by_serial, place);
		place->serial = places->forgotten + places->by_serial.count;
		place->mapping_id = mapping_id_of(frame);
		place->frame = *frame;
		place->frame.mapping = NULL;
		describe(places, frame, &place->shown);
		hash_table_add(&places->by_address, hash, place);
	}
	frame->memo = (void *)place->serial;
	return place;
}

void places_add_source_line(struct places *places, struct place *place)
{
	unsigned line;
	const char *file = code_source_line(&place->frame, &line);

	place->has_source_line = true;
	if (!file)
		return;
	AUTO_FREE char *text = format_string("%s:%u", path_base_name(file), line);

	place->shown.source_line = arena_copy_string(&places->arena, text);
}

void places_forget(struct places *places, const struct script_language *language, void *interpreter)
{
	VECTOR_FOR_EACH (place, &places->by_serial)
		if ((*place)->shown.cached)
			language->forget_place(interpreter, &(*place)->shown);
	places->forgotten += places->by_serial.count;
	places->by_serial.count = 0;
	hash_table_deinit(&places->by_address);
	arena_deinit(&places->arena);
}

void places_deinit(struct places *places)
{
	VECTOR_DEINIT(&places->by_serial);
	string_pool_deinit(&places->build_ids);
}
