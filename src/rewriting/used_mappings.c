#include "rewriting/used_mappings.h"

#include "symbols/jit/dump.h"

static struct address_space **space_of(struct used_mappings *mappings, int32_t pid)
{
	struct address_space **space = hash_table_get(&mappings->given, (uint32_t)pid);

	if (!space)
		hash_table_add(&mappings->given, (uint32_t)pid, space = NEW(struct address_space *));
	return space;
}

static void forget_process(struct used_mappings *mappings, int32_t pid)
{
	struct address_space **space = space_of(mappings, pid);

	address_space_release(TAKE(*space));
}

static bool hold_mapping(struct used_mappings *mappings, const struct item *item)
{
	struct mmap_record record;

	if (record_cpu_mode(item->record) != PERF_RECORD_MISC_USER ||
	    error_discard(mmap_record_decode(item->record, &record)))
		return false;
	const struct mapping *mapping = address_space_find(item->thread->user, record.start);
	struct address_space **space = space_of(mappings, record.pid);

	*space = address_space_unmap(*space, record.start, record.start + record.length, &mappings->next_id);
	/* A JIT's dump has no samples, and is found only by its mapping. */
	if (!mapping || !mapping->binary || binary_kind(mapping->binary) != BINARY_FILE ||
	    jit_dump_has_name(record.path))
		return false;
	record.path = binary_name(mapping->binary);
	free(hash_table_put(&mappings->held, binary_number(mapping->binary),
			    copy_bytes(&record, sizeof(record))));
	return true;
}

bool used_mappings_hold(struct used_mappings *mappings, const struct item *item)
{
	const struct record *record = item->record;
	struct comm_record comm;
	struct task_record task;

	if (record->type == PERF_RECORD_COMM && !error_discard(comm_record_decode(record, &comm)) &&
	    comm.is_exec)
		forget_process(mappings, comm.pid);
	if (record->type == PERF_RECORD_FORK && !error_discard(task_record_decode(record, &task)) &&
	    task.pid != task.parent_pid)
		forget_process(mappings, task.pid);
	return (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
	       hold_mapping(mappings, item);
}

struct giving {
	struct used_mappings *mappings;
	const struct item *item;
	struct address_space **space;
	void (*put)(void *context, struct mmap_record *record, struct binary *binary);
	void *context;
};

static void give(const struct giving *giving, uint64_t address)
{
	if (address_space_find(*giving->space, address))
		return;
	const struct mapping *mapping = address_space_find(giving->item->thread->user, address);
	const struct mmap_record *held =
		mapping && mapping->binary ?
			hash_table_get(&giving->mappings->held, binary_number(mapping->binary)) :
			NULL;

	if (!held)
		return;
	struct mmap_record record = *held;

	record.pid = giving->item->sample.pid;
	record.tid = giving->item->sample.tid;
	record.start = mapping->start;
	record.length = mapping->end - mapping->start;
	record.page_offset = mapping->page_offset;
	record.protection = mapping->protection;
	record.flags = mapping->flags;
	giving->put(giving->context, &record, mapping->binary);
	*giving->space = address_space_map(*giving->space, *mapping, &giving->mappings->next_id);
}

void used_mappings_give(struct used_mappings *mappings, const struct item *item,
			void (*put)(void *context, struct mmap_record *record, struct binary *binary),
			void *context)
{
	const struct sample *sample = &item->sample;
	struct giving giving = { mappings, item, space_of(mappings, sample->pid), put, context };

	give(&giving, sample->ip);
	give(&giving, sample->address);
	for (uint32_t i = 0; i < sample->callchain_count; i++)
		give(&giving, sample->callchain[i]);
	for (uint32_t i = 0; item->stack && i < item->stack->count; i++)
		give(&giving, item->stack->frames[i]->address);
	for (uint32_t i = 0; i < sample->branch_count; i++) {
		give(&giving, sample->branches[i].from);
		give(&giving, sample->branches[i].to);
	}
}

void used_mappings_deinit(struct used_mappings *mappings)
{
	HASH_TABLE_FOR_EACH (slot, &mappings->given)
		address_space_release(*(struct address_space **)slot->value);
	hash_table_deinit_freeing(&mappings->given);
	hash_table_deinit_freeing(&mappings->held);
}
