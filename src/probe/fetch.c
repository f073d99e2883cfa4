#include "probe/fetch.h"

#include <inttypes.h>

struct value_place value_in_register(struct probe_target *target, const char *name)
{
	return (struct value_place){ TERM_FETCHED, probe_target_format(target, "%%%s", name) };
}

const char *value_place_fetch(struct probe_target *target, uint64_t site, const struct value_place *place)
{
	int64_t number = (int64_t)place->number;
	AUTO_BUFFER text = { 0 };

	if (place->kind == TERM_CONSTANT)
		return probe_target_format(target, place->is_in_memory ? "+0(\\%" PRId64 ")" : "\\%" PRId64,
					   number);
	if (place->kind == TERM_ADDRESS)
		return place->is_in_memory && probe_target_add_global(target, site, place->number, &text) ?
			       arena_copy_string(&target->arena, buffer_string(&text)) :
			       NULL;
	if (!place->is_in_memory)
		return number ? NULL : place->base;
	return probe_target_format(target, "%c%s%" PRIu64 "(%s)", number < 0 ? '-' : '+',
				   place->is_in_user_memory ? "u" : "",
				   number < 0 ? -place->number : place->number, place->base);
}

bool value_place_follow(struct probe_target *target, uint64_t site, struct value_place *place)
{
	if (place->is_in_memory)
		*place = (struct value_place){ TERM_FETCHED, value_place_fetch(target, site, place) };
	place->is_in_memory = true;
	return place->kind != TERM_FETCHED || place->base;
}
