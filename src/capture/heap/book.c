#include "capture/heap/book.h"

#include <math.h>

struct heap_stack {
	uint64_t hash, users;
	uint16_t misc;
	uint32_t size;
	uint8_t chain[];
};

struct heap_block {
	uint64_t address, size;
	uint64_t estimate; /* the bytes that it stands for */
	uint64_t serial, time;
	int32_t tid;
	struct heap_stack *stack;
};

struct heap_stack *heap_book_stack(struct heap_book *book, struct span chain, uint16_t misc)
{
	uint64_t hash = hash_bytes(misc, chain.data, chain.size);
	struct heap_stack *known = hash_table_get(&book->stacks, hash), *stack = known;

	if (!known || known->size != chain.size || known->misc != misc ||
	    memcmp(known->chain, chain.data, chain.size) != 0) {
		stack = allocate(sizeof(*stack) + chain.size);
		*stack = (struct heap_stack){ hash, 0, misc, (uint32_t)chain.size };
		memcpy(stack->chain, chain.data, chain.size);
	}
	if (!known)
		hash_table_add(&book->stacks, hash, stack);
	stack->users++;
	return stack;
}

static void release_stack(struct heap_book *book, struct heap_stack *stack)
{
	if (--stack->users)
		return;
	if (hash_table_get(&book->stacks, stack->hash) == stack)
		hash_table_remove(&book->stacks, stack->hash);
	free(stack);
}

static void destroy_block(struct heap_book *book, struct heap_block *block)
{
	release_stack(book, block->stack);
	free(block);
}

static void put(const struct heap_book *book, enum heap_kind kind, const struct heap_block *block,
		uint64_t time, struct buffer *out)
{
	struct span chain = { block->stack->chain, block->stack->size };
	int32_t tid = hash_table_get(&book->lost_tids, (uint32_t)block->tid) ? book->pid : block->tid;
	bool is_rewound = code_history_rewind(&book->code, chain, block->time, time, out);

	heap_sample_put(out, book->plan->heap_events[kind],
			&(struct heap_sample){ book->pid, tid, time, block->address, block->size,
					       block->estimate, block->stack->misc, chain });
	if (is_rewound)
		code_history_restore(&book->code, chain, block->time, time, out);
}

/* A block stands for itself and for those of its size that were passed over. */
static uint64_t estimate_for(struct heap_book *book, uint64_t size)
{
	uint64_t interval = record_options_heap_interval(book->plan->options);

	if (interval == 1 || !size)
		return size;
	double more = (double)size / expm1((double)size / (double)interval) + book->remainder;

	book->remainder = more - floor(more);
	return size + (uint64_t)more;
}

static struct heap_block *add_block(struct heap_book *book, struct heap_block block)
{
	block.serial = ++book->serial;
	block.stack->users++;
	book->live_bytes += block.estimate;
	if (book->live_bytes > book->peak_bytes) {
		book->peak_bytes = book->live_bytes;
		book->peak_serial = block.serial;
		VECTOR_FOR_EACH (gone, &book->gone_since_peak)
			destroy_block(book, *gone);
		book->gone_since_peak.count = 0;
	}
	return copy_bytes(&block, sizeof(block));
}

static void retire_block(struct heap_book *book, struct heap_block *block)
{
	book->live_bytes -= block->estimate;
	if (block->serial <= book->peak_serial)
		VECTOR_PUSH(&book->gone_since_peak, block);
	else
		destroy_block(book, block);
}

static void free_block(struct heap_book *book, const struct heap_message *message, struct buffer *out)
{
	struct heap_block *block = hash_table_remove(&book->blocks, message->address);

	if (!block)
		return;
	put(book, HEAP_FREED, block, message->time, out);
	retire_block(book, block);
}

static uint64_t end_of(const struct heap_block *block)
{
	return block->address + block->size;
}

static size_t first_mapping_beyond(const struct heap_book *book, uint64_t address)
{
	size_t low = 0, high = book->mappings.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (end_of(book->mappings.items[middle]) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct heap_block part_of(struct heap_block whole, uint64_t start, uint64_t end)
{
	whole.address = start;
	whole.estimate = whole.size = end - start;
	return whole;
}

static void add_mapping(struct heap_book *book, struct heap_block block)
{
	size_t index = first_mapping_beyond(book, block.address), after = book->mappings.count - index;

	VECTOR_PUSH(&book->mappings, NULL);
	struct heap_block **place = book->mappings.items + index;

	memmove(place + 1, place, after * VECTOR_ITEM_SIZE(&book->mappings));
	*place = add_block(book, block);
}

/* Returns whether any of the range was mapped. */
static bool unmap(struct heap_book *book, const struct heap_message *message, struct buffer *out)
{
	uint64_t start = message->address, end = start + message->size;

	for (bool was_mapped = false;; was_mapped = true) {
		size_t index = first_mapping_beyond(book, start);

		if (start == end || index == book->mappings.count ||
		    book->mappings.items[index]->address >= end)
			return was_mapped;
		struct heap_block **place = book->mappings.items + index, *block = *place, whole = *block;
		struct heap_block part =
			part_of(whole, MAXIMUM(start, whole.address), MINIMUM(end, end_of(&whole)));

		put(book, HEAP_FREED, &part, message->time, out);
		memmove(place, place + 1,
			(--book->mappings.count - index) * VECTOR_ITEM_SIZE(&book->mappings));
		whole.stack->users++;
		retire_block(book, block);
		if (whole.address < start)
			add_mapping(book, part_of(whole, whole.address, start));
		if (end < end_of(&whole))
			add_mapping(book, part_of(whole, end, end_of(&whole)));
		release_stack(book, whole.stack);
	}
}

/* What is still known at its place has been released unseen. */
static void obtain(struct heap_book *book, const struct heap_message *message, struct heap_stack *stack,
		   struct buffer *out)
{
	struct heap_block block = { message->address,	   message->size,	message->size,
				    .time = message->time, .tid = message->tid, .stack = stack };

	if (message->action == HEAP_ALLOCATE) {
		free_block(book, message, out);
		block.estimate = estimate_for(book, block.size);
		hash_table_add(&book->blocks, block.address, add_block(book, block));
	} else {
		unmap(book, message, out);
		if (!block.size || (message->action == HEAP_END_MOVE &&
				    !hash_table_remove(&book->moving_threads, (uint32_t)message->tid)))
			return;
		add_mapping(book, block);
	}
	put(book, HEAP_ALLOCATED, &block, message->time, out);
}

void heap_book_apply(struct heap_book *book, const struct heap_message *message, struct heap_stack *stack,
		     struct buffer *out)
{
	if (stack) {
		obtain(book, message, stack, out);
		release_stack(book, stack);
	} else if (message->action == HEAP_FREE) {
		free_block(book, message, out);
	} else if (unmap(book, message, out) && message->action == HEAP_BEGIN_MOVE) {
		hash_table_put(&book->moving_threads, (uint32_t)message->tid, book);
	}
}

static void put_live(const struct heap_book *book, const struct heap_block *block, uint64_t time,
		     struct buffer *out)
{
	if (block->serial <= book->peak_serial)
		put(book, HEAP_PEAK, block, time, out);
	put(book, HEAP_LEAKED, block, time, out);
}

void heap_book_close(struct heap_book *book, uint64_t time, struct buffer *out)
{
	VECTOR_FOR_EACH (block, &book->gone_since_peak)
		put(book, HEAP_PEAK, *block, time, out);
	VECTOR_FOR_EACH (block, &book->mappings)
		put_live(book, *block, time, out);
	HASH_TABLE_FOR_EACH (slot, &book->blocks)
		put_live(book, slot->value, time, out);
}

void heap_book_deinit(struct heap_book *book)
{
	VECTOR_FOR_EACH (block, &book->gone_since_peak)
		destroy_block(book, *block);
	VECTOR_FOR_EACH (block, &book->mappings)
		destroy_block(book, *block);
	HASH_TABLE_FOR_EACH (slot, &book->blocks)
		destroy_block(book, slot->value);
	VECTOR_DEINIT(&book->gone_since_peak);
	VECTOR_DEINIT(&book->mappings);
	hash_table_deinit(&book->blocks);
	hash_table_deinit(&book->lost_tids);
	hash_table_deinit_freeing(&book->stacks);
	hash_table_deinit(&book->moving_threads);
	code_history_deinit(&book->code);
}
