#include "analysis/annotate/code_profile.h"

struct sampled_function *sampled_function_create(struct binary *binary, const struct symbol *symbol,
						 size_t event_count)
{
	struct sampled_function *function = NEW(struct sampled_function);

	*function = (struct sampled_function){ binary, symbol, event_count,
					       NEW_ARRAY(struct tally, event_count) };
	return function;
}

void sampled_function_add(struct sampled_function *function, struct sampled_offset sampled)
{
	tally_add(&function->totals[sampled.event], sampled.counts);
	VECTOR_PUSH(&function->offsets, sampled);
}

static int compare_offsets(const void *first, const void *second)
{
	const struct sampled_offset *a = first, *b = second;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->event, b->event);
}

void sampled_function_finish(struct sampled_function *function)
{
	struct sampled_offset *offsets = function->offsets.items;
	size_t kept = 0;

	VECTOR_SORT(&function->offsets, compare_offsets);
	VECTOR_FOR_EACH (sampled, &function->offsets) {
		if (kept && !compare_offsets(&offsets[kept - 1], sampled))
			tally_add(&offsets[kept - 1].counts, sampled->counts);
		else
			offsets[kept++] = *sampled;
	}
	function->offsets.count = kept;
}

void sampled_function_destroy(struct sampled_function *function)
{
	if (!function)
		return;
	VECTOR_DEINIT(&function->offsets);
	free(function->totals);
	free(function);
}

static int compare_heat(const void *first, const void *second)
{
	const struct sampled_function *a = *(struct sampled_function *const *)first;
	const struct sampled_function *b = *(struct sampled_function *const *)second;

	for (size_t i = 0; i < a->event_count; i++)
		if (a->totals[i].weight != b->totals[i].weight)
			return COMPARE(b->totals[i].weight, a->totals[i].weight);
	return COMPARE(binary_number(a->binary), binary_number(b->binary)) ?:
		       COMPARE(a->symbol->start, b->symbol->start);
}

static void add_row(struct code_profile *profile, const struct profile_frame *place,
		    struct sampled_offset sampled)
{
	struct sampled_function *function = hash_table_get(&profile->by_symbol, (uintptr_t)place->symbol);

	if (!function) {
		function = sampled_function_create(place->binary, place->symbol, profile->event_count);
		hash_table_add(&profile->by_symbol, (uintptr_t)place->symbol, function);
		VECTOR_PUSH(&profile->functions, function);
	}
	sampled_function_add(function, sampled);
}

struct code_profile *code_profile_create(const struct profile *snapshot, const uint32_t *events,
					 size_t event_count, const struct histogram_zoom *zoom)
{
	struct code_profile *profile = NEW(struct code_profile);

	profile->event_count = event_count;
	profile->totals = NEW_ARRAY(struct tally, event_count);
	VECTOR_FOR_EACH (each, &snapshot->rows) {
		const struct profile_row *row = *each;
		const struct profile_frame *place = row->place;
		struct sampled_offset sampled = { place->offset, 0, row->tally };

		while (sampled.event < event_count && !row_is_of(snapshot, row, events[sampled.event]))
			sampled.event++;
		if (sampled.event == event_count)
			continue;
		tally_add(&profile->totals[sampled.event], sampled.counts);
		if (place->symbol && !place->is_filtered && !row->is_filtered &&
		    (!zoom || zoom_keeps_row(zoom, snapshot, row)))
			add_row(profile, place, sampled);
	}
	VECTOR_FOR_EACH (function, &profile->functions)
		sampled_function_finish(*function);
	VECTOR_SORT(&profile->functions, compare_heat);
	return profile;
}

void code_profile_destroy(struct code_profile *profile)
{
	if (!profile)
		return;
	VECTOR_FOR_EACH (function, &profile->functions)
		sampled_function_destroy(*function);
	VECTOR_DEINIT(&profile->functions);
	hash_table_deinit(&profile->by_symbol);
	free(profile->totals);
	free(profile);
}

const struct sampled_function *code_profile_find(const struct code_profile *profile,
						 const struct symbol *symbol)
{
	return hash_table_get(&profile->by_symbol, (uintptr_t)symbol);
}
