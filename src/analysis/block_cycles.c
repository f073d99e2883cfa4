#include "analysis/block_cycles.h"

#include "replay/resolver.h"

static bool is_same_block(const void *value, const void *wanted)
{
	const struct code_block *a = value, *b = wanted;

	return a->event == b->event && a->binary == b->binary && a->start == b->start && a->end == b->end;
}

static void add_block(struct block_cycles *cycles, const struct code_block *more)
{
	uint64_t key =
		hash_pointer(hash_combine(hash_combine(more->event, more->start), more->end), more->binary);
	struct code_block *block = hash_table_find(&cycles->by_place, key, is_same_block, more);

	if (block) {
		block->cycles += more->cycles;
		block->runs += more->runs;
		return;
	}
	block = copy_bytes(more, sizeof(*more));
	hash_table_add(&cycles->by_place, key, block);
	VECTOR_PUSH(&cycles->blocks, block);
}

static struct error *take_sample(void *worker, struct item *item, UNUSED struct buffer *output)
{
	const struct branch_entry *branches = item->sample.branches;

	for (size_t i = 0; i + 1 < item->sample.branch_count; i++) {
		if (!branch_cycles(&branches[i]))
			continue;
		const struct frame *start =
			resolver_frame_in_any_mode(item->resolver, item->thread, branches[i + 1].to);
		const struct frame *end =
			resolver_frame_in_any_mode(item->resolver, item->thread, branches[i].from);

		/* Otherwise an interrupt, or a branch that was filtered out, lay between the two. */
		if (start->binary && start->binary == end->binary && start->symbol == end->symbol &&
		    start->offset <= end->offset)
			add_block(worker,
				  &(struct code_block){ item->event->index, start->binary, start->offset,
							end->offset, start->symbol, start->name,
							branch_cycles(&branches[i]), 1 });
	}
	return NULL;
}

static void *create_worker(UNUSED void *context)
{
	return NEW(struct block_cycles);
}

static void finish_worker(void *context, void *worker)
{
	struct block_cycles *own = worker;

	VECTOR_FOR_EACH (block, &own->blocks)
		add_block(context, *block);
	block_cycles_deinit(own);
	free(own);
}

struct consumer block_cycles_consumer(struct block_cycles *cycles)
{
	return (struct consumer){ .context = cycles,
				  .needs = NEED_SYMBOLS,
				  .worker_create = create_worker,
				  .work = take_sample,
				  .worker_finish = finish_worker };
}

static int compare_blocks(const void *left, const void *right)
{
	const struct code_block *a = *(struct code_block *const *)left,
				*b = *(struct code_block *const *)right;
	int order = COMPARE(a->event, b->event) ?: COMPARE(b->cycles, a->cycles);

	order = order ?: COMPARE(binary_number(a->binary), binary_number(b->binary));
	order = order ?: COMPARE(a->start, b->start);
	return order ?: COMPARE(a->end, b->end);
}

void block_cycles_sort(struct block_cycles *cycles)
{
	VECTOR_SORT(&cycles->blocks, compare_blocks);
}

void block_cycles_deinit(struct block_cycles *cycles)
{
	VECTOR_DEINIT(&cycles->blocks);
	hash_table_deinit_freeing(&cycles->by_place);
}
