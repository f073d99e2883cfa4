#include "rewriting/address_mask.h"

#include "perfdata/write/records.h"

#define KEPT_FIELDS                                                                                    \
	(SAMPLE_FIXED_FIELDS | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT | \
	 PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC)

/* No process has addresses this high, so no JIT's map can name them. */
#define FIRST_USER_ADDRESS (UINT64_C(1) << 60)
#define FIRST_KERNEL_ADDRESS (UINT64_C(0xf) << 60)
#define MOST_BYTES (UINT64_C(1) << 59)

enum { PAGE = 4096, KERNEL_PID = -1, MAPPING_START = 8, MAPPING_OFFSET = 24 };

struct error *masked_events_init(struct converted_events *events, const struct recording *recording)
{
	converted_events_copy(events, recording);
	for (size_t i = 0; i < recording->events.count; i++) {
		struct event *event = &events->copies[i];
		struct perf_event_attr *attribute = &event->attribute;

		if (attribute->type == PERF_TYPE_TRACEPOINT || attribute->type == PERF_TYPE_BREAKPOINT)
			return error_create(
				"--aslr: the addresses in %s cannot be hidden; share the output of `brisk fold` instead",
				event->name);
		attribute->sample_type &= KEPT_FIELDS;
		attribute->branch_sample_type &=
			~(uint64_t)(PERF_SAMPLE_BRANCH_HW_INDEX | BRANCH_SAMPLE_COUNTERS);
		attribute->sample_regs_user = attribute->sample_regs_intr = attribute->sample_stack_user = 0;
	}
	return NULL;
}

void features_mask(struct features *features)
{
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++)
		if (feature > FEATURE_PMU_CAPS || feature == FEATURE_TRACING_DATA ||
		    feature == FEATURE_BPF_PROG_INFO)
			features->present[feature] = false;
}

static struct address_space **space_of(struct address_mask *mask, int32_t pid)
{
	struct address_space **space = hash_table_get(&mask->spaces, (uint32_t)pid);

	if (!space)
		hash_table_add(&mask->spaces, (uint32_t)pid, space = NEW(struct address_space *));
	return space;
}

static uint64_t masked(struct address_mask *mask, int32_t pid, uint64_t address)
{
	const struct mapping *mapping = address_space_find(*space_of(mask, pid), address) ?:
						address_space_find(*space_of(mask, KERNEL_PID), address);

	return mapping ? mapping_offset(mapping, address) : 0;
}

static void set_word(struct buffer *out, size_t place, uint64_t value)
{
	memcpy(out->data + place, &value, sizeof(value));
}

static struct error *put_mapping(struct address_mask *mask, const struct record *record, struct buffer *out)
{
	bool is_kernel = record_cpu_mode(record) == PERF_RECORD_MISC_KERNEL;
	size_t body = out->size + sizeof(*record);
	uint64_t *used = &mask->used[is_kernel];
	struct mmap_record old;

	if ((!is_kernel && record_cpu_mode(record) != PERF_RECORD_MISC_USER) ||
	    error_discard(mmap_record_decode(record, &old)) || !old.length ||
	    old.start + old.length < old.start)
		return NULL;
	if (old.length > MOST_BYTES || *used > MOST_BYTES - old.length)
		return error_create("--aslr: the mapping of %s is too large to be moved", old.path);
	uint64_t start = (is_kernel ? FIRST_KERNEL_ADDRESS : FIRST_USER_ADDRESS) + *used;
	struct address_space **space = space_of(mask, is_kernel ? KERNEL_PID : old.pid);
	const struct mapping moved = { old.start, old.start + old.length, start };

	*used += ALIGN_UP(old.length, PAGE) + PAGE;
	*space = address_space_map(*space, moved, &mask->next_id);
	buffer_add(out, record, record->size);
	set_word(out, body + MAPPING_START, start);
	/* Without a file the offset is an address: that of a symbol, or that at which the memory was first mapped. */
	if (is_kernel)
		set_word(out, body + MAPPING_OFFSET, masked(mask, KERNEL_PID, old.page_offset));
	else if (*old.path != '/' || text_starts_with(old.path, "//") ||
		 text_starts_with(old.path, "/dev/zero"))
		set_word(out, body + MAPPING_OFFSET, 0);
	return NULL;
}

static struct error *put_sample(struct address_mask *mask, const struct item *item, struct buffer *out)
{
	const struct event *event = item->event;
	const struct sample *sample = &item->sample;

	if (event_has(event, PERF_SAMPLE_READ | PERF_SAMPLE_STACK_USER))
		return error_create(
			"--aslr: the samples of %s %s", event->name,
			event_has(event, PERF_SAMPLE_READ) ?
				"read counters; record without :S" :
				"hold copies of stacks; run `brisk inject --convert-callchain` first");
	size_t start = record_begin(out, PERF_RECORD_SAMPLE, item->record->misc), body = out->size;

	buffer_add(out, item->record->body, event->offsets.end);
	if (event->offsets.ip != NO_FIELD)
		set_word(out, body + event->offsets.ip, masked(mask, sample->pid, sample->ip));
	if (event->offsets.address != NO_FIELD)
		set_word(out, body + event->offsets.address, masked(mask, sample->pid, sample->address));
	if (event_has(event, PERF_SAMPLE_CALLCHAIN))
		put_u64(out, sample->callchain_count);
	for (uint32_t i = 0; i < sample->callchain_count; i++) {
		uint64_t word = sample->callchain[i];

		put_u64(out, word >= (uint64_t)PERF_CONTEXT_MAX ? word : masked(mask, sample->pid, word));
	}
	if (event_has(event, PERF_SAMPLE_BRANCH_STACK))
		put_u64(out, sample->branch_count);
	for (uint32_t i = 0; i < sample->branch_count; i++) {
		put_u64(out, masked(mask, sample->pid, sample->branches[i].from));
		put_u64(out, masked(mask, sample->pid, sample->branches[i].to));
		put_u64(out, sample->branches[i].flags);
	}
	if (event_has(event, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
		put_u64(out, sample->weight | (uint64_t)sample->instruction_latency << 32 |
				     (uint64_t)sample->pipeline_cycles << 48);
	if (event_has(event, PERF_SAMPLE_DATA_SRC))
		put_u64(out, sample->data_source);
	record_end(out, start);
	return NULL;
}

static void inherit(struct address_mask *mask, const struct record *record)
{
	struct task_record task;

	if (error_discard(task_record_decode(record, &task)) || task.pid == task.parent_pid ||
	    task.pid == KERNEL_PID)
		return;
	struct address_space **space = space_of(mask, task.pid);

	address_space_release(*space);
	*space = address_space_retain(*space_of(mask, task.parent_pid));
}

struct error *address_mask_put(struct address_mask *mask, const struct item *item, struct buffer *out)
{
	static const uint32_t harmless[] = {
		PERF_RECORD_COMM,	PERF_RECORD_FORK,	  PERF_RECORD_EXIT,
		PERF_RECORD_LOST,	PERF_RECORD_LOST_SAMPLES, PERF_RECORD_THROTTLE,
		PERF_RECORD_UNTHROTTLE, PERF_RECORD_SWITCH,	  PERF_RECORD_SWITCH_CPU_WIDE,
		RECORD_HEADER_BUILD_ID, RECORD_ID_INDEX,	  RECORD_THREAD_MAP,
		RECORD_CPU_MAP,		RECORD_EVENT_UPDATE,	  RECORD_FINISHED_INIT,
	};
	const struct record *record = item->record;

	if (record->type == PERF_RECORD_SAMPLE)
		return put_sample(mask, item, out);
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		return put_mapping(mask, record, out);
	if (record->type == PERF_RECORD_FORK)
		inherit(mask, record);
	for (size_t i = 0; i < COUNT_OF(harmless); i++)
		if (record->type == harmless[i])
			buffer_add(out, record, record->size);
	return NULL;
}

void address_mask_deinit(struct address_mask *mask)
{
	HASH_TABLE_FOR_EACH (slot, &mask->spaces)
		address_space_release(*(struct address_space **)slot->value);
	hash_table_deinit_freeing(&mask->spaces);
}
