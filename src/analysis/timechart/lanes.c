#include "analysis/timechart/lanes.h"

enum { MOST_SPANS_IN_MEMORY = 100000, FINEST_RESOLUTION = 1000 };

static enum shade first_shade_of_group(enum shade shade)
{
	if (shade >= SHADE_FREQUENCY)
		return shade;
	return shade >= SHADE_IDLE ? SHADE_IDLE : shade >= SHADE_READ ? SHADE_READ : SHADE_RUNNING;
}

static bool fit_together(const struct lane_span *first, const struct lane_span *second, uint64_t resolution)
{
	return second->end < first->start || second->end - first->start < resolution;
}

static void absorb(struct lane_span *span, const struct lane_span *next)
{
	span->end = MAXIMUM(span->end, next->end);
	span->count += next->count;
	span->amount += next->amount;
	for (size_t i = 0; i < SHADES_IN_LANE; i++)
		span->lengths[i] += next->lengths[i];
}

static void set_capacity(struct lane *lane, uint32_t capacity)
{
	lane->capacity = capacity;
	lane->spans = reallocate(lane->spans, capacity, sizeof(*lane->spans));
}

static void merge_lane(struct lane *lane, uint64_t resolution)
{
	uint32_t kept = 1;

	if (lane->count < 2)
		return;
	for (uint32_t i = 1; i < lane->count; i++) {
		if (fit_together(&lane->spans[kept - 1], &lane->spans[i], resolution))
			absorb(&lane->spans[kept - 1], &lane->spans[i]);
		else
			lane->spans[kept++] = lane->spans[i];
	}
	lane->count = kept;
	if (lane->capacity > 2 * kept)
		set_capacity(lane, kept);
}

static void merge_down_to(struct lane_set *set, size_t most)
{
	while (set->span_count > most && set->resolution < UINT64_MAX / 2) {
		set->resolution = MAXIMUM(set->resolution + set->resolution / 2, (uint64_t)FINEST_RESOLUTION);
		set->span_count = 0;
		VECTOR_FOR_EACH (lane, &set->lanes) {
			merge_lane(*lane, set->resolution);
			set->span_count += (*lane)->count;
		}
	}
}

static bool continues(const struct lane_span *last, const struct lane_entry *entry, size_t slot)
{
	if (!entry->joins_within || entry->start >= last->end + entry->joins_within)
		return false;
	for (size_t i = 0; i < SHADES_IN_LANE; i++)
		if (i != slot && last->lengths[i])
			return false;
	return true;
}

void lane_add(struct lane_set *set, struct lane *lane, const struct lane_entry *entry)
{
	struct lane_span span = { entry->start, entry->end, .count = 1, .amount = entry->amount,
				  .subject = entry->subject };

	if (entry->end < entry->start)
		return;
	if (!lane->capacity) {
		lane->first_shade = first_shade_of_group(entry->shade);
		VECTOR_PUSH(&set->lanes, lane);
	}

	size_t slot = entry->shade - lane->first_shade;
	struct lane_span *last = lane->count ? &lane->spans[lane->count - 1] : NULL;

	span.lengths[slot] = entry->end - entry->start;
	if (last && (fit_together(last, &span, set->resolution) || continues(last, entry, slot))) {
		absorb(last, &span);
		return;
	}
	if (lane->count == lane->capacity)
		set_capacity(lane, lane->capacity + lane->capacity / 2 + 1);
	lane->spans[lane->count++] = span;
	/* No lane can shrink below one span. */
	if (++set->span_count > MOST_SPANS_IN_MEMORY + 2 * set->lanes.count)
		merge_down_to(set, MOST_SPANS_IN_MEMORY * 3 / 4 + set->lanes.count);
}

void lane_set_reduce(struct lane_set *set, size_t most)
{
	size_t shown = 0;

	VECTOR_FOR_EACH (lane, &set->lanes) {
		shown += (*lane)->is_shown;
		if (!(*lane)->is_shown) {
			set->span_count -= (*lane)->count;
			(*lane)->count = 0;
		}
	}
	merge_down_to(set, most + shown);
}

void lane_set_deinit(struct lane_set *set)
{
	VECTOR_FOR_EACH (lane, &set->lanes)
		free((*lane)->spans);
	VECTOR_DEINIT(&set->lanes);
}
