#include "analysis/used_binaries.h"

static void *create_worker(UNUSED void *context)
{
	return NEW(struct used_binaries);
}

static struct error *note_binary(void *worker, struct item *item, UNUSED struct buffer *output)
{
	struct used_binaries *used = worker;
	struct frame *frame = item->location;

	if (frame->binary && !frame->memo)
		hash_table_put(&used->by_number, binary_number(frame->binary), frame->binary);
	frame->memo = used;
	return NULL;
}

static void merge_worker(void *context, void *worker)
{
	struct used_binaries *all = context, *own = worker;

	HASH_TABLE_FOR_EACH (slot, &own->by_number)
		hash_table_put(&all->by_number, slot->key, slot->value);
	used_binaries_deinit(own);
	free(own);
}

struct consumer used_binaries_consumer(struct used_binaries *used)
{
	return (struct consumer){
		.context = used,
		.needs = NEED_LOCATION,
		.worker_create = create_worker,
		.work = note_binary,
		.worker_finish = merge_worker,
	};
}

bool used_binaries_contain(const struct used_binaries *used, const struct binary *binary)
{
	return hash_table_get(&used->by_number, binary_number(binary));
}

void used_binaries_deinit(struct used_binaries *used)
{
	hash_table_deinit(&used->by_number);
}
