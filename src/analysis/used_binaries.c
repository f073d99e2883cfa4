#include "analysis/used_binaries.h"

#include "replay/resolver.h"
#include "symbols/source.h"

static void *create_worker(void *context)
{
	struct used_binaries *own = NEW(struct used_binaries);

	own->with_stacks = ((const struct used_binaries *)context)->with_stacks;
	return own;
}

static void note_frame(struct used_binaries *used, struct frame *frame)
{
	struct source_frame inlined[SOURCE_MOST_FRAMES];

	if (!frame->binary || frame->memo)
		return;
	frame->memo = used;
	hash_table_put(&used->by_number, binary_number(frame->binary), frame->binary);
	if (used->with_stacks)
		binary_find_inlines(frame->binary, frame->offset, inlined);
}

static struct error *note_binary(void *worker, struct item *item, UNUSED struct buffer *output)
{
	struct used_binaries *used = worker;

	note_frame(used, item->location);
	if (!used->with_stacks)
		return NULL;
	for (size_t i = 0; i < item->stack->count; i++)
		note_frame(used, item->stack->frames[i]);
	for (size_t i = 0; i < item->sample.branch_count; i++) {
		const struct branch_entry *branch = &item->sample.branches[i];

		note_frame(used, resolver_frame_in_any_mode(item->resolver, item->thread, branch->from));
		note_frame(used, resolver_frame_in_any_mode(item->resolver, item->thread, branch->to));
	}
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
		.needs = NEED_LOCATION | (used->with_stacks ? NEED_STACK : 0),
		.worker_create = create_worker,
		.work = note_binary,
		.worker_finish = merge_worker,
	};
}

bool used_binaries_contain(const struct used_binaries *used, const struct binary *binary)
{
	return hash_table_get(&used->by_number, binary_number(binary));
}

void used_binaries_list_files(const struct used_binaries *used, struct binary_store *store,
			      struct manifest *manifest)
{
	for (size_t i = 0; i < binary_store_count(store); i++) {
		struct binary *binary = binary_store_at(store, i);
		AUTO_BUFFER reason = { 0 };

		if (!used_binaries_contain(used, binary) || manifest_add_binary(manifest, binary))
			continue;
		binary_explain_problem(binary, &reason);
		notes_add(binary_store_notes(store), "%s is not in the archive: %s", binary_name(binary),
			  buffer_string(&reason));
	}
	manifest_add_located(manifest, store);
}

void used_binaries_deinit(struct used_binaries *used)
{
	hash_table_deinit(&used->by_number);
}
