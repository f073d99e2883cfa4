#include "replay/stitcher.h"

#include "perfdata/sample.h"
#include "replay/chain_builder.h"

enum { MOST_BRANCHES = 1024 };

/* A thread's last stack, the innermost call first. */
struct earlier_stack {
	uint64_t top; /* the place of that call in the ring */
	size_t recorded, count; /* the rest were stitched on */
	struct branch_entry branches[];
};

struct stitcher {
	uint64_t ring_size;
	struct hash_table stacks; /* by tid */
};

/* Reads one PMU's pairs of names and values. */
static struct error *read_ring_size(struct cursor *cursor, uint64_t *size)
{
	const char *name, *value;
	uint32_t count;

	TRY(cursor_u32(cursor, &count));
	while (count--) {
		TRY(feature_string_read(cursor, &name) ?: feature_string_read(cursor, &value));
		if (text_equal(name, "branches") && !text_to_unsigned(value, 10, size))
			*size = 0;
	}
	return NULL;
}

/* A hybrid processor's PMUs are in a list, each with its name after its pairs. */
static struct error *find_ring_size(const struct features *features, uint64_t *size)
{
	struct cursor own = features_cursor(features, FEATURE_CPU_PMU_CAPS);
	struct cursor others = features_cursor(features, FEATURE_PMU_CAPS);
	const char *name;
	uint32_t count = 0;

	if (cursor_remaining(&own))
		return read_ring_size(&own, size);
	if (cursor_remaining(&others))
		TRY(cursor_u32(&others, &count));
	while (count-- && !*size)
		TRY(read_ring_size(&others, size) ?: feature_string_read(&others, &name));
	return NULL;
}

static bool can_stitch(const struct event *event)
{
	uint64_t kinds = event->attribute.branch_sample_type;

	return event_has_branch_call_stack(event) && kinds & PERF_SAMPLE_BRANCH_HW_INDEX &&
	       !(kinds & BRANCH_SAMPLE_COUNTERS);
}

struct error *stitcher_create(const struct recording *recording, struct stitcher **out)
{
	uint64_t size = 0;
	bool has_stacks = false;

	VECTOR_FOR_EACH (event, &recording->events)
		has_stacks |= can_stitch(*event);
	if (!has_stacks)
		return error_create(
			"--stitch-lbr: %s has no such stacks; record with --call-graph lbr on Linux 5.7 or later",
			recording->name);
	if (error_discard(find_ring_size(&recording->features, &size)) || !size || size > MOST_BRANCHES)
		return error_create(
			"--stitch-lbr: %s does not say how many branches its processor keeps; leave the option out",
			recording->name);
	*out = NEW(struct stitcher);
	(*out)->ring_size = size;
	return NULL;
}

void stitcher_destroy(struct stitcher *stitcher)
{
	if (stitcher)
		hash_table_deinit_freeing(&stitcher->stacks);
	free(stitcher);
}

/* Where the earlier stack's calls beyond the sample's outermost one begin; its count if the two do not meet. */
static size_t find_seam(const struct stitcher *stitcher, const struct earlier_stack *earlier,
			const struct sample *sample)
{
	uint64_t size = stitcher->ring_size, outermost = sample->branch_count - 1;
	size_t same_place = (earlier->top + size - sample->branch_hardware_index % size + outermost) % size;

	if (same_place >= earlier->recorded ||
	    memcmp(&earlier->branches[same_place], &sample->branches[outermost],
		   sizeof(struct branch_entry)) != 0)
		return earlier->count;
	return same_place + 1;
}

static struct record *copy_with_branches(const struct record *record, const struct sample *sample,
					 const struct earlier_stack *stack)
{
	size_t start = (size_t)((const char *)sample->branches - (const char *)record);
	size_t end = start + sample->branch_count * sizeof(struct branch_entry);
	size_t size = record->size + (stack->count - stack->recorded) * sizeof(struct branch_entry);
	char *bytes = allocate_zeroed(1, size);
	uint64_t count = stack->count;

	memcpy(bytes, record, start);
	memcpy(bytes + start - 2 * sizeof(count), &count, sizeof(count));
	memcpy(mempcpy(bytes + start, stack->branches, stack->count * sizeof(struct branch_entry)),
	       (const char *)record + end, record->size - end);
	struct record *copy = (void *)bytes;

	copy->size = (uint16_t)size;
	return copy;
}

struct record *stitcher_extend(struct stitcher *stitcher, const struct event *event,
			       const struct record *record)
{
	struct sample sample;

	if (!can_stitch(event) || error_discard(sample_decode(event, record, &sample)) ||
	    !sample.branch_count || sample.branch_count > stitcher->ring_size)
		return NULL;
	const struct earlier_stack *earlier = hash_table_get(&stitcher->stacks, (uint32_t)sample.tid);
	size_t seam = earlier ? find_seam(stitcher, earlier, &sample) : 0;
	size_t room = MINIMUM((size_t)(UINT16_MAX - record->size) / sizeof(struct branch_entry),
			      (size_t)MOST_BRANCHES);
	size_t added = earlier ? MINIMUM(earlier->count - seam, room) : 0,
	       count = sample.branch_count + added;
	struct earlier_stack *stack =
		allocate_zeroed(1, sizeof(*stack) + count * sizeof(struct branch_entry));

	*stack = (struct earlier_stack){ sample.branch_hardware_index % stitcher->ring_size,
					 sample.branch_count, count };
	memcpy(stack->branches, sample.branches, sample.branch_count * sizeof(struct branch_entry));
	if (added)
		memcpy(stack->branches + sample.branch_count, earlier->branches + seam,
		       added * sizeof(struct branch_entry));
	free(hash_table_put(&stitcher->stacks, (uint32_t)sample.tid, stack));
	return added ? copy_with_branches(record, &sample, stack) : NULL;
}
